//! Globs, made quick enough to be tried on every name of a large tree in a millisecond or two.

use std::path::Path;
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use memchr::memmem::Finder;
use regex::RegexSet;
use toolrack_api::fs::{Ending, slashed};
use toolrack_api::{Error, Result, clip, error};
use unicode_normalization::UnicodeNormalization;

use super::MAX_CAUSE_BYTES;

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Splits a glob into the folders before its first wildcard, and the rest.
pub(super) fn split_literal_folders(pattern: &str) -> (&str, &str) {
    let first_wildcard = pattern.find(WILDCARDS).unwrap_or(pattern.len());
    match pattern[..first_wildcard].rfind('/') {
        Some(slash) => pattern.split_at(slash + 1),
        None => ("", pattern),
    }
}

/// A glob without the `./` or `/` that ties it to the folder searched.
pub(super) fn without_anchor(pattern: &str) -> &str {
    pattern.trim_start_matches("./").trim_start_matches('/')
}

/// A set of globs. One without a slash matches a name at any depth, any other the path below the folder searched.
#[derive(Default)]
pub(super) struct Globs {
    names: Matcher,
    paths: Matcher,
    /// One for each glob.
    prefilters: Vec<Prefilter>,
}

impl Globs {
    pub fn new(patterns: &[&str], ignore_case: bool) -> Result<Self> {
        let mut names = Vec::new();
        let mut paths = Vec::new();
        let mut prefilters = Vec::new();

        for pattern in patterns {
            let name = pattern.strip_prefix("**/").unwrap_or(pattern);
            if name.contains('/') {
                let all_below = if pattern.ends_with('/') { "**" } else { "" };
                let path = format!("{}{all_below}", without_anchor(pattern));
                paths.push(compile(&path, ignore_case)?);
                prefilters.push(Prefilter::of(&path, Target::Path));
            } else {
                names.push(compile(name, ignore_case)?);
                prefilters.push(Prefilter::of(name, Target::Name));
            }
        }

        // A prefilter compares bytes, and an accent or a capital can be written in other ones.
        if ignore_case || patterns.iter().any(|pattern| !pattern.is_ascii()) {
            prefilters.fill_with(Prefilter::passing_all);
        }
        Ok(Self { names: Matcher::new(&names)?, paths: Matcher::new(&paths)?, prefilters })
    }

    pub fn is_empty(&self) -> bool {
        self.prefilters.is_empty()
    }

    /// A path that matches has one of these endings.
    pub fn endings(&self) -> Vec<Ending> {
        let suffixes = self.prefilters.iter().flat_map(|prefilter| &prefilter.suffixes);
        suffixes.map(|suffix| Ending::of(suffix)).collect()
    }

    /// Models also write a glob from the workspace when they have named a folder in it, which is `base`.
    #[inline]
    pub fn matches(&self, relative: &Path, base: Option<&Path>) -> bool {
        let path_bytes = relative.as_os_str().as_encoded_bytes();
        let base_bytes = match base {
            Some(base) => base.as_os_str().as_encoded_bytes(),
            None => &[],
        };
        match self.prefilters.iter().find(|prefilter| prefilter.passes(path_bytes, base_bytes)) {
            Some(prefilter) => prefilter.is_conclusive || self.matches_in_full(relative, base),
            None => false,
        }
    }

    fn matches_in_full(&self, relative: &Path, base: Option<&Path>) -> bool {
        if !self.names.is_empty() && relative.file_name().is_some_and(|name| self.names.is_match(name.as_ref())) {
            return true;
        }
        if self.paths.is_empty() {
            return false;
        }
        self.paths.is_match(relative) || base.is_some_and(|base| self.paths.is_match(&base.join(relative)))
    }
}

/// Compiled globs. globset matches bytes, so paths that are not ASCII go to regexes that match characters.
#[derive(Default)]
struct Matcher {
    bytes: GlobSet,
    /// globset's own regexes.
    sources: Vec<String>,
    /// Made when the first such path is met.
    characters: OnceLock<Option<RegexSet>>,
}

impl Matcher {
    fn new(globs: &[Glob]) -> Result<Self> {
        let sources = globs.iter().map(|glob| glob.regex().to_owned()).collect();
        Ok(Self { bytes: GlobSet::new(globs).map_err(bad_glob)?, sources, characters: OnceLock::new() })
    }

    fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    fn is_match(&self, path: &Path) -> bool {
        if !path.as_os_str().is_ascii()
            && let Some(regexes) = self
                .characters
                .get_or_init(|| RegexSet::new(self.sources.iter().map(|source| by_characters(source))).ok())
        {
            // macOS often stores an accent apart from its letter.
            return regexes.is_match(&slashed(path).nfc().collect::<String>());
        }
        self.bytes.is_match(path)
    }
}

