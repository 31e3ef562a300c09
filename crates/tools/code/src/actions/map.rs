//! `map`: the symbols of a folder that its other files use most.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Mutex;

use toolrack_api::fs::{Files, Found, below};
use toolrack_api::util::lock;
use toolrack_api::{Context, Place, Result, clip};
use toolrack_syntax::{LANGUAGE_NAMES, Language, Symbol, SymbolKind, is_name_character};

use crate::answer::{Answer, Item, counted};
use crate::parallel::map_all;
use crate::search::{Finder, read_into};
use crate::source::Source;
use crate::target::Address;

const USUAL_BYTES: usize = 6000;
/// What the note at the end takes.
const NOTE_BYTES: usize = 120;
const MAX_SIGNATURE_BYTES: usize = 100;
/// A larger file is generated, or a bundle.
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_FILES: usize = 10_000;
/// Files in folders of these names, or with these words in theirs, are not what a project is about.
const SIDE_WORDS: [&str; 12] = [
    "test",
    "tests",
    "spec",
    "fixtures",
    "testdata",
    "examples",
    "vendor",
    "docs",
    "bench",
    "benches",
    "migrations",
    "min",
];

struct MappedFile {
    shown: String,
    is_aside: bool,
    symbols: Vec<Symbol>,
}

struct Survey {
    files: Vec<MappedFile>,
    /// How many files have each word.
    mentions: HashMap<String, usize>,
}

pub(crate) async fn run(address: Address, budget: Option<usize>, cx: &Context) -> Result<Answer> {
    let finder = Finder::of(cx);
    cx.with_files(move |files| {
        let base = &address.place;
        let mut found = finder.files(files, base, &|path| Language::of(path).is_some())?;
        let file_count = found.len();
        found.sort_by_cached_key(|file| (is_aside(below(base.path(), file.path())), file.path().components().count()));
        found.truncate(MAX_FILES);

        let survey = Survey::of(&found, base, files)?;
        let mut answer = render(&survey, budget.unwrap_or(USUAL_BYTES).saturating_sub(NOTE_BYTES));
        if answer.lines.is_empty() {
            answer
                .lines
                .push(format!("Nothing is defined in {base}. It maps {LANGUAGE_NAMES}, less git-ignored files."));
        }
        if survey.files.len() < file_count {
            answer.lacks(format!("{} not read", counted(file_count - survey.files.len(), "file")));
        }
        Ok(answer)
    })
    .await
}

fn is_aside(relative: &Path) -> bool {
    let path = relative.to_string_lossy().to_lowercase();
    path.split(|c: char| !c.is_alphanumeric()).any(|word| SIDE_WORDS.contains(&word))
}

impl Survey {
    fn of(found: &[Found], base: &Place, files: &Files) -> Result<Self> {
        let mentions: Mutex<HashMap<String, usize>> = Mutex::default();
        let mut mapped = map_all(found, files.cancel(), |file| {
            let mut bytes = Vec::new();
            if !read_into(file, &mut bytes) || bytes.len() > MAX_FILE_BYTES {
                return None;
            }
            let source = Source::decode(file.path(), files.scope().show(file.path()), &bytes).ok()?;
            let mut outline = source.outline().ok()?;
            outline
                .symbols
                .retain(|symbol| !symbol.is_local && (symbol.kind != SymbolKind::Heading || symbol.depth == 0));

            if outline.language != Language::Markdown {
                let words: HashSet<&str> = source.text.split(|c| !is_name_character(c)).collect();
                let mut mentions = lock(&mentions);
                for word in words {
                    *mentions.entry(word.into()).or_default() += 1;
                }
            }
            let is_aside = is_aside(below(base.path(), file.path()));
            Some(MappedFile { shown: source.shown, is_aside, symbols: outline.symbols })
        })?;
        mapped.sort_by(|a, b| a.shown.cmp(&b.shown));
        Ok(Self { files: mapped, mentions: std::mem::take(&mut lock(&mentions)) })
    }

