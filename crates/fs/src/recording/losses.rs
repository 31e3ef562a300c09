//! Finding, before a command runs, what it would destroy that neither undo nor a build could bring back.

use std::path::Path;
use std::sync::Arc;

use super::Method;
use super::coverage::{Cover, Coverage, is_generated};
use super::original::MAX_COPIED_FILE_BYTES;
use crate::Scope;
use crate::git::{self, GitPart};
use crate::sys::{self, Kind, Meta};

/// An ignored folder with one of these words in its name holds what a build, an install or a test run has made.
const WORDS_OF_OUTPUT: &[&str] = &[
    "angular",
    "artifacts",
    "bazel",
    "bin",
    "bower",
    "build",
    "builds",
    "bundle",
    "cache",
    "caches",
    "classes",
    "cmake",
    "compiled",
    "coverage",
    "cpython",
    "dart",
    "debug",
    "deps",
    "deriveddata",
    "dist",
    "docusaurus",
    "egg",
    "eggs",
    "env",
    "esm",
    "expo",
    "gen",
    "generated",
    "htmlcov",
    "hypothesis",
    "lib",
    "log",
    "logs",
    "modules",
    "next",
    "nox",
    "nuxt",
    "obj",
    "out",
    "output",
    "pods",
    "public",
    "release",
    "report",
    "reports",
    "scratch",
    "site",
    "static",
    "svelte",
    "target",
    "temp",
    "terraform",
    "test",
    "tmp",
    "turbo",
    "vendor",
    "venv",
    "vite",
    "wheels",
    "yarn",
];

/// What a command removes at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    /// All that is there.
    Everything,
    /// The folders there that git ignores.
    Ignored,
}

/// The first such thing at or below the real path `start`, and why it is one.
pub fn first_irreplaceable(scope: &Arc<Scope>, start: &Path, removal: Removal, method: Method) -> Option<String> {
    scope.root_of(start)?;
    let journal_device = sys::meta(&scope.roots().folders.state).ok().flatten().map(|meta| meta.id.device);
    // A watched removal keeps the file itself, if the journal is on the same file system.
    let can_keep =
        |meta: &Meta| method == Method::Watch && journal_device.is_none_or(|device| device == meta.id.device);

    let mut first = None;
    Coverage::new(scope.clone()).walk(start, |path, meta, cover| {
        let reason = match cover {
            _ if first.is_some() => return,
            Cover::Ignored(folder) if holds_anything(path, meta) && !is_output(folder, path) => {
                "is in an ignored folder"
            }
            Cover::Covered if removal == Removal::Everything => {
                if is_history(path, scope, method) {
                    "holds a repository's history"
                } else if meta.kind == Kind::File && meta.size > MAX_COPIED_FILE_BYTES && !can_keep(meta) {
                    "is over 256 MiB"
                } else {
                    return;
                }
            }
            _ => return,
        };
        let reason =
            if matches!(cover, Cover::Ignored(folder) if folder == path) { "is an ignored folder" } else { reason };
        first = Some(format!(
            "it removes {}, which {reason}, so undo cannot be relied on to bring it back",
            scope.show(path)
        ));
    });
    first
}

fn holds_anything(path: &Path, meta: &Meta) -> bool {
    match meta.kind {
        Kind::Directory => path.read_dir().is_ok_and(|mut entries| entries.next().is_some()),
        kind => kind == Kind::File,
    }
}

/// Whether the `ignored` folder, or one between it and `path`, holds only what can be made again.
fn is_output(ignored: &Path, path: &Path) -> bool {
    path.ancestors().take_while(|folder| folder.starts_with(ignored)).any(|folder| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
        words.any(|word| WORDS_OF_OUTPUT.contains(&word)) || is_generated(folder) || folder.join("pyvenv.cfg").exists()
    })
}

/// A root's own history is too much to leave to a journal that drops old changes. A scan does not cover any.
fn is_history(path: &Path, scope: &Scope, method: Method) -> bool {
    let roots = scope.roots();
    if !path.ends_with("objects") || git::part_of(path, roots) != Some(GitPart::Store) {
        return false;
    }
    let Some(git_folder) = git::folder_above(path, roots) else { return false };
    let is_root = |folder: &Path| scope.root_of(folder) == Some(folder);
    method == Method::Scan || is_root(git_folder) || git_folder.parent().is_some_and(is_root)
}
