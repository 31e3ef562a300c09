//! The grams that any text must have for a pattern to match in it.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::grams::{ODD_CASES, each_gram};

/// Beyond these, a part of a pattern counts as unknown text.
const MAX_CLASS_STRINGS: usize = 4;
const MAX_STRINGS: usize = 32;
/// Up to three characters fold to one, so a class with this many is not looked at further.
const LARGE_CLASS_CHARACTERS: usize = 3 * MAX_CLASS_STRINGS;
/// More grams of one string rule out nothing more.
const MAX_STRING_BYTES: usize = 128;

/// What a file must hold to be worth reading.
#[derive(Debug, Clone)]
pub struct GramQuery {
    pub(crate) grams: Grams,
    /// It relies on text beyond ASCII being plain UTF-8.
    pub(crate) has_non_ascii: bool,
}

impl GramQuery {
    /// Asks for nothing, so that every file is a candidate.
    pub const NOTHING: Self = Self { grams: Grams::ALWAYS, has_non_ascii: false };

    pub(crate) fn is_nothing(&self) -> bool {
        self.grams == Grams::ALWAYS
    }

    /// Asks for one of these strings.
    pub fn any_of<'a>(strings: impl Iterator<Item = &'a str> + Clone) -> Self {
        let has_non_ascii = strings.clone().any(|string| !string.is_ascii());
        let grams = Grams::any(strings.map(|string| Grams::of_string(string.as_bytes())));
        Self { grams, has_non_ascii }
    }

    /// Asks for a match of this regex.
    pub fn of_regex(pattern: &str, ignore_case: bool) -> Self {
        let mut parser = ParserBuilder::new().utf8(false).case_insensitive(ignore_case).build();
        let Ok(hir) = parser.parse(pattern) else { return Self::NOTHING };

        let mut analysis = Analysis::default();
        let grams = analysis.grams_of(&hir);
        Self { grams, has_non_ascii: analysis.has_non_ascii }
    }

    /// Asks for a match of this text.
    pub fn of_literal(text: &str, ignore_case: bool) -> Self {
        Self::of_regex(&regex_syntax::escape(text), ignore_case)
    }
}

/// A condition on the grams of a text.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Grams {
    /// It has the gram with this hash.
    One(u32),
    All(Vec<Grams>),
    Any(Vec<Grams>),
}

impl Grams {
    /// Holds for every text.
    const ALWAYS: Self = Self::All(Vec::new());

    fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::All(parts.into_iter().filter(|part| *part != Self::ALWAYS).collect())
    }

    fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Vec<Self> = parts.into_iter().collect();
        if parts.contains(&Self::ALWAYS) { Self::ALWAYS } else { Self::Any(parts) }
    }

    fn of_string(string: &[u8]) -> Self {
        let start = &string[..string.len().min(MAX_STRING_BYTES)];
        let mut hashes = Vec::new();
        // A line's end is stored in several ways, so no gram spans one.
        for line in start.split(|byte| matches!(byte, b'\r' | b'\n')) {
            each_gram(line, |short, long| hashes.extend([long, short]));
        }
        hashes.dedup();
        Self::all(hashes.into_iter().map(Self::One))
    }

    fn of_any_string(strings: &Strings) -> Self {
        Self::any(strings.iter().map(|string| Self::of_string(string)))
    }
}

/// All the strings that a part of a pattern can match.
type Strings = Vec<Vec<u8>>;

fn only_empty_string() -> Strings {
    vec![Vec::new()]
}

/// Each of `starts` followed by each of `ends`, unless that gives too many or too long strings.
fn product(starts: &Strings, ends: &Strings) -> Option<Strings> {
    if starts.len() * ends.len() > MAX_STRINGS || starts.iter().any(|start| start.len() >= MAX_STRING_BYTES) {
        return None;
    }

    let mut joined = Strings::new();
    for start in starts {
        for end in ends {
            joined.push([start.as_slice(), end].concat());
        }
    }
    Some(joined)
}

/// The bytes that stand for `character` in a signature.
fn folded(character: char) -> Vec<u8> {
    match ODD_CASES.iter().find(|&&(odd, _)| odd == character) {
        Some(&(_, plain)) => vec![plain],
        None => character.to_ascii_lowercase().to_string().into_bytes(),
    }
}

/// A pass over a parsed regex.
#[derive(Default)]
struct Analysis {
    has_non_ascii: bool,
}

impl Analysis {
    /// What every text has in which `hir` matches.
    fn grams_of(&mut self, hir: &Hir) -> Grams {
        match hir.kind() {
            HirKind::Capture(group) => self.grams_of(&group.sub),
            HirKind::Repetition(repetition) if repetition.min > 0 => self.grams_of(&repetition.sub),
            HirKind::Alternation(parts) => Grams::any(parts.iter().map(|part| self.grams_of(part))),
            HirKind::Concat(parts) => self.grams_of_sequence(parts),
            _ => match self.strings_of(hir) {
                Some(strings) => Grams::of_any_string(&strings),
                None => Grams::ALWAYS,
            },
        }
    }

    /// Neighbouring parts are joined into runs as far as possible, since grams span them.
    fn grams_of_sequence(&mut self, parts: &[Hir]) -> Grams {
        let mut required = Vec::new();
        let mut run = only_empty_string();
        for part in parts {
            let Some(strings) = self.strings_of(part) else {
                required.push(Grams::of_any_string(&run));
                required.push(self.grams_of(part));
                run = only_empty_string();
                continue;
            };

            if let Some(longer) = product(&run, &strings) {
                run = longer;
            } else {
                required.push(Grams::of_any_string(&run));
                run = strings;
            }
        }
        required.push(Grams::of_any_string(&run));
        Grams::all(required)
    }

    /// All that `hir` can match, if that is little.
    fn strings_of(&mut self, hir: &Hir) -> Option<Strings> {
        let strings = match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => only_empty_string(),
            HirKind::Literal(literal) => {
                self.has_non_ascii |= !literal.0.is_ascii();
                vec![literal.0.to_vec()]
            }
            HirKind::Class(class) => self.strings_of_class(class)?,
            HirKind::Capture(group) => self.strings_of(&group.sub)?,
            HirKind::Repetition(repetition) if repetition.max == Some(1) => {
                let mut strings = self.strings_of(&repetition.sub)?;
                if repetition.min == 0 {
                    strings.push(Vec::new());
                }
                strings
            }
            HirKind::Repetition(_) => return None,
            HirKind::Concat(parts) => {
                let mut strings = only_empty_string();
                for part in parts {
                    strings = product(&strings, &self.strings_of(part)?)?;
                }
                strings
            }
            HirKind::Alternation(parts) => {
                let mut strings = Strings::new();
                for part in parts {
                    strings.extend(self.strings_of(part)?);
                }
                strings
            }
        };
        if strings.len() > MAX_STRINGS { None } else { Some(strings) }
    }

    fn strings_of_class(&mut self, class: &Class) -> Option<Strings> {
        let Class::Unicode(class) = class else { return None };
        let members = class.iter().flat_map(|range| range.start()..=range.end());
        let characters: Vec<char> = members.take(LARGE_CLASS_CHARACTERS).collect();
        if characters.len() == LARGE_CLASS_CHARACTERS {
            return None;
        }

        let mut strings: Strings = characters.iter().copied().map(folded).collect();
        strings.sort_unstable();
        strings.dedup();
        if strings.len() > MAX_CLASS_STRINGS {
            return None;
        }

        self.has_non_ascii |= !characters.iter().all(char::is_ascii);
        Some(strings)
    }
}
