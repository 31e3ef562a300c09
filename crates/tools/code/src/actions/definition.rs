//! `definition` and `hover`.

use toolrack_api::fs::{Access as FileAccess, Files};
use toolrack_api::{Context, Result, Standing, bail, clip};
use toolrack_syntax::{Language, Symbol};

use super::root_of;
use crate::answer::{Answer, Item, Page, counted};
use crate::search::Finder;
use crate::servers::{Access, Asked, Location};
use crate::source::Source;
use crate::target::{Address, Target, definitions_by_name};

/// A line with many names is answered for this many.
const MAX_TARGETS: usize = 8;
/// A single definition comes with this much of its text.
const MAX_QUOTED_LINES: usize = 20;
const MAX_QUOTED_LINE_BYTES: usize = 200;
const MAX_HOVER_BYTES: usize = 2000;

/// Where something is defined.
struct Found {
    item: Item,
    /// Its first lines, numbered.
    quoted: Vec<String>,
}

impl Found {
    fn of_symbol(source: &Source, symbol: &Symbol) -> Self {
        let lines = symbol.lines.clone().take(MAX_QUOTED_LINES);
        let mut quoted: Vec<String> =
            lines.map(|line| format!("{line}\t{}", clip(source.line(line), MAX_QUOTED_LINE_BYTES))).collect();
        if symbol.lines.clone().count() > MAX_QUOTED_LINES {
            quoted.push("[read with symbol gives all of it]".into());
        }
        Self { item: Item::of_symbol(&source.shown, symbol), quoted }
    }

    fn of_target(target: &Target) -> Option<Self> {
        Some(Self::of_symbol(&target.source, target.symbol.as_ref()?))
    }

    /// `None` if it is in a denied file.
    fn at(location: &Location, files: &Files) -> Option<Self> {
        let line = location.range.start.line_number();
        let Some(source) = Source::read_if_there(files, &location.path) else {
            let place = files.scope().resolve(location.path.to_str()?).ok()?;
            if files.scope().standing(&place, FileAccess::Read) != Standing::Outside {
                return None;
            }
            let path = place.to_string();
            let item = Item { path, line, text: "(outside the roots; hover describes it)".into(), ..Item::default() };
            return Some(Self { item, quoted: Vec::new() });
        };
        let offset = source.offset_of(location.range.start);
        let outline = source.outline().ok();
        match outline.iter().flat_map(|outline| &outline.symbols).find(|symbol| symbol.name_range.contains(&offset)) {
            Some(symbol) => Some(Self::of_symbol(&source, symbol)),
            None => Some(Self { item: Item::of_line(&source, line), quoted: Vec::new() }),
        }
    }

    fn heading(&self) -> String {
        let Item { path, line, end_line, name, .. } = &self.item;
        let end = end_line.filter(|end| end != line).map(|end| format!("-{end}")).unwrap_or_default();
        format!("{path}:{line}{end} {}", name.as_deref().unwrap_or_default()).trim_end().into()
    }
}

fn answer_with(mut found: Vec<Found>, page: Page) -> Answer {
    found.dedup_by(|a, b| a.heading() == b.heading());
    let mut answer = Answer::default();
    let total = found.len();
    let mut bytes = 0;
    for one in found.into_iter().skip(page.offset) {
        let lines = match &one.quoted[..] {
            [_, ..] if total == 1 => format!("{}\n{}", one.heading(), one.quoted.join("\n")),
            _ => format!("{}: {}", one.heading(), one.item.text),
        };
        bytes += lines.len() + 1;
        if bytes > page.bytes && !answer.items.is_empty() {
            answer.lacks(format!("{total} in all; continue with offset={}", page.offset + answer.items.len()));
            break;
        }
        answer.lines.push(lines);
        answer.items.push(one.item);
    }
    answer
}

