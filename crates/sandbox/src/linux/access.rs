//! The Landlock rules. They can only allow, so an exception inside a folder means allowing all else in it one by one.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope,
};
use rustix::fs::{Mode, OFlags};

use super::keeper::{Keeper, Wanted};
use crate::{Confinement, Layer, Network};

/// The devices that every command may write.
const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// The kernel's Landlock version, or 0.
pub(super) fn version() -> i64 {
    const ASK_VERSION: u32 = 1;
    static VERSION: OnceLock<i64> = OnceLock::new();

    *VERSION.get_or_init(|| {
        // SAFETY: with this flag the call reads no memory.
        let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
        version.max(0)
    })
}

/// A ruleset that allows nothing. `None` if the kernel has no Landlock.
pub(super) fn empty_ruleset() -> io::Result<Option<OwnedFd>> {
    let ruleset = create_empty_ruleset().map_err(io::Error::other)?;
    Ok(ruleset.into())
}

fn create_empty_ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .handle_access(AccessFs::from_all(ABI::V9))?
        .handle_access(AccessNet::from_all(ABI::V9))?
        .scope(Scope::from_all(ABI::V9))?
        .create()
}

/// All that a ruleset is made from. A rule is tied to a file, and not to its path.
#[derive(PartialEq)]
struct Recipe {
    restricted: BitFlags<AccessFs>,
    scopes: BitFlags<Scope>,
    paths: AllowedPaths,
    /// The device and inode of each of the paths.
    files: Vec<Option<(u64, u64)>>,
    /// Each keeper has terminals of its own.
    keeper: Option<i32>,
}

/// The ruleset of a session's last command, which the next can nearly always use too.
#[derive(Default)]
pub(super) struct LastRuleset(Mutex<Option<(Recipe, OwnedFd)>>);

/// A command's ruleset. `None` if the kernel has no Landlock.
pub(super) fn ruleset(
    confinement: &Confinement,
    last: &LastRuleset,
    keeper: Option<&Keeper>,
) -> io::Result<Option<OwnedFd>> {
    if version() == 0 {
        return Ok(None);
    }
    let has_namespaces = keeper.is_some();
    let has_own_pids = keeper.is_some_and(Keeper::has_own_pids);

    let paths = if has_namespaces {
        // The mounts make the exceptions and do the hiding, so reading is not restricted here.
        AllowedPaths { writable: confinement.writable.clone(), readable: Vec::new() }
    } else {
        AllowedPaths::without_mounts(confinement)
    };

    let mut restricted = AccessFs::from_write(ABI::V3);
    restricted.set(AccessFs::ReadFile, !has_namespaces);
    // A service behind a socket file would be a way out.
    restricted.set(AccessFs::ResolveUnix, !matches!(confinement.network, Network::Direct));

    // A scope keeps the command from reaching other processes in a way that no namespace already prevents.
    let has_own_network = has_namespaces && matches!(confinement.network, Network::Loopback);
    let mut scopes = BitFlags::<Scope>::empty();
    // The broker can do better: it also lets a command signal those of the session's other commands.
    scopes.set(Scope::Signal, !has_own_pids && confinement.file_filter.is_none());
    scopes.set(Scope::AbstractUnixSocket, !has_own_network);

    let identity = |path: &PathBuf| path.symlink_metadata().ok().map(|meta| (meta.dev(), meta.ino()));
    let files = paths.writable.iter().chain(&paths.readable).map(identity).collect();
    let recipe = Recipe { restricted, scopes, paths, files, keeper: keeper.map(Keeper::id) };

    let mut last = last.0.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, ruleset)) = last.as_ref().filter(|(known, _)| *known == recipe) {
        return ruleset.try_clone().map(Some);
    }
    let mut ruleset = create_ruleset(restricted, scopes, &recipe.paths).map_err(io::Error::other)?;
    if let Some(keeper) = keeper {
        let terminals = PathBeneath::new(keeper.open(Wanted::Terminals)?, AccessFs::WriteFile | AccessFs::Truncate);
        ruleset = ruleset.add_rule(terminals).map_err(io::Error::other)?;
    }
    let Some(ruleset) = Option::<OwnedFd>::from(ruleset) else { return Ok(None) };
    *last = Some((recipe, ruleset.try_clone()?));
    Ok(Some(ruleset))
}

/// A ruleset that refuses the `restricted` kinds of access everywhere but in `paths`.
fn create_ruleset(
    restricted: BitFlags<AccessFs>,
    scopes: BitFlags<Scope>,
    paths: &AllowedPaths,
) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = Ruleset::default().handle_access(restricted)?;
    if !scopes.is_empty() {
        ruleset = ruleset.scope(scopes)?;
    }
    let mut ruleset = ruleset.create()?;

    let making_devices = AccessFs::MakeBlock | AccessFs::MakeChar;
    let in_writable_folders = restricted & AccessFs::from_all(ABI::V9) & !making_devices;
    for path in &paths.writable {
        ruleset = allow(ruleset, path, in_writable_folders)?;
    }
    for device in DEVICES {
        ruleset = allow(ruleset, Path::new(device), AccessFs::WriteFile | AccessFs::Truncate)?;
    }
    for path in &paths.readable {
        ruleset = allow(ruleset, path, AccessFs::ReadFile.into())?;
    }
    Ok(ruleset)
}

/// Allows `access` at and below `path`. A path that cannot be opened gets no rule.
fn allow(ruleset: RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> Result<RulesetCreated, RulesetError> {
    // A link is opened as itself, so that it grants nothing where it points.
    match rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()) {
        Ok(opened) => ruleset.add_rule(PathBeneath::new(opened, access)),
        Err(_) => Ok(ruleset),
    }
}

/// The paths that get a rule, each with all that is below it.
#[derive(PartialEq)]
struct AllowedPaths {
    writable: Vec<PathBuf>,
    readable: Vec<PathBuf>,
}

impl AllowedPaths {
    /// For when Landlock alone must keep the guarded folders read-only, and the hidden paths unread.
    fn without_mounts(confinement: &Confinement) -> Self {
        let guarded: Vec<&Path> = confinement.guarded.iter().map(PathBuf::as_path).collect();
        let mut writable = Vec::new();
        for path in &confinement.writable {
            add_all_except(path, &guarded, &mut writable);
        }

        let mut visible = Vec::new();
        let mut hidden = Vec::new();
        for (path, layer) in confinement.layers() {
            // The rule for a writable folder allows reading all of it, so nothing in one can be hidden.
            let is_in_writable_folder = writable.iter().any(|folder| path.starts_with(folder));
            if layer != Layer::Hidden {
                visible.push(path);
            } else if !is_in_writable_folder {
                hidden.push(path);
            }
        }
        visible.push(Path::new("/"));

        let mut readable = Vec::new();
        for path in visible {
            add_all_except(path, &hidden, &mut readable);
        }
        Self { writable, readable }
    }
}

/// Adds `path` to `allowed` if no exception lies in it, and otherwise whatever in it leads to none.
fn add_all_except(path: &Path, exceptions: &[&Path], allowed: &mut Vec<PathBuf>) {
    let inside: Vec<&Path> = exceptions.iter().copied().filter(|exception| exception.starts_with(path)).collect();
    if inside.is_empty() {
        allowed.push(path.to_owned());
        return;
    }
    if inside.contains(&path) {
        return;
    }

    let Ok(entries) = path.read_dir() else { return };
    for entry in entries.flatten() {
        add_all_except(&entry.path(), &inside, allowed);
    }
}