/// Turns a regex about bytes, with `\xc3\xa9` in it, into one about characters, with `é`.
fn by_characters(regex: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = regex.trim_start_matches("(?-u)");
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let hex = after.strip_prefix('x').and_then(|digits| u8::from_str_radix(digits.get(..2)?, 16).ok());
        let length = if hex.is_some() { "x00".len() } else { after.len().min(1) };
        match hex {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(format!("\\{}", &after[..length]).bytes()),
        }
        rest = &after[length..];
    }
    bytes.extend(rest.bytes());
    format!("(?s){}", String::from_utf8_lossy(&bytes).nfc())
}

fn compile(glob: &str, ignore_case: bool) -> Result<Glob> {
    let mut builder = GlobBuilder::new(glob);
    builder.literal_separator(true).backslash_escape(true).case_insensitive(ignore_case).build().map_err(bad_glob)
}

pub(super) fn is_valid(glob: &str) -> bool {
    compile(glob, false).is_ok()
}

fn bad_glob(cause: globset::Error) -> Error {
    let reason = cause.to_string();
    error!(InvalidArguments, "{}; a glob looks like *.rs or src/**/*.{{ts,tsx}}", clip(&reason, MAX_CAUSE_BYTES))
        .with_source(cause)
}

/// What a glob is matched against.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Name,
    Path,
}

/// Plain text that a path must have for a glob to match it. Looking for that is far quicker than matching.
struct Prefilter {
    /// The path ends in one of these.
    suffixes: Vec<Vec<u8>>,
    /// The path holds this somewhere.
    infix: Option<Finder<'static>>,
    /// The glob asks nothing else, as with `*.rs`.
    is_conclusive: bool,
}

impl Prefilter {
    fn passing_all() -> Self {
        Self { suffixes: vec![Vec::new()], infix: None, is_conclusive: false }
    }

    fn of(glob: &str, target: Target) -> Self {
        let (stem, alternatives) = split_final_alternatives(glob).unwrap_or((glob, vec![""]));
        if stem.contains(['[', '{', '\\']) {
            // It is too complex to say anything about.
            return Self::passing_all();
        }

        // `**/` can match nothing, and a path may be tried below the workspace's folder, so slashes are left out.
        let mut literals = stem.rsplit(['*', '?', '/']);
        let last_literal = literals.next().unwrap_or_default();
        let infix = match literals.max_by_key(|literal| literal.len()) {
            Some(longest) if !longest.is_empty() => Some(Finder::new(longest).into_owned()),
            _ => None,
        };

        let mut suffixes = Vec::new();
        for alternative in alternatives {
            let suffix = format!("{last_literal}{alternative}");
            let after_last_slash = suffix.rsplit('/').next().unwrap_or_default();
            suffixes.push(after_last_slash.into());
        }

        let is_conclusive = target == Target::Name && stem.strip_prefix('*') == Some(last_literal);
        Self { suffixes, infix, is_conclusive }
    }

    fn passes(&self, path: &[u8], base: &[u8]) -> bool {
        if !self.suffixes.iter().any(|suffix| has_suffix(path, suffix)) {
            return false;
        }
        match &self.infix {
            Some(infix) => infix.find(path).is_some() || infix.find(base).is_some(),
            None => true,
        }
    }
}

/// Most paths differ in the last byte, and looking at that first spares a call to compare the rest.
#[inline]
fn has_suffix(path: &[u8], suffix: &[u8]) -> bool {
    suffix.is_empty() || (path.last() == suffix.last() && path.ends_with(suffix))
}

/// Splits `*.{ts,tsx}` into `*.` and its alternatives, if those are all plain text.
fn split_final_alternatives(glob: &str) -> Option<(&str, Vec<&str>)> {
    let (stem, list) = glob.strip_suffix('}')?.rsplit_once('{')?;
    if list.contains(WILDCARDS) || list.contains(['}', ']']) {
        return None;
    }
    let alternatives: Vec<&str> = list.split(',').collect();
    if alternatives.contains(&"") {
        return None;
    }
    Some((stem, alternatives))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn the_prefilter_changes_no_answer(
            glob in r"(a|b|\.c|/|\*|\*\*/|\?|\{a,b\}|\{a,\}|\{b,a/b\}|\[ab\]|\\a){1,5}",
            paths in prop::collection::vec(r"([ab]{1,2}/){0,2}[ab]{1,2}(\.c)?", 30),
        ) {
            let globs = Globs::new(&[&glob], false);
            prop_assume!(globs.is_ok());
            let globs = globs.unwrap();
            for (path, base) in paths.iter().map(Path::new).zip([None, Some(Path::new("a"))].into_iter().cycle()) {
                prop_assert_eq!(globs.matches(path, base), globs.matches_in_full(path, base), "{:?}", path);
            }
        }
    }
}
