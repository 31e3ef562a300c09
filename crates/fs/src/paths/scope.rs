//! The standing of a real path: inside the roots, outside them, or barred.

use std::borrow::Cow;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::patterns::{self, Anchor, PatternList};
use super::rules::{ENV_FILES, PROTECTED, Pattern};
use super::{Access, PathRules, Place, Roots, credentials};
use crate::Kind;
use crate::git::GitFile;
use crate::journal::is_staging_file;
use crate::sys::slashed;
use toolrack_types::{Result, Standing};

const SEPARATOR: u8 = std::path::MAIN_SEPARATOR as u8;

/// A folder of package sources, which a model may read to learn an API.
struct PackageSources {
    /// The variable that moves the package manager's folder.
    variable: &'static str,
    /// Where that folder is below home otherwise.
    usual: &'static str,
    /// The part of it that holds sources.
    part: &'static str,
}

const PACKAGE_SOURCES: [PackageSources; 4] = [
    PackageSources { variable: "CARGO_HOME", usual: ".cargo", part: "registry/src" },
    PackageSources { variable: "CARGO_HOME", usual: ".cargo", part: "git/checkouts" },
    PackageSources { variable: "RUSTUP_HOME", usual: ".rustup", part: "toolchains" },
    PackageSources { variable: "GOPATH", usual: "go", part: "pkg/mod" },
];

impl PackageSources {
    /// The real path, if it exists.
    fn locate(&self, home: Option<&Path>) -> Option<PathBuf> {
        let folder = match env::var_os(self.variable) {
            Some(moved) => PathBuf::from(moved),
            None => home?.join(self.usual),
        };
        crate::canonical(folder.join(self.part)).ok()
    }
}

/// Why a pattern denies a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denial {
    /// Only for having the name of an env file. It may [hold no secret](Scope::holds_no_secret).
    EnvFile,
    /// For any other reason.
    Other,
}

/// Why a pattern protects a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protection {
    /// By default, since git takes programs from it.
    Git(GitFile),
    /// The settings say so.
    Settings,
}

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
    let holding = roots.iter().map(PathBuf::as_path).filter(|root| path.starts_with(root));
    holding.max_by_key(|root| root.as_os_str().len())
}

/// What follows `folder` and a separator in `path`. It compares bytes, since it runs for every entry of a walk.
fn bytes_below<'a>(folder: &Path, path: &'a Path) -> Option<&'a [u8]> {
    let folder = folder.as_os_str().as_encoded_bytes();
    match path.as_os_str().as_encoded_bytes().strip_prefix(folder) {
        Some([SEPARATOR, rest @ ..]) => Some(rest),
        _ => None,
    }
}

impl Scope {
    /// The scope of `roots` under `rules`.
    pub fn new(roots: Arc<Roots>, rules: PathRules) -> Self {
        let home = roots.folders.user_home.as_deref();
        let mut writable = roots.writable.clone();
        writable.extend(rules.roots.iter().filter_map(|root| root.real(home)));
        Self { roots, rules, writable, readable: OnceLock::new(), denied: OnceLock::new(), protected: OnceLock::new() }
    }

    /// The same rules, with these real folders as roots too.
    pub fn with_more_roots(&self, more: Vec<PathBuf>) -> Self {
        let mut scope = Self::new(self.roots.clone(), self.rules.clone());
        scope.writable.extend(more);
        scope
    }

    /// The real paths of `files.read_roots`.
    pub fn configured_read_roots(&self) -> Vec<PathBuf> {
        let home = self.roots.folders.user_home.as_deref();
        self.rules.read_roots.iter().filter_map(|root| root.real(home)).collect()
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
        let mut shown = path;
        if let Some(workspace) = &self.roots.workspace
            && let Ok(relative) = path.strip_prefix(workspace)
        {
            shown = if relative.as_os_str().is_empty() { Path::new(".") } else { relative };
        }
        slashed(shown).into_owned()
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

        let mut spellings = Vec::new();
        for (prefix, base) in bases {
            if let Some(base) = base
                && let Ok(rest) = path.strip_prefix(base)
            {
                spellings.push(format!("{prefix}{}", slashed(rest)));
            }
        }
        spellings.push(slashed(path).into_owned());
        spellings
    }

    /// The absolute pattern that a rule's pattern amounts to, if its start leads through a link.
    pub fn pattern_behind_links(&self, pattern: &str) -> Option<String> {
        patterns::pattern_behind_links(pattern, self.roots.base(), &self.roots.folders)
    }

