//! The files from which git takes programs to run, and the changes of them that are harmless.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use super::settings::sensitive_change;
use crate::paths::real_path;
use crate::sys::{self, Kind};
use crate::{Protection, Scope};

/// None of these files is ever as large.
const MAX_BYTES: u64 = 4 << 20;

/// A file that the default patterns protect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GitFile {
    /// A `hooks` folder, or something in one.
    Hook,
    /// `config` or `config.worktree`.
    Settings,
    /// A `.git` that is no folder, and says where the repository is.
    Pointer,
    /// A worktree's `commondir`, which says where its settings and hooks are.
    CommonFolder,
}

impl GitFile {
    /// The kind that one of the default patterns is about.
    pub(crate) fn of_pattern(pattern: &str) -> Self {
        match pattern.rsplit('/').next() {
            Some("hooks") => Self::Hook,
            Some("commondir") => Self::CommonFolder,
            _ => Self::Settings,
        }
    }

    /// What is not harmless about the file at `path` holding `new` in place of `old`, if anything.
    pub fn objection(self, path: &Path, old: &[u8], new: &[u8], scope: &Scope) -> Option<String> {
        if old == new {
            return None;
        }
        let folder = path.parent().unwrap_or(path);
        let text = String::from_utf8_lossy(new);
        let text = text.trim_end_matches(['\r', '\n']);
        match self {
            Self::Hook => Some("a hook".into()),
            Self::Settings => {
                let is_in_root =
                    |target: &str| leads_to(folder, target).is_some_and(|real| scope.root_of(&real).is_some());
                sensitive_change(old, new, &is_in_root).map(|name| format!("the setting {name}"))
            }
            Self::Pointer => {
                let target = text.strip_prefix("gitdir: ").filter(|target| is_as_git_writes_it(target));
                let target = target.and_then(|target| leads_to(folder, target));
                let is_harmless = text.is_empty() || target.is_some_and(|target| is_guarded_git_folder(&target, scope));
                (!is_harmless).then(|| "another place for the repository".into())
            }
            Self::CommonFolder => {
                let is_in_worktree = folder.parent().is_some_and(|above| above.ends_with("worktrees"));
                let is_harmless = is_in_worktree && matches!(text, "" | "../..");
                (!is_harmless).then(|| "another place for the repository".into())
            }
        }
    }
}

/// A whole path, or one into the `.git` of a folder above. Any other would lead elsewhere once its folder is moved.
fn is_as_git_writes_it(target: &str) -> bool {
    let below = target.trim_start_matches("../");
    let is_upwards = below.len() < target.len() && below.starts_with(".git/");
    (Path::new(target).is_absolute() || is_upwards) && !Path::new(below).iter().any(|name| name == "..")
}

/// Where the `.git` file at `path` points, if it gives a whole path.
pub fn absolute_target_of_pointer(path: &Path) -> Option<PathBuf> {
    let text = String::from_utf8(read_git_file(path).ok()??).ok()?;
    let target = Path::new(text.strip_prefix("gitdir: ")?.trim_end());
    target.is_absolute().then(|| target.components().collect())
}

/// Where `target` leads from `folder`, unless that is through a link, which could be changed later.
fn leads_to(folder: &Path, target: &str) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in Path::new(target).components() {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
    }
    let path: PathBuf = path.components().collect();
    (real_path(&folder.join(target)).ok()? == path).then_some(path)
}

fn is_guarded_git_folder(folder: &Path, scope: &Scope) -> bool {
    let is = |name: &str, kind| scope.protection(&folder.join(name), false) == Some(Protection::Git(kind));
    is("config", GitFile::Settings) && is("hooks", GitFile::Hook) && is("commondir", GitFile::CommonFolder)
}

/// The contents of a regular file. `None` if nothing is there.
pub fn read_git_file(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match sys::kind(path)? {
        None => return Ok(None),
        Some(Kind::File) => {}
        Some(_) => return Err(io::ErrorKind::PermissionDenied.into()),
    }
    let mut bytes = Vec::new();
    sys::open_read(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(Some(bytes)) }
}

/// Writes into the file that is there, since a new one would not have the read-only mounts that guard it.
pub fn overwrite_git_file(path: &Path, old: Option<&[u8]>, new: &[u8]) -> io::Result<()> {
    let Some(old) = old else { return sys::create_new(path, sys::DEFAULT_FILE_MODE)?.write_all(new) };
    let write = |bytes: &[u8]| {
        let mut file = sys::open_write(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    };
    // The old contents still fit on a disk that has filled up.
    write(new).inspect_err(|_| drop(write(old)))
}

/// Puts back what was there, as a new file that no command has open.
pub fn restore_git_file(path: &Path, old: Option<&[u8]>) -> io::Result<()> {
    if let Some(kind) = sys::kind(path)? {
        sys::remove(path, kind)?;
    }
    match old {
        Some(old) => overwrite_git_file(path, None, old),
        None => Ok(()),
    }
}

/// Changes the permissions of a file that a command cannot change itself.
pub fn set_git_file_mode(path: &Path, mode: u32) -> io::Result<()> {
    const PERMISSIONS: u32 = 0o775;
    sys::change_mode(path, mode & PERMISSIONS)
}
