//! One command's view of the files: all read-only, with writable, read-only and hidden parts mounted on top.
//!
//! [`Mounts::plan`] runs in toolrack. [`Mounts::apply`] runs in the supervisor, and must not allocate, lock or panic.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_int, c_uint};
use std::io;
use std::os::fd::IntoRawFd;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use super::raw::{self, SysResult, c_path, checked};
use crate::{Confinement, Layer, layer_at};

const NO_ATTRIBUTES: u64 = 0;
const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY;
/// A folder with this mode can be passed through, but not listed.
const SEARCH_ONLY: libc::mode_t = 0o111;

pub(super) struct Mounts {
    /// Each folder comes before what is in it.
    mounts: Vec<Mount>,
    /// Folders that must not be renamed, since that would take what is in them from under its rule. Deepest first.
    pinned_folders: Vec<CString>,
    root_is_writable: bool,
}

struct Mount {
    target: CString,
    source: Source,
}

/// What is mounted on a path.
enum Source {
    /// The path itself, with these attributes.
    Itself {
        attributes: u64,
        /// `apply` puts its clone of the path here, before it changes anything.
        tree: SysResult<c_int>,
    },
    /// A device that cannot be opened. An empty file would be worse: git would commit it as the new contents.
    Unreadable,
    /// A device that reads as empty.
    Blank,
    /// A folder that is empty, but for the places that later mounts go on.
    EmptyFolder { mount_points: Vec<CString> },
}

impl Mounts {
    pub fn plan(confinement: &Confinement) -> io::Result<Self> {
        let layers = confinement.layers();
        let mut mounts = Vec::new();
        let mut pinned_folders = BTreeSet::new();

        for &(path, layer) in &layers {
            // The root needs no mount of its own.
            if path.parent().is_none() {
                continue;
            }
            let source = match layer {
                Layer::Writable => Source::itself(NO_ATTRIBUTES),
                Layer::ReadOnly => Source::itself(READ_ONLY),
                Layer::Hidden => Source::hiding(path, confinement, &layers)?,
            };
            mounts.push(Mount { target: c_path(path)?, source });

            if layer != Layer::Writable {
                let folders_above = path.ancestors().skip(1);
                pinned_folders.extend(folders_above.filter(|folder| can_be_renamed(folder, &layers)));
            }
        }

        Ok(Self {
            mounts,
            pinned_folders: pinned_folders.into_iter().rev().map(c_path).collect::<io::Result<_>>()?,
            root_is_writable: layer_at(&layers, Path::new("/")) == Layer::Writable,
        })
    }

    /// Runs in the supervisor, in a mount namespace of its own.
    pub fn apply(&mut self) -> SysResult {
        for mount in &mut self.mounts {
            if let Source::Itself { attributes, tree } = &mut mount.source {
                *tree = clone_tree(&mount.target, *attributes);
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

        for mount in &self.mounts {
            ignore_missing(mount.apply())?;
        }
        Ok(())
    }
}

impl Mount {
    fn apply(&self) -> SysResult {
        match &self.source {
            Source::Itself { tree, .. } => attach((*tree)?, &self.target),
            Source::Unreadable => bind(c"/dev/null", &self.target, READ_ONLY | libc::MOUNT_ATTR_NODEV),
            Source::Blank => bind(c"/dev/null", &self.target, READ_ONLY),
            Source::EmptyFolder { mount_points } => mount_empty_folder(&self.target, mount_points),
        }
    }
}

impl Source {
    fn itself(attributes: u64) -> Self {
        let not_cloned_yet = Err(0);
        Self::Itself { attributes, tree: not_cloned_yet }
    }

    fn hiding(path: &Path, confinement: &Confinement, layers: &[(&Path, Layer)]) -> io::Result<Self> {
        if confinement.blank.iter().any(|blank| blank == path) {
            return Ok(Self::Blank);
        }
        let is_folder = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        if !is_folder {
            return Ok(Self::Unreadable);
        }

        // Each rule below `path` needs its own path to exist, and so every folder on the way to it.
        let mut mount_points = BTreeSet::new();
        for (inner, _) in layers {
            mount_points.extend(inner.ancestors().take_while(|folder| *folder != path && folder.starts_with(path)));
        }
        let mount_points = mount_points.into_iter().map(c_path).collect::<io::Result<_>>()?;
        Ok(Self::EmptyFolder { mount_points })
    }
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

fn mount_empty_folder(path: &CStr, mount_points: &[CString]) -> SysResult {
    // `mount` would follow a link, so make sure first that there is none.
    raw::close(open_path(path)?);

    let options = c"mode=0111,size=4k";
    // SAFETY: every pointer is to a string that outlives the call.
    checked(unsafe { libc::mount(c"tmpfs".as_ptr(), path.as_ptr(), c"tmpfs".as_ptr(), 0, options.as_ptr().cast()) })?;
    for folder in mount_points {
        // SAFETY: the pointer is to a string that outlives the call.
        checked(unsafe { libc::mkdir(folder.as_ptr(), SEARCH_ONLY) })?;
    }

    let mounted = open_path(path)?;
    let sealed = set_attributes(mounted, READ_ONLY, 0);
    raw::close(mounted);
    sealed
}
