//! The standing of a real path: inside the roots, outside them, or barred.

use std::borrow::Cow;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::patterns::{self, DENIED, PROTECTED, Pattern, PatternList};
use super::{Access, PathRules, Place, Roots, Standing, credentials};
use crate::Kind;
use crate::sys::slashed;
use toolrack_types::Result;

const SEPARATOR: u8 = std::path::MAIN_SEPARATOR as u8;

/// Package sources, which a model reads to learn an API: a variable that moves the folder, its usual place, a part.
const PACKAGE_SOURCES: &[(&str, &str, &str)] = &[
    ("CARGO_HOME", ".cargo", "registry/src"),
    ("CARGO_HOME", ".cargo", "git/checkouts"),
    ("RUSTUP_HOME", ".rustup", "toolchains"),
    ("GOPATH", "go", "pkg/mod"),
];

/// The roots and the path settings of one moment. Patterns are compiled on first use.
#[derive(Debug)]
pub struct Scope {
    roots: Arc<Roots>,
    rules: PathRules,
    writable: Vec<PathBuf>,
    readable: OnceLock<Vec<PathBuf>>,
    denied: OnceLock<Result<PatternList>>,
    protected: OnceLock<Result<PatternList>>,
}

fn innermost<'a>(roots: &'a [PathBuf], path: &Path) -> Option<&'a Path> {
    roots.iter().filter(|root| path.starts_with(root)).max_by_key(|root| root.as_os_str().len()).map(AsRef::as_ref)
}

impl Scope {
    /// The scope of `roots` under `rules`.
    pub fn new(roots: Arc<Roots>, rules: PathRules) -> Self {
        let mut writable = roots.writable.clone();
        writable.extend(rules.roots.iter().filter_map(|root| root.real(roots.folders.user_home.as_deref())));
        Self { roots, rules, writable, readable: OnceLock::new(), denied: OnceLock::new(), protected: OnceLock::new() }
    }

    /// The roots that were fixed at start.
    pub fn roots(&self) -> &Roots {
        &self.roots
    }

    /// Every writable root, those of the settings included.
    pub fn writable_roots(&self) -> &[PathBuf] {
        &self.writable
    }

    /// The innermost writable root that holds `path`.
    pub fn root_of(&self, path: &Path) -> Option<&Path> {
        innermost(&self.writable, path)
    }

    /// `path` as results give it: relative in the workspace, otherwise absolute.
    pub fn show(&self, path: &Path) -> String {
        match self.roots.workspace.as_ref().and_then(|workspace| path.strip_prefix(workspace).ok()) {
            Some(relative) if relative.as_os_str().is_empty() => ".".into(),
            relative => slashed(relative.unwrap_or(path)).into(),
        }
    }

    /// Every way that a rule may spell `path`.
    pub fn spellings(&self, path: &Path) -> Vec<String> {
        let folders = &self.roots.folders;
        let bases = [
            ("", Some(self.roots.base().to_owned())),
            ("~/", folders.user_home.clone()),
            ("file_cache_dir/", Some(folders.file_cache())),
            ("file_state_dir/", Some(folders.file_state())),
        ];
        let spell = |(prefix, base): (&str, Option<PathBuf>)| {
            Some(format!("{prefix}{}", slashed(path.strip_prefix(base?).ok()?)))
        };
        bases.into_iter().filter_map(spell).chain([slashed(path).into()]).collect()
    }

    /// The absolute pattern that a rule's pattern amounts to, if its start leads through a link.
    pub fn pattern_behind_links(&self, pattern: &str) -> Option<String> {
        patterns::pattern_behind_links(pattern, self.roots.base(), &self.roots.folders)
    }

    /// Whether `place` may be used for `access`. It is barred if the path as written is, too.
    pub fn standing(&self, place: &Place, access: Access) -> Standing {
        let is_folder = place.kind == Some(Kind::Directory);
        match place.written.as_ref().map(|written| self.standing_of(written, is_folder, access)) {
            Some(barred @ Standing::Barred(_)) => barred,
            _ => self.standing_of(&place.real, is_folder, access),
        }
    }

    /// Whether the real path `path` may be used for `access`.
    pub fn standing_of(&self, path: &Path, is_folder: bool, access: Access) -> Standing {
        let root = self.root_of(path).or_else(|| (access == Access::Read).then(|| innermost(self.readable(), path))?);
        match self.bar(path, is_folder, access, root) {
            Ok(Some(reason)) => Standing::Barred(reason),
            Err(error) => Standing::Barred(error.message),
            Ok(None) if root.is_some() => Standing::Inside,
            Ok(None) => Standing::Outside,
        }
    }

    /// Whether a walk must leave this entry out, given that its parent is not denied.
    pub fn is_denied_entry(&self, path: &Path, is_folder: bool) -> bool {
        self.is_private(path) || self.denied().is_ok_and(|list| list.matches_entry(path, is_folder))
    }

    /// Like `is_denied_entry`, with git's own folder.
    pub fn is_never_walked(&self, path: &Path, is_folder: bool) -> bool {
        path.file_name().is_some_and(|name| name == ".git") || self.is_denied_entry(path, is_folder)
    }

