//! Expanding the accepted spellings of a path, and resolving its links.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use super::{Place, Scope, lookalike};
use crate::{Kind, sys};
use toolrack_types::{Error, Result, bail, error};

const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy)]
struct Manner {
    follow_last: bool,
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
    Ok(follow(PathBuf::new(), &absolute, Manner { follow_last: true, lookalikes: false })?.real)
}

/// Walks `rest` from the real folder `real`, a part at a time, so that dangling links are resolved too.
fn follow(mut real: PathBuf, rest: &Path, manner: Manner) -> Result<Resolved> {
    let mut pending: Vec<OsString> = rest.iter().rev().map(Into::into).collect();
    let (mut kind, mut links, mut took_lookalike) = (None, 0, false);
    let kind_of = |path: &Path| path.symlink_metadata().ok().map(|meta| Kind::from(meta.file_type()));
    while let Some(part) = pending.pop() {
        kind = None;
        if part == ".." {
            real.pop();
        } else if let Some(drive) = sys::drive(&part) {
            real = drive.into();
        } else if part != "." {
            sys::check_name(&part).map_err(|fault| error!(InvalidArguments, "{}: {fault}", rest.display()))?;
            let mut next = real.join(&part);
            kind = kind_of(&next);
            if kind.is_none()
                && manner.lookalikes
                && let Some(name) = lookalike::find(&real, &part)
            {
                next = real.join(name);
                (kind, took_lookalike) = (kind_of(&next), true);
            }
            if kind == Some(Kind::Symlink) && (manner.follow_last || !pending.is_empty()) {
                links += 1;
                if links > MAX_LINKS {
                    bail!(InvalidArguments, "{} is a loop of symbolic links", rest.display());
                }
                let target = next.read_link().map_err(|error| Error::io(rest.display(), &error))?;
                pending.extend(dunce::simplified(&target).iter().rev().map(Into::into));
            } else {
                real = if matches!(kind, None | Some(Kind::Symlink)) { next } else { sys::own_spelling(next) };
            }
        }
    }
    Ok(Resolved { kind: kind.or_else(|| kind_of(&real)), real, took_lookalike })
}

/// Whether `input` says by itself where it starts.
pub fn is_anchored(input: &str) -> bool {
    let first = input.split(['/', '\\']).next().unwrap_or_default();
    Path::new(input).has_root()
        || matches!(first, "~" | "file:" | "workspace_dir" | "file_cache_dir" | "file_state_dir")
}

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
        self.resolve_as(input, Manner { follow_last: true, lookalikes: true })
    }

    /// The entry that `input` names: a symbolic link itself, not its target.
    pub fn resolve_entry(&self, input: &str) -> Result<Place> {
        self.resolve_as(input, Manner { follow_last: false, lookalikes: true })
    }

    /// The entry with exactly this name, for the target of a move or copy.
    pub fn resolve_target(&self, input: &str) -> Result<Place> {
        self.resolve_as(input, Manner { follow_last: false, lookalikes: false })
    }

    /// A place for a path that is already real, such as one that a walk found.
    pub fn place(&self, real: PathBuf, kind: Option<Kind>) -> Place {
        Place { shown: self.show(&real), real, written: None, kind, note: None }
    }

    fn resolve_as(&self, input: &str, manner: Manner) -> Result<Place> {
        if input.is_empty() || input.contains('\0') {
            bail!(InvalidArguments, "a path cannot be empty or hold a NUL; \".\" is the workspace");
        }
        if input.len() > MAX_PATH_BYTES {
            bail!(InvalidArguments, "a path of {} bytes is past the limit of {MAX_PATH_BYTES}", input.len());
        }
        let (base, rest) = self.expand(input)?;
        let written = without_dots(&base.join(&rest));
        let Resolved { real, kind, took_lookalike } = follow(base, &rest, manner)?;
        let shown = self.show(&real);
        let note = took_lookalike.then(|| format!("No name is spelt exactly so; took the look-alike {shown:?}."));
        Ok(Place { written: (written != real).then_some(written), real, shown, kind, note })
    }

    /// Splits `input` into a real folder and the path from there.
    fn expand(&self, input: &str) -> Result<(PathBuf, PathBuf)> {
        let roots = self.roots();
        if let Some(url) = input.strip_prefix("file://") {
            let path = url.strip_prefix("localhost").unwrap_or(url);
            let bytes: Vec<u8> = percent_encoding::percent_decode_str(path).collect();
            if !path.starts_with('/') || bytes.contains(&0) {
                bail!(InvalidArguments, "{input} is not a local file; write file:///absolute/path");
            }
            let has_drive = cfg!(windows) && bytes.get(2) == Some(&b':');
            return Ok((PathBuf::new(), sys::name_of(bytes[has_drive.into()..].into()).into()));
        }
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
        Ok((base, rest.replace('\\', "/").trim_start_matches('/').into()))
    }
}