    /// Whether `place` may be used for `access`. It is barred if the path as written is, too.
    pub fn standing(&self, place: &Place, access: Access) -> Standing {
        let is_folder = place.kind == Some(Kind::Directory);
        if let Some(written) = &place.written {
            let standing = self.standing_of(written, is_folder, access);
            if matches!(standing, Standing::Barred(_)) {
                return standing;
            }
        }

        let standing = self.standing_of(&place.real, is_folder, access);
        let is_barred_from_reading = access == Access::Read && matches!(standing, Standing::Barred(_));
        if is_barred_from_reading && self.is_env_file(&place.real) && self.holds_no_secret(&place.real) {
            return Standing::Inside;
        }
        standing
    }

    /// Whether `path` is in a root, and is denied only for having the name of an env file.
    pub fn is_env_file(&self, path: &Path) -> bool {
        let Some(root) = self.root_of(path) else { return false };
        !self.is_private(path) && self.denial(path, path.is_dir(), root) == Some(Denial::EnvFile)
    }

    /// Why a pattern denies `path`, if one does. Patterns that are bare names count only below `root`.
    pub fn denial(&self, path: &Path, is_folder: bool, root: &Path) -> Option<Denial> {
        let Ok(list) = self.denied() else { return Some(Denial::Other) };
        let line = list.covering_line(path, is_folder, Some(root))?;
        let is_in_denied_folder = path.parent().is_some_and(|folder| list.covering(folder, true, Some(root)).is_some());
        if line < ENV_FILES.len() && !is_folder && !is_in_denied_folder {
            Some(Denial::EnvFile)
        } else {
            Some(Denial::Other)
        }
    }

    /// Whether the settings deny the file at `path`, as opposed to a default.
    pub fn is_denied_by_settings(&self, path: &Path) -> bool {
        let Ok(list) = self.denied() else { return true };
        let first_added = list.len() - self.rules.deny_paths.len() - self.rules.denied_by_rules.len();
        list.covering_line(path, false, self.root_of(path)).is_some_and(|line| line >= first_added)
    }

    /// Why `path` is protected, if it is in a root and is.
    pub fn protection(&self, path: &Path, is_folder: bool) -> Option<Protection> {
        let root = self.root_of(path)?;
        let Ok(list) = self.protected() else { return Some(Protection::Settings) };
        match list.covering_line(&self.as_in_git(path), is_folder, Some(root)).map(|line| PROTECTED.get(line)) {
            Some(Some(pattern)) => Some(Protection::Git(GitFile::of_pattern(pattern))),
            Some(None) => Some(Protection::Settings),
            None if !is_folder && path.ends_with(".git") => Some(Protection::Git(GitFile::Pointer)),
            None => None,
        }
    }