    /// Every symbol as the indexes of its file and of itself, the most telling first.
    fn ranking(&self) -> Vec<(usize, usize)> {
        let mut definers: HashMap<&str, usize> = HashMap::new();
        for file in &self.files {
            let own = file.symbols.iter().filter(|symbol| symbol.kind != SymbolKind::Impl);
            for name in own.map(|symbol| symbol.name.as_str()).collect::<HashSet<_>>() {
                *definers.entry(name).or_default() += 1;
            }
        }

        let mut scored = Vec::new();
        for (file_index, file) in self.files.iter().enumerate() {
            let mut own = Vec::new();
            for (index, symbol) in file.symbols.iter().enumerate() {
                let definers = definers.get(symbol.name.as_str()).copied().unwrap_or(1);
                let users = self.mentions.get(&symbol.name).copied().unwrap_or(0).saturating_sub(definers);
                let score = (0.5 + users as f64 / definers as f64).sqrt() * weight(symbol);
                own.push((if file.is_aside { score / 20.0 } else { score }, index));
            }
            // Each further symbol of one file counts for less, so that the map covers many files.
            own.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (place, (score, index)) in own.into_iter().enumerate() {
                scored.push((score / (1.0 + place as f64 / 4.0), file_index, index));
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, file, symbol)| (file, symbol)).collect()
    }
}

/// How much a symbol says about a project, whoever uses it.
fn weight(symbol: &Symbol) -> f64 {
    let mut weight = match symbol.kind {
        SymbolKind::Type => 1.5,
        SymbolKind::Function | SymbolKind::Declaration if symbol.containers.is_empty() => 1.0,
        SymbolKind::Function | SymbolKind::Declaration => 0.5,
        SymbolKind::Heading => 0.3,
        SymbolKind::Variable => 0.15,
        SymbolKind::Module | SymbolKind::Impl => 0.01,
    };
    // An ordinary word such as `name` is mostly mentioned for other reasons.
    let is_compound =
        symbol.name.trim_matches('_').contains('_') || symbol.name.chars().skip(1).any(char::is_uppercase);
    if !is_compound {
        weight *= if symbol.kind == SymbolKind::Type { 0.5 } else { 0.15 };
    }
    if symbol.name.starts_with('_') || symbol.signature.starts_with("private ") {
        weight *= 0.3;
    }
    weight
}

fn line_of(symbol: &Symbol) -> String {
    format!("{}{} {}", " ".repeat(symbol.depth + 1), symbol.name_line, clip(&symbol.signature, MAX_SIGNATURE_BYTES))
}

/// A symbol's index, with those of the symbols that it is in.
fn with_containers(symbols: &[Symbol], index: usize) -> Vec<usize> {
    let mut chain = vec![index];
    let mut depth = symbols[index].depth;
    for earlier in (0..index).rev() {
        if depth == 0 {
            break;
        }
        if symbols[earlier].depth < depth {
            depth = symbols[earlier].depth;
            chain.push(earlier);
        }
    }
    chain
}

fn render(survey: &Survey, budget: usize) -> Answer {
    let ranking = survey.ranking();
    let mut chosen: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    let mut bytes = 0;
    for &(file_index, index) in &ranking {
        let file = &survey.files[file_index];
        let known = chosen.get(&file_index);
        let mut new = with_containers(&file.symbols, index);
        new.retain(|index| known.is_none_or(|known| !known.contains(index)));

        bytes += if known.is_none() { file.shown.len() + 1 } else { 0 };
        bytes += new.iter().map(|&index| line_of(&file.symbols[index]).len() + 1).sum::<usize>();
        if bytes > budget && !chosen.is_empty() {
            break;
        }
        chosen.entry(file_index).or_default().extend(new);
    }

    let mut answer = Answer::default();
    for (&file_index, indexes) in &chosen {
        let file = &survey.files[file_index];
        answer.lines.push(file.shown.clone());
        for &index in indexes {
            answer.lines.push(line_of(&file.symbols[index]));
            answer.items.push(Item::of_symbol(&file.shown, &file.symbols[index]));
        }
    }
    if answer.items.len() < ranking.len() {
        let (shown, files) = (answer.items.len(), counted(survey.files.len(), "file"));
        answer.lacks(format!(
            "the {shown} most used of {} symbols in {files}; narrow path, or raise max_tokens",
            ranking.len()
        ));
    }
    answer
}
