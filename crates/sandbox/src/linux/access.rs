//! The Landlock rules. They can only allow, so an exception inside a folder means allowing all else in it one by one.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use landlock::{ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};
use rustix::fs::{Mode, OFlags};

use crate::{Confinement, Layer};

const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// The kernel's Landlock version, or 0.
pub(super) fn version() -> i64 {
    static VERSION: OnceLock<i64> = OnceLock::new();
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    *VERSION
        .get_or_init(|| unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) }.max(0))
}

/// Adds `path` if no exception lies in it, and otherwise whatever in it leads to none.
fn all_but(path: &Path, exceptions: &[&Path], allowed: &mut Vec<PathBuf>) {
    let inside: Vec<&Path> = exceptions.iter().copied().filter(|exception| exception.starts_with(path)).collect();
    if inside.is_empty() {
        allowed.push(path.to_owned());
    } else if !inside.contains(&path) {
        for entry in path.read_dir().into_iter().flatten().flatten() {
            all_but(&entry.path(), &inside, allowed);
        }
    }
}

/// A ruleset that allows nothing. `None` if the kernel has no Landlock.
pub(super) fn empty_ruleset() -> io::Result<Option<OwnedFd>> {
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(ABI::V9))
        .and_then(|ruleset| ruleset.handle_access(landlock::AccessNet::from_all(ABI::V9)))
        .and_then(|ruleset| ruleset.scope(Scope::from_all(ABI::V9)))
        .and_then(|ruleset| ruleset.create());
    Ok(ruleset.map_err(io::Error::other)?.into())
}

/// `None` if the kernel has no Landlock. With namespaces, the mounts make the exceptions.
pub(super) fn ruleset(confinement: &Confinement, namespaces: bool, own_pids: bool) -> io::Result<Option<OwnedFd>> {
    if version() == 0 {
        return Ok(None);
    }
    let (mut writable, mut readable) = (confinement.writable.clone(), Vec::new());
    if !namespaces {
        let (guarded, all): (Vec<&Path>, _) =
            (confinement.guarded.iter().map(AsRef::as_ref).collect(), std::mem::take(&mut writable));
        all.iter().for_each(|path| all_but(path, &guarded, &mut writable));
        let (hidden, shown): (Vec<_>, Vec<_>) =
            confinement.layers().into_iter().partition(|(_, layer)| *layer == Layer::Hidden);
        let can_hide = |path: &&Path| !writable.iter().any(|folder| path.starts_with(folder));
        let hidden: Vec<&Path> = hidden.into_iter().map(|(path, _)| path).filter(can_hide).collect();
        shown
            .into_iter()
            .map(|(path, _)| path)
            .chain([Path::new("/")])
            .for_each(|path| all_but(path, &hidden, &mut readable));
    }
    let mut handled = AccessFs::from_write(ABI::V3);
    handled.set(AccessFs::ReadFile, !namespaces);
    // Offline, a service behind a socket file would be a way out.
    handled.set(AccessFs::ResolveUnix, !confinement.network);
    let mut scopes = BitFlags::<Scope>::empty();
    scopes.set(Scope::Signal, !own_pids);
    scopes.set(Scope::AbstractUnixSocket, confinement.network || !namespaces);

    let mut ruleset = Ruleset::default().handle_access(handled).map_err(io::Error::other)?;
    if !scopes.is_empty() {
        ruleset = ruleset.scope(scopes).map_err(io::Error::other)?;
    }
    let mut ruleset = ruleset.create().map_err(io::Error::other)?;
    let changing = writable
        .iter()
        .map(|path| (&**path, handled & AccessFs::from_all(ABI::V9) & !(AccessFs::MakeBlock | AccessFs::MakeChar)));
    let devices = DEVICES.iter().map(|path| (Path::new(path), AccessFs::WriteFile | AccessFs::Truncate));
    for (path, access) in
        changing.chain(devices).chain(readable.iter().map(|path| (&**path, AccessFs::ReadFile.into())))
    {
        // A link is opened as itself, so that it grants nothing where it points.
        if let Ok(opened) = rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()) {
            ruleset = ruleset.add_rule(PathBeneath::new(opened, access)).map_err(io::Error::other)?;
        }
    }
    Ok(ruleset.into())
}
