//! Expanding the accepted spellings of a path, and resolving its links.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use super::{Place, Scope, lookalike};
use crate::{Kind, sys};
use toolrack_types::{Error, Result, bail, error};

const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy)]
struct Options {
    /// Follow a link at the end of the path too.
    follow_last: bool,
    /// For a name that does not exist, take one that looks the same.
    lookalikes: bool,
}

struct Resolved {
    real: PathBuf,
    kind: Option<Kind>,
    took_lookalike: bool,
}

/// The absolute path with its links resolved, as far as it exists.
pub(crate) fn real_path(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).map_err(|error| Error::io(path.display(), &error))?;
    let resolved = follow(PathBuf::new(), &absolute, Options { follow_last: true, lookalikes: false })?;
    Ok(resolved.real)
}

/// Walks `path` from the real folder `start`, a part at a time, so that dangling links are resolved too.
fn follow(start: PathBuf, path: &Path, options: Options) -> Result<Resolved> {
    let mut real = start;
    let mut kind = None;
    let mut took_lookalike = false;
    let mut links_followed = 0;

    // The next part is at the end.
    let mut pending: Vec<OsString> = path.iter().rev().map(OsString::from).collect();
    while let Some(part) = pending.pop() {
        kind = None;
        if part == "." {
            continue;
        }
        if part == ".." {
            real.pop();
            continue;
        }
        if let Some(drive) = sys::drive(&part) {
            real = drive.into();
            continue;
        }
        sys::check_name(&part).map_err(|fault| error!(InvalidArguments, "{}: {fault}", path.display()))?;

        let mut next = real.join(&part);
        kind = kind_of(&next);
        if kind.is_none()
            && options.lookalikes
            && let Some(name) = lookalike::find(&real, &part)
        {
            next = real.join(name);
            kind = kind_of(&next);
            took_lookalike = true;
        }

        match kind {
            Some(Kind::Symlink) if options.follow_last || !pending.is_empty() => {
                links_followed += 1;
                if links_followed > MAX_LINKS {
                    bail!(InvalidArguments, "{} is a loop of symbolic links", path.display());
                }
                let target = next.read_link().map_err(|error| Error::io(path.display(), &error))?;
                pending.extend(dunce::simplified(&target).iter().rev().map(OsString::from));
            }
            Some(Kind::Symlink) | None => real = next,
            Some(_) => real = sys::own_spelling(next),
        }
    }

    let kind = kind.or_else(|| kind_of(&real));
    Ok(Resolved { real, kind, took_lookalike })
}

fn kind_of(path: &Path) -> Option<Kind> {
    let meta = path.symlink_metadata().ok()?;
    Some(meta.file_type().into())
}

/// Whether `input` says by itself where it starts.
pub fn is_anchored(input: &str) -> bool {
    let first = input.split(['/', '\\']).next().unwrap_or_default();
    Path::new(input).has_root()
        || matches!(first, "~" | "file:" | "workspace_dir" | "file_cache_dir" | "file_state_dir")
}

/// Takes each `..` by the text alone, whatever links there are.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

impl Scope {
    /// The place that `input` names, through any symbolic links.
    pub fn resolve(&self, input: &str) -> Result<Place> {
        self.resolve_as(input, Options { follow_last: true, lookalikes: true })
    }

    /// The entry that `input` names: a symbolic link itself, not its target.
    pub fn resolve_entry(&self, input: &str) -> Result<Place> {
        self.resolve_as(input, Options { follow_last: false, lookalikes: true })
    }

    /// The entry with exactly this name, for the target of a move or copy.
    pub fn resolve_target(&self, input: &str) -> Result<Place> {
        self.resolve_as(input, Options { follow_last: false, lookalikes: false })
    }

    /// A place for a path that is already real, such as one that a walk found.
    pub fn place(&self, real: PathBuf, kind: Option<Kind>) -> Place {
        Place { shown: self.show(&real), real, written: None, kind, note: None }
    }

    fn resolve_as(&self, input: &str, options: Options) -> Result<Place> {
        if input.is_empty() || input.contains('\0') {
            bail!(InvalidArguments, "a path cannot be empty or hold a NUL; \".\" is the workspace");
        }
        if input.len() > MAX_PATH_BYTES {
            bail!(InvalidArguments, "a path of {} bytes is past the limit of {MAX_PATH_BYTES}", input.len());
        }

        let (base, rest) = self.expand(input)?;
        let as_written = without_dots(&base.join(&rest));
        let resolved = follow(base, &rest, options)?;

        let mut place = self.place(resolved.real, resolved.kind);
        if as_written != place.real {
            place.written = Some(as_written);
        }
        if resolved.took_lookalike {
            place.note = Some(format!("No name is spelt exactly so; took the look-alike {:?}.", place.shown));
        }
        Ok(place)
    }

    /// Splits `input` into a real folder and the path from there.
    fn expand(&self, input: &str) -> Result<(PathBuf, PathBuf)> {
        if let Some(location) = input.strip_prefix("file://") {
            let Some(path) = local_path_of(location) else {
                bail!(InvalidArguments, "{input} is not a local file; write file:///absolute/path");
            };
            return Ok((PathBuf::new(), path));
        }

        let roots = self.roots();
        let (first, rest) = input.split_once(['/', '\\']).unwrap_or((input, ""));
        let base = match first {
            "~" => roots.folders.user_home.clone().ok_or_else(|| error!(NotFound, "there is no home folder"))?,
            "workspace_dir" => roots.workspace.clone().ok_or_else(|| {
                error!(NotFound, "there is no workspace; start toolrack with --workspace DIR, or use file_cache_dir/")
            })?,
            "file_cache_dir" => roots.folders.file_cache(),
            "file_state_dir" => roots.folders.file_state(),
            _ => return Ok((roots.base().to_owned(), input.into())),
        };
        let rest = rest.replace('\\', "/");
        Ok((base, rest.trim_start_matches('/').into()))
    }
}

/// The path in a URL, given what follows its `file://`. `None` if it is on another host or holds a NUL.
fn local_path_of(location: &str) -> Option<PathBuf> {
    let encoded = location.strip_prefix("localhost").unwrap_or(location);
    let mut bytes: Vec<u8> = percent_encoding::percent_decode_str(encoded).collect();
    if !encoded.starts_with('/') || bytes.contains(&0) {
        return None;
    }

    // In `/C:/folder`, the first slash is no part of the path.
    if cfg!(windows) && bytes.get(2) == Some(&b':') {
        bytes.remove(0);
    }
    Some(sys::name_of(bytes).into())
}