    /// Whether the real path `path` may be used for `access`.
    pub fn standing_of(&self, path: &Path, is_folder: bool, access: Access) -> Standing {
        let mut root = self.root_of(path);
        if root.is_none() && access == Access::Read {
            root = innermost(self.readable_roots(), path);
        }

        match self.reason_to_bar(path, is_folder, access, root) {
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

    /// Like `is_denied_entry`, with git's own folder and the files that a change is staging.
    pub fn is_never_walked(&self, path: &Path, is_folder: bool) -> bool {
        path.file_name().is_some_and(|name| name == ".git")
            || is_staging_file(path)
            || self.is_denied_entry(path, is_folder)
    }

    /// Whether `path` is in a root, and only a denied or protected pattern keeps tools from writing it.
    pub(crate) fn is_barred_by_pattern(&self, path: &Path) -> bool {
        if self.root_of(path).is_none() || self.is_toolracks_own(path) || self.client_role(path).is_some() {
            return false;
        }
        let is_barred = |is_folder| matches!(self.standing_of(path, is_folder, Access::Write), Standing::Barred(_));
        is_barred(false) || is_barred(true)
    }

    /// Whether `path` is among toolrack's settings, state or cache, and not in a root there.
    pub(crate) fn is_toolracks_own(&self, path: &Path) -> bool {
        self.is_private(path) || self.is_in_own_folder(path, self.root_of(path))
    }

    /// Whether both deny the same.
    pub fn has_rules_of(&self, other: &Self) -> bool {
        self.rules == other.rules
    }

    fn reason_to_bar(
        &self,
        path: &Path,
        is_folder: bool,
        access: Access,
        root: Option<&Path>,
    ) -> Result<Option<String>> {
        if self.is_other_workspaces_output(path) {
            return Ok(Some("is not among this workspace's output files".into()));
        }
        if self.is_private(path) {
            return Ok(Some("is toolrack's own settings or private state, which no tool may touch".into()));
        }
        if let Some(pattern) = self.denied()?.covering(path, is_folder, root) {
            if self.rules.denied_by_rules.iter().any(|ruled| ruled.0 == pattern) {
                return Ok(Some(format!("is denied by the rule read({pattern}) in security.deny")));
            }
            let is_env_file = access == Access::Write
                && root.and_then(|root| self.denial(path, is_folder, root)) == Some(Denial::EnvFile);
            if is_env_file && (path.symlink_metadata().is_err() || self.holds_no_secret(path)) {
                return Ok(Some(
                    "is a denied path for file tools, but a command can write it, since it holds no secret".into(),
                ));
            }
            return Ok(Some(format!("is a denied path; \"!{pattern}\" in files.deny_paths would lift that")));
        }
        if access == Access::Read {
            return Ok(None);
        }

        if self.is_in_own_folder(path, root) {
            return Ok(Some("is in toolrack's own folder; write to file_cache_dir/ or file_state_dir/".into()));
        }
        if path.ends_with(".git") && !is_folder {
            return Ok(Some("is protected, since it tells git where the repository is".into()));
        }
        if let Some(pattern) = self.protected()?.covering(&self.as_in_git(path), is_folder, root) {
            return Ok(Some(format!("is protected; \"!{pattern}\" in files.protected_paths would lift that")));
        }
        Ok(None)
    }

    /// Spells a path in the repository's git folder as if that were `.git` in the workspace.
    ///
    /// A bare repository's folder has another name, but the same things inside need protecting.
    fn as_in_git<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        if let Some(git_folder) = &self.roots.git_folder
            && let Ok(rest) = path.strip_prefix(git_folder)
        {
            return Cow::Owned(self.roots.base().join(".git").join(rest));
        }
        Cow::Borrowed(path)
    }

    /// Whether the entry itself is protected, whatever its parents are.
    pub fn is_protected_entry(&self, path: &Path, is_folder: bool) -> bool {
        let is_git_file = !is_folder && path.file_name().is_some_and(|name| name == ".git");
        is_git_file || self.protected().is_ok_and(|list| list.matches_entry(&self.as_in_git(path), is_folder))
    }

    /// Where the anchored denied and protected patterns start.
    pub fn anchors(&self) -> Result<impl Iterator<Item = &Anchor>> {
        let denied = self.denied()?.anchors();
        let protected = self.protected()?.anchors();
        Ok(denied.iter().chain(protected))
    }

    /// Whether it is toolrack's settings or private state, another caller's file, or another workspace's output.
    pub fn is_private(&self, path: &Path) -> bool {
        if let Some(rest) = bytes_below(&self.roots.folders.state, path) {
            let is_in_file_state = matches!(rest.strip_prefix(b"files"), Some([] | [SEPARATOR, ..]));
            return !is_in_file_state;
        }
        let is_settings_file = self.roots.settings_files.iter().any(|file| file.as_os_str() == path.as_os_str());
        let is_in_cache = bytes_below(&self.roots.folders.cache, path).is_some();
        let is_others = is_in_cache && self.roots.folders.is_another_callers(path);
        is_settings_file || is_others || self.is_other_workspaces_output(path)
    }

    fn is_other_workspaces_output(&self, path: &Path) -> bool {
        bytes_below(&self.roots.all_outputs, path).is_some() && !path.starts_with(&self.roots.outputs)
    }

    /// Whether `path` is in one of toolrack's own folders, and not in a root that lies further in.
    fn is_in_own_folder(&self, path: &Path, root: Option<&Path>) -> bool {
        let folders = &self.roots.folders;
        for own in [&folders.config, &folders.state, &folders.cache] {
            let root_is_inside = root.is_some_and(|root| root != own && root.starts_with(own));
            if path.starts_with(own) && !root_is_inside {
                return true;
            }
        }
        false
    }

    /// The roots that may only be read.
    fn readable_roots(&self) -> &[PathBuf] {
        self.readable.get_or_init(|| {
            let home = self.roots.folders.user_home.as_deref();
            let sources = PACKAGE_SOURCES.iter().filter_map(|sources| sources.locate(home));
            sources.chain(self.configured_read_roots()).collect()
        })
    }

    fn denied(&self) -> Result<&PatternList> {
        let list = self.denied.get_or_init(|| {
            let stores = credentials::patterns(self.roots.folders.user_home.as_deref());
            let defaults = ENV_FILES.iter().copied().chain(stores.iter().map(String::as_str));
            let added = [&self.rules.deny_paths[..], &self.rules.denied_by_rules].concat();
            let mut list = self.compile(defaults, &added)?;
            list.mark_env_defaults(ENV_FILES.len());
            Ok(list)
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