    /// Whether both deny the same.
    pub fn has_rules_of(&self, other: &Self) -> bool {
        self.rules == other.rules
    }

    fn bar(&self, path: &Path, is_folder: bool, access: Access, root: Option<&Path>) -> Result<Option<String>> {
        if self.is_other_workspaces_output(path) {
            return Ok(Some("is not among this workspace's output files".into()));
        }
        if self.is_private(path) {
            return Ok(Some("is toolrack's own settings or private state, which no tool may touch".into()));
        }
        if let Some(pattern) = self.denied()?.covering(path, is_folder, root) {
            return Ok(Some(format!("is a denied path; \"!{pattern}\" in files.deny_paths would lift that")));
        }
        if access == Access::Read {
            return Ok(None);
        }
        if self.is_own(path, root) {
            return Ok(Some("is in toolrack's own folder; write to file_cache_dir/ or file_state_dir/".into()));
        }
        let lift = |pattern| format!("is protected; \"!{pattern}\" in files.protected_paths would lift that");
        if path.ends_with(".git") && !is_folder {
            return Ok(Some("is protected, since it tells git where the repository is".into()));
        }
        Ok(self.protected()?.covering(&self.as_in_git(path), is_folder, root).map(lift))
    }

    /// A bare repository's folder has another name, but the same things inside need protecting.
    fn as_in_git<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        let in_git = self.roots.git_folder.as_ref().and_then(|folder| path.strip_prefix(folder).ok());
        in_git.map_or(path.into(), |rest| self.roots.base().join(".git").join(rest).into())
    }

    /// Whether the entry itself is protected, whatever its parents are.
    pub fn is_protected_entry(&self, path: &Path, is_folder: bool) -> bool {
        (!is_folder && path.file_name().is_some_and(|name| name == ".git"))
            || self.protected().is_ok_and(|list| list.matches_entry(&self.as_in_git(path), is_folder))
    }

    /// Where the anchored denied and protected patterns start, and whether each names just that path.
    pub fn anchors(&self) -> Result<impl Iterator<Item = &(PathBuf, bool)>> {
        Ok(self.denied()?.anchors.iter().chain(&self.protected()?.anchors))
    }

    /// Whether it is toolrack's settings or private state, or another workspace's output.
    pub fn is_private(&self, path: &Path) -> bool {
        // Bytes, not components: this runs for every entry of a walk.
        let bytes = path.as_os_str().as_encoded_bytes();
        let state = self.roots.folders.state.as_os_str().as_encoded_bytes();
        match bytes.strip_prefix(state) {
            Some([SEPARATOR, rest @ ..]) => !matches!(rest.strip_prefix(b"files"), Some([] | [SEPARATOR, ..])),
            _ => {
                self.roots.settings_files.iter().any(|file| file.as_os_str() == path.as_os_str())
                    || self.is_other_workspaces_output(path)
            }
        }
    }

    fn is_other_workspaces_output(&self, path: &Path) -> bool {
        let all_outputs = self.roots.all_outputs.as_os_str().as_encoded_bytes();
        let rest = path.as_os_str().as_encoded_bytes().strip_prefix(all_outputs);
        matches!(rest, Some([SEPARATOR, ..])) && !path.starts_with(&self.roots.outputs)
    }

    fn is_own(&self, path: &Path, root: Option<&Path>) -> bool {
        let folders = &self.roots.folders;
        [&folders.config, &folders.state, &folders.cache]
            .into_iter()
            .any(|own| path.starts_with(own) && !root.is_some_and(|root| root != own && root.starts_with(own)))
    }

    fn readable(&self) -> &[PathBuf] {
        self.readable.get_or_init(|| {
            let home = self.roots.folders.user_home.as_deref();
            let sources = PACKAGE_SOURCES.iter().filter_map(|(variable, usual, part)| {
                let folder = env::var_os(variable).map(PathBuf::from).or_else(|| Some(home?.join(usual)))?;
                crate::canonical(folder.join(part)).ok()
            });
            sources.chain(self.rules.read_roots.iter().filter_map(|root| root.real(home))).collect()
        })
    }

    fn denied(&self) -> Result<&PatternList> {
        let list = self.denied.get_or_init(|| {
            let stores = credentials::patterns(self.roots.folders.user_home.as_deref());
            self.compile(DENIED.iter().copied().chain(stores.iter().map(String::as_str)), &self.rules.deny_paths)
        });
        list.as_ref().map_err(Clone::clone)
    }

    fn protected(&self) -> Result<&PatternList> {
        let list = self.protected.get_or_init(|| self.compile(PROTECTED.iter().copied(), &self.rules.protected_paths));
        list.as_ref().map_err(Clone::clone)
    }

    fn compile<'a>(&self, defaults: impl Iterator<Item = &'a str>, added: &'a [Pattern]) -> Result<PatternList> {
        let texts = defaults.chain(added.iter().map(|pattern| pattern.0.as_str()));
        PatternList::new(texts, &self.writable, &self.roots.folders)
    }
}