/// Every definition of a name in a folder.
pub(crate) async fn by_name(address: Address, page: Page, cx: &Context) -> Result<Answer> {
    let Some(query) = address.symbol else { bail!(InvalidArguments, "give symbol, or a file as path with line") };
    let finder = Finder::of(cx);
    cx.with_files(move |files| {
        let definitions = definitions_by_name(&query, &address.place, None, &finder, files)?;
        let mut answer = answer_with(definitions.targets.iter().filter_map(Found::of_target).collect(), page);
        if definitions.targets.is_empty() && definitions.left_out == 0 {
            let query = clip(&query, 80);
            bail!(
                NotFound,
                "nothing in {} defines {query}; give the path and line of a use, or try grep",
                address.place
            );
        }
        answer.notes.push("by name".into());
        if definitions.left_out > 0 {
            answer.lacks(format!("{} not read; narrow path", counted(definitions.left_out, "more file")));
        }
        Ok(answer)
    })
    .await
}

pub(crate) async fn run(mut targets: Vec<Target>, access: &Access, page: Page, cx: &Context) -> Result<Answer> {
    targets.truncate(MAX_TARGETS);
    if targets.iter().all(|target| target.symbol.is_some()) {
        return Ok(answer_with(targets.iter().filter_map(Found::of_target).collect(), page));
    }

    let Asked { value: locations, server, notes } = match access.definitions(&targets, cx).await {
        Ok(asked) if asked.value.is_empty() => {
            return guess(targets, &format!("{} knows no definition", asked.server), page, cx).await;
        }
        Ok(asked) => asked,
        Err(error) => return guess(targets, &error.message, page, cx).await,
    };
    cx.with_files(move |files| {
        let found = locations.iter().filter_map(|location| Found::at(location, files)).collect();
        let mut answer = Answer { server: Some(server), ..answer_with(found, page) };
        if answer.items.is_empty() {
            answer.lines.push("It is defined in a file that may not be shown.".into());
        }
        answer.notes.extend(notes);
        Ok(answer)
    })
    .await
}

/// The definitions that have the targets' names, since no server can say which is meant.
async fn guess(targets: Vec<Target>, reason: &str, page: Page, cx: &Context) -> Result<Answer> {
    let finder = Finder::of(cx);
    let note = format!("by name only, since {reason}");
    cx.with_files(move |files| {
        let mut found = Vec::new();
        let mut names = Vec::new();
        for target in &targets {
            let file = &target.source.path;
            if target.symbol.is_some() {
                found.extend(Found::of_target(target));
            } else if !names.contains(&target.name()) {
                let root = root_of(file, files.scope());
                let mut others = definitions_by_name(target.name(), &root, Language::of(file), &finder, files)?.targets;
                others.sort_by_key(|other| other.source.path != *file);
                found.extend(others.iter().filter_map(Found::of_target));
            }
            names.push(target.name());
        }

        let mut answer = answer_with(found, page);
        if answer.items.is_empty() {
            answer
                .lines
                .push(format!("No file defines {}. It may be local, or a library's.", clip(&names.join(" or "), 200)));
        }
        answer.notes.push(note);
        Ok(answer)
    })
    .await
}

pub(crate) async fn hover(mut targets: Vec<Target>, access: &Access, page: Page, cx: &Context) -> Result<Answer> {
    targets.truncate(MAX_TARGETS);
    let Asked { value: texts, server, notes } = match access.hovers(&targets, cx).await {
        Ok(asked) => asked,
        Err(error) => return guess(targets, &error.message, page, cx).await,
    };

    let room = page.bytes.min(MAX_HOVER_BYTES.max(page.bytes / 2)) / targets.len().max(1);
    let mut answer = Answer { notes, ..Answer::default() };
    for (target, text) in targets.iter().zip(texts) {
        let text: String = clip(&without_markup(&text), room).into();
        let shown = if text.is_empty() { format!("{server} knows nothing about it") } else { text.clone() };
        answer.lines.push(format!("{}\n{shown}", target.label()));
        answer.items.push(Item {
            name: Some(target.name().into()),
            text,
            ..Item::of_line(&target.source, target.line())
        });
    }
    answer.server = Some(server);
    Ok(answer)
}

/// Without fences, rules and blank lines, which cost tokens and say nothing.
fn without_markup(text: &str) -> String {
    let says_something = |line: &&str| !line.starts_with("```") && !line.chars().all(|c| c == '-' || c.is_whitespace());
    text.lines().filter(says_something).map(str::trim_end).collect::<Vec<_>>().join("\n")
}
