//! Globs, made quick enough to be tried on every name of a large tree in a millisecond or two.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use memchr::memmem::Finder;
use toolrack_api::fs::Ending;
use toolrack_api::{Result, clip, error};

pub(super) const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Plain text that a path must have for a glob to match it.
struct Sieve {
    /// It ends in one of these.
    ends: Vec<Vec<u8>>,
    inside: Option<Finder<'static>>,
    /// Nothing else is asked, as with `*.rs`.
    is_enough: bool,
}

impl Sieve {
    fn of(glob: &str, is_by_name: bool) -> Self {
        let is_plain = |text: &str| !text.contains(WILDCARDS) && !text.contains(['}', ']']);
        let listed = glob.strip_suffix('}').and_then(|open| open.rsplit_once('{'));
        let listed = listed.filter(|(_, list)| is_plain(list) && !list.split(',').any(str::is_empty));
        let (start, options) = listed.map_or((glob, vec![""]), |(start, list)| (start, list.split(',').collect()));
        if start.contains(['[', '{', '\\']) {
            return Self { ends: vec![Vec::new()], inside: None, is_enough: false };
        }
        // `**/` can match nothing, and a path may be tried below the workspace's folder, so slashes are left out.
        let mut runs = start.rsplit(['*', '?', '/']);
        let last = runs.next().unwrap_or_default();
        let ends: Vec<_> = options.iter().map(|end| [last, end].concat()).collect();
        let is_enough = is_by_name && start.strip_prefix('*') == Some(last);
        let ends = ends.iter().map(|end| end.rsplit('/').next().unwrap_or_default().into()).collect();
        let inside = runs.max_by_key(|run| run.len()).filter(|run| !run.is_empty());
        Self { ends, inside: inside.map(|run| Finder::new(run).into_owned()), is_enough }
    }

    fn passes(&self, path: &[u8], base: &[u8]) -> bool {
        let ends_in = |end: &Vec<u8>| end.last().is_none_or(|last| path.last() == Some(last) && path.ends_with(end));
        self.ends.iter().any(ends_in)
            && self.inside.as_ref().is_none_or(|run| run.find(path).is_some() || run.find(base).is_some())
    }
}

/// One without a slash matches a name at any depth, any other the path below the folder searched.
#[derive(Default)]
pub(super) struct Globs {
    names: GlobSet,
    paths: GlobSet,
    sieves: Vec<Sieve>,
}

impl Globs {
    pub fn new(patterns: &[&str]) -> Result<Self> {
        let bad = |error: globset::Error| {
            error!(InvalidArguments, "{}; a glob looks like *.rs or src/**/*.{{ts,tsx}}", clip(&error.to_string(), 300))
        };
        let (mut names, mut paths, mut sieves) = (GlobSetBuilder::new(), GlobSetBuilder::new(), Vec::new());
        for pattern in patterns {
            let by_name = Some(pattern.strip_prefix("**/").unwrap_or(pattern)).filter(|name| !name.contains('/'));
            let below = if pattern.ends_with('/') { "**" } else { "" };
            let text = by_name.map_or_else(
                || format!("{}{below}", pattern.trim_start_matches("./").trim_start_matches('/')),
                Into::into,
            );
            let glob = GlobBuilder::new(&text).literal_separator(true).backslash_escape(true).build().map_err(bad)?;
            if by_name.is_some() { &mut names } else { &mut paths }.add(glob);
            sieves.push(Sieve::of(&text, by_name.is_some()));
        }
        Ok(Self { names: names.build().map_err(bad)?, paths: paths.build().map_err(bad)?, sieves })
    }

    pub fn is_empty(&self) -> bool {
        self.sieves.is_empty()
    }

    pub fn endings(&self) -> Vec<Ending> {
        self.sieves.iter().flat_map(|sieve| &sieve.ends).map(|end| Ending::of(end)).collect()
    }

    /// Models also write a glob from the workspace when they have named a folder in it, which is `base`.
    #[inline]
    pub fn matches(&self, relative: &Path, base: Option<&Path>) -> bool {
        let [path, folder] =
            [Some(relative), base].map(|path| path.map_or(&[][..], |it| it.as_os_str().as_encoded_bytes()));
        let passed = self.sieves.iter().find(|sieve| sieve.passes(path, folder));
        passed.is_some_and(|sieve| sieve.is_enough || self.matches_in_full(relative, base))
    }

    fn matches_in_full(&self, relative: &Path, base: Option<&Path>) -> bool {
        (!self.names.is_empty() && relative.file_name().is_some_and(|name| self.names.is_match(name)))
            || (!self.paths.is_empty()
                && (self.paths.is_match(relative) || base.is_some_and(|base| self.paths.is_match(base.join(relative)))))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_sieve_changes_no_answer(
            glob in r"(a|b|\.c|/|\*|\*\*/|\?|\{a,b\}|\{a,\}|\{b,a/b\}|\[ab\]|\\a){1,5}",
            paths in prop::collection::vec(r"([ab]{1,2}/){0,2}[ab]{1,2}(\.c)?", 30),
        ) {
            let globs = Globs::new(&[&glob]);
            prop_assume!(globs.is_ok());
            let globs = globs.unwrap();
            for (path, base) in paths.iter().map(Path::new).zip([None, Some(Path::new("a"))].into_iter().cycle()) {
                prop_assert_eq!(globs.matches(path, base), globs.matches_in_full(path, base), "{:?}", path);
            }
        }
    }
}
