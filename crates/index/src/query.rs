//! The grams that any text must have for a pattern to match in it.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::grams::{ODD_CASES, each_gram};

/// Beyond these, a part of a pattern counts as unknown text.
const MAX_CLASS: usize = 4;
const MAX_STRINGS: usize = 32;
/// More grams of one string rule out nothing more.
const MAX_STRING_BYTES: usize = 128;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Grams {
    One(u32),
    /// With none, every text has them.
    All(Vec<Grams>),
    Any(Vec<Grams>),
}

const NOTHING: Grams = Grams::All(Vec::new());

impl Grams {
    fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::All(parts.into_iter().filter(|part| *part != NOTHING).collect())
    }

    fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().collect();
        if parts.contains(&NOTHING) { NOTHING } else { Self::Any(parts) }
    }

    /// A line's end is stored in several ways, so no gram spans one.
    fn of(string: &[u8]) -> Self {
        let mut hashes = Vec::new();
        for line in string[..string.len().min(MAX_STRING_BYTES)].split(|byte| b"\r\n".contains(byte)) {
            each_gram(line, |three, four| hashes.extend([four, three]));
        }
        hashes.dedup();
        Self::all(hashes.into_iter().map(Self::One))
    }
}

/// What a file must hold to be worth reading.
#[derive(Debug, Clone)]
pub struct GramQuery {
    pub(crate) grams: Grams,
    /// It relies on text beyond ASCII being plain UTF-8.
    pub(crate) is_wide: bool,
}

type Strings = Vec<Vec<u8>>;

fn product(starts: &Strings, ends: &Strings) -> Option<Strings> {
    let joined = starts.iter().flat_map(|start| ends.iter().map(move |end| [&start[..], end].concat()));
    let fits = starts.len() * ends.len() <= MAX_STRINGS && starts.iter().all(|start| start.len() < MAX_STRING_BYTES);
    fits.then(|| joined.collect())
}

impl GramQuery {
    /// Every file is.
    pub const NOTHING: Self = Self { grams: NOTHING, is_wide: false };

    /// One of these strings.
    pub fn any_of<'a>(strings: impl Iterator<Item = &'a str> + Clone) -> Self {
        let is_wide = strings.clone().any(|string| !string.is_ascii());
        Self { grams: Grams::any(strings.map(|string| Grams::of(string.as_bytes()))), is_wide }
    }

    /// A match of this regex.
    pub fn of_regex(pattern: &str, ignore_case: bool) -> Self {
        let mut need = Self::NOTHING;
        if let Ok(hir) = ParserBuilder::new().utf8(false).case_insensitive(ignore_case).build().parse(pattern) {
            need.grams = need.grams_of(&hir);
        }
        need
    }

    /// A match of this text.
    pub fn of_literal(text: &str, ignore_case: bool) -> Self {
        Self::of_regex(&regex_syntax::escape(text), ignore_case)
    }

    fn members(&mut self, class: &Class) -> Option<Strings> {
        let Class::Unicode(class) = class else { return None };
        let chars: Vec<char> = class.iter().flat_map(|range| range.start()..=range.end()).take(3 * MAX_CLASS).collect();
        let spell = |c: &char| match ODD_CASES.iter().find(|(odd, _)| odd == c) {
            Some(&(_, plain)) => vec![plain],
            None => c.to_ascii_lowercase().to_string().into_bytes(),
        };
        let mut strings: Strings = chars.iter().map(spell).collect();
        strings.sort_unstable();
        strings.dedup();
        let is_small = chars.len() < 3 * MAX_CLASS && strings.len() <= MAX_CLASS;
        self.is_wide |= is_small && !chars.iter().all(char::is_ascii);
        is_small.then_some(strings)
    }

    /// All that `hir` can match, if that is little.
    fn strings_of(&mut self, hir: &Hir) -> Option<Strings> {
        let strings = match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => vec![Vec::new()],
            HirKind::Literal(literal) => {
                self.is_wide |= !literal.0.is_ascii();
                vec![literal.0.to_vec()]
            }
            HirKind::Class(class) => self.members(class)?,
            HirKind::Capture(group) => self.strings_of(&group.sub)?,
            HirKind::Repetition(times) if times.max == Some(1) => {
                [self.strings_of(&times.sub)?, vec![Vec::new(); usize::from(times.min == 0)]].concat()
            }
            HirKind::Repetition(_) => return None,
            HirKind::Concat(parts) => {
                parts.iter().try_fold(vec![Vec::new()], |starts, part| product(&starts, &self.strings_of(part)?))?
            }
            HirKind::Alternation(parts) => {
                parts.iter().map(|part| self.strings_of(part)).collect::<Option<Vec<_>>>()?.concat()
            }
        };
        Some(strings).filter(|strings| strings.len() <= MAX_STRINGS)
    }

    fn grams_of(&mut self, hir: &Hir) -> Grams {
        let one_of = |strings: &Strings| Grams::any(strings.iter().map(|string| Grams::of(string)));
        match hir.kind() {
            HirKind::Capture(group) => self.grams_of(&group.sub),
            HirKind::Repetition(times) if times.min > 0 => self.grams_of(&times.sub),
            HirKind::Alternation(parts) => Grams::any(parts.iter().map(|part| self.grams_of(part))),
            HirKind::Concat(parts) => {
                let (mut needed, mut run) = (Vec::new(), vec![Vec::new()]);
                for part in parts {
                    let strings = self.strings_of(part);
                    match strings.as_ref().and_then(|ends| product(&run, ends)) {
                        Some(longer) => run = longer,
                        None => {
                            needed.push(one_of(&run));
                            needed.extend(strings.is_none().then(|| self.grams_of(part)));
                            run = strings.unwrap_or(vec![Vec::new()]);
                        }
                    }
                }
                Grams::all(needed.into_iter().chain([one_of(&run)]))
            }
            _ => self.strings_of(hir).map_or(NOTHING, |strings| one_of(&strings)),
        }
    }
}
