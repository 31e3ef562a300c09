//! One command's view of the files: all read-only, with writable, read-only and hidden parts mounted on top.
//!
//! [`Mounts::plan`] runs in toolrack. [`Mounts::apply`] runs in a process that shares its memory, and must not allocate,
//! lock or panic.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString, c_int, c_uint};
use std::fs::Metadata;
use std::io;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use super::raw::{self, SysResult, c_path, checked};
use crate::{Confinement, Layer, is_within, layer_at};

const NO_ATTRIBUTES: u64 = 0;
const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY;
const FOLDER_MODE: libc::mode_t = 0o555;

/// Two that are equal make the same view.
#[derive(PartialEq)]
pub(super) struct Mounts {
    /// Each folder comes before what is in it.
    mounts: Vec<Mount>,
    /// Folders that must not be renamed, since that would take what is in them from under its rule. Deepest first.
    pinned_folders: Vec<CString>,
    root_is_writable: bool,
}

#[derive(PartialEq)]
struct Mount {
    target: CString,
    /// A mount belongs to a file and not to its path. It is gone once another program has replaced that file.
    file: Identity,
    source: Source,
}

#[derive(PartialEq)]
struct Identity {
    device: u64,
    inode: u64,
    /// The number of a removed inode is soon given to the next.
    made: Option<SystemTime>,
    /// This also tells if it has lost its name and got it back. A folder's changes all the time, so it has none.
    changed: Option<(i64, i64)>,
}

impl Identity {
    fn of(meta: &Metadata) -> Self {
        let changed = if meta.is_dir() { None } else { Some((meta.ctime(), meta.ctime_nsec())) };
        Self { device: meta.dev(), inode: meta.ino(), made: meta.created().ok(), changed }
    }
}

/// What is mounted on a path.
#[derive(PartialEq)]
enum Source {
    /// What is at this path outside, with these attributes.
    Outside { path: CString, attributes: u64 },
    /// A device that cannot be opened. An empty file would be worse: git would commit it as the new contents.
    Unreadable,
    /// A folder that is empty, but for these entries. Each folder comes before what is in it.
    EmptyFolder { entries: Vec<(CString, Entry)> },
}

/// What is made in an empty folder: a link, or a place for a later mount.
#[derive(PartialEq)]
enum Entry {
    Folder,
    File,
    Link { target: CString },
}

/// A path that gets a mount.
struct Target<'a> {
    path: &'a Path,
    layer: Layer,
    meta: Metadata,
}

impl Mounts {
    pub fn plan(confinement: &Confinement) -> io::Result<Self> {
        let layers = confinement.layers();
        let targets = targets(confinement, &layers);
        let mut mounts = Vec::new();
        let mut pinned_folders = BTreeSet::new();

        for target in &targets {
            let source = Source::for_target(target, confinement, &targets)?;
            mounts.push(Mount { target: c_path(target.path)?, file: Identity::of(&target.meta), source });

            if target.layer != Layer::Writable {
                let folders_above = target.path.ancestors().skip(1);
                pinned_folders.extend(folders_above.filter(|folder| can_be_renamed(folder, &layers)));
            }
        }

        Ok(Self {
            mounts,
            pinned_folders: pinned_folders.into_iter().rev().map(c_path).collect::<io::Result<_>>()?,
            root_is_writable: layer_at(&layers, Path::new("/")) == Layer::Writable,
        })
    }

    /// The memory that `apply` needs.
    pub fn room_for_trees(&self) -> Vec<SysResult<c_int>> {
        vec![Err(libc::ENOENT); self.mounts.len()]
    }

    /// Runs in a new mount namespace.
    pub fn apply(&self, trees: &mut [SysResult<c_int>]) -> SysResult {
        // These are cloned before any mount hides them.
        for (mount, tree) in self.mounts.iter().zip(trees.iter_mut()) {
            if let Source::Outside { path, attributes } = &mount.source {
                *tree = clone_tree(path, *attributes);
            }
        }

        // A folder with a mount on it cannot be renamed, even when that mount is covered by the clones made above.
        // Being covered, it does not turn a rename across the folder's edge into one across file systems.
        for folder in &self.pinned_folders {
            ignore_missing(bind(folder, folder, NO_ATTRIBUTES))?;
        }

        if !self.root_is_writable {
            let root = open_path(c"/")?;
            set_attributes(root, READ_ONLY, libc::AT_RECURSIVE)?;
            raw::close(root);
        }

        for (mount, tree) in self.mounts.iter().zip(trees) {
            ignore_missing(mount.apply(*tree))?;
        }
        Ok(())
    }
}

/// The paths that have a rule or a stand-in, and that exist.
fn targets<'a>(confinement: &'a Confinement, layers: &[(&'a Path, Layer)]) -> Vec<Target<'a>> {
    let mut rules = layers.to_vec();
    for stand_in in &confinement.stand_ins {
        if !rules.iter().any(|(path, _)| *path == stand_in.path) {
            rules.push((&stand_in.path, Layer::Hidden));
        }
    }

    let mut targets = Vec::new();
    for (path, layer) in rules {
        // The root needs no mount of its own.
        if path.parent().is_some()
            && let Ok(meta) = path.symlink_metadata()
        {
            targets.push(Target { path, layer, meta });
        }
    }
    targets
}

impl Mount {
    fn apply(&self, tree: SysResult<c_int>) -> SysResult {
        match &self.source {
            // A hidden file must not show because its stand-in has gone.
            Source::Outside { path, .. } if tree.is_err() && *path != self.target => hide_file(&self.target),
            Source::Outside { .. } => attach(tree?, &self.target),
            Source::Unreadable => hide_file(&self.target),
            Source::EmptyFolder { entries } => mount_empty_folder(&self.target, entries),
        }
    }
}

fn hide_file(path: &CStr) -> SysResult {
    bind(c"/dev/null", path, READ_ONLY | libc::MOUNT_ATTR_NODEV)
}

impl Source {
    fn for_target(target: &Target, confinement: &Confinement, all: &[Target]) -> io::Result<Self> {
        if let Some(stand_in) = confinement.stand_ins.iter().find(|stand_in| stand_in.path == target.path) {
            return Ok(Self::Outside { path: c_path(&stand_in.source)?, attributes: READ_ONLY });
        }
        Ok(match target.layer {
            Layer::Writable => Self::Outside { path: c_path(target.path)?, attributes: NO_ATTRIBUTES },
            Layer::ReadOnly => Self::Outside { path: c_path(target.path)?, attributes: READ_ONLY },
            Layer::Hidden if target.meta.is_dir() => {
                Self::EmptyFolder { entries: entries_in(target.path, confinement, all)? }
            }
            Layer::Hidden => match &confinement.cover {
                Some(cover) => Self::Outside { path: c_path(cover)?, attributes: READ_ONLY },
                None => Self::Unreadable,
            },
        })
    }
}

/// Each mount and link below a hidden folder needs its own path to exist, and so every folder on the way to it.
fn entries_in(folder: &Path, confinement: &Confinement, targets: &[Target]) -> io::Result<Vec<(CString, Entry)>> {
    let is_inside = |path: &Path| is_within(path, folder) && path.as_os_str() != folder.as_os_str();
    let mut wanted = Vec::new();
    for link in confinement.links.iter().filter(|link| is_inside(&link.path)) {
        wanted.push((link.path.as_path(), Entry::Link { target: c_path(&link.target)? }));
    }
    let is_behind_link = |path: &Path| confinement.links.iter().any(|link| is_within(path, &link.path));
    for path in confinement.empty_folders.iter().filter(|path| is_inside(path) && !is_behind_link(path)) {
        wanted.push((path, Entry::Folder));
    }
    for target in targets.iter().filter(|target| is_inside(target.path)) {
        wanted.push((target.path, if target.meta.is_dir() { Entry::Folder } else { Entry::File }));
    }

    let mut entries = BTreeMap::new();
    for (path, entry) in wanted {
        for above in path.ancestors().skip(1).take_while(|above| is_inside(above)) {
            entries.insert(c_path(above)?, Entry::Folder);
        }
        entries.entry(c_path(path)?).or_insert(entry);
    }
    Ok(entries.into_iter().collect())
}

fn can_be_renamed(folder: &Path, layers: &[(&Path, Layer)]) -> bool {
    folder.parent().is_some_and(|parent| layer_at(layers, parent) == Layer::Writable)
}

/// What has been removed, or lies where this user cannot go, needs no rule.
fn ignore_missing(result: SysResult) -> SysResult {
    match result {
        Err(libc::ENOENT | libc::ENOTDIR | libc::EACCES) => Ok(()),
        other => other,
    }
}

/// A descriptor that only names the path. It refuses links on the way, since an earlier command may have planted one.
fn open_path(path: &CStr) -> SysResult<c_int> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let opened = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).map_err(Errno::raw_os_error)?;
    Ok(opened.into_raw_fd())
}

fn set_attributes(tree: c_int, attributes: u64, flags: c_int) -> SysResult {
    let change = libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&change);
    let flags = flags | libc::AT_EMPTY_PATH;
    // SAFETY: the pointers are to a literal and to `change`, whose size is given.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, tree, c"".as_ptr(), flags, &change, size) })?;
    Ok(())
}

/// Makes `source` appear at `target`, with these attributes.
fn bind(source: &CStr, target: &CStr, attributes: u64) -> SysResult {
    let tree = clone_tree(source, attributes)?;
    attach(tree, target)
}

/// A copy of the mounts at and below `path`, which is not attached anywhere yet.
pub(super) fn clone_tree(path: &CStr, attributes: u64) -> SysResult<c_int> {
    let flags = libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | (libc::AT_EMPTY_PATH | libc::AT_RECURSIVE) as c_uint;
    let source = open_path(path)?;
    // SAFETY: the only pointer is to a literal.
    let cloned = checked(unsafe { libc::syscall(libc::SYS_open_tree, source, c"".as_ptr(), flags) });
    raw::close(source);

    let tree = cloned?;
    if attributes != NO_ATTRIBUTES {
        set_attributes(tree, attributes, libc::AT_RECURSIVE)?;
    }
    Ok(tree)
}

/// Mounts a tree from `clone_tree` on `path`.
fn attach(tree: c_int, path: &CStr) -> SysResult {
    let flags: c_uint = libc::MOVE_MOUNT_F_EMPTY_PATH | libc::MOVE_MOUNT_T_EMPTY_PATH;
    let target = open_path(path)?;
    // SAFETY: the only pointers are to literals.
    let moved =
        checked(unsafe { libc::syscall(libc::SYS_move_mount, tree, c"".as_ptr(), target, c"".as_ptr(), flags) });
    raw::close(target);
    raw::close(tree);
    moved.map(drop)
}

fn mount_empty_folder(path: &CStr, entries: &[(CString, Entry)]) -> SysResult {
    // `mount` would follow a link, so make sure first that there is none.
    raw::close(open_path(path)?);

    let options = c"mode=0555,size=1m";
    // SAFETY: every pointer is to a string that outlives the call.
    checked(unsafe { libc::mount(c"tmpfs".as_ptr(), path.as_ptr(), c"tmpfs".as_ptr(), 0, options.as_ptr().cast()) })?;
    for (path, entry) in entries {
        // SAFETY: every pointer is to a string that outlives the call.
        checked(unsafe {
            match entry {
                Entry::Folder => libc::mkdir(path.as_ptr(), FOLDER_MODE),
                Entry::File => libc::mknod(path.as_ptr(), libc::S_IFREG, 0),
                Entry::Link { target } => libc::symlink(target.as_ptr(), path.as_ptr()),
            }
        })?;
    }

    let mounted = open_path(path)?;
    let sealed = set_attributes(mounted, READ_ONLY, 0);
    raw::close(mounted);
    sealed
}
