//! One command's view of the files: all read-only, with writable, read-only and hidden parts mounted on top.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_int};
use std::io;
use std::os::fd::IntoRawFd;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use super::raw::{self, Raw, c_path, checked};
use crate::confinement::layer_at;
use crate::{Confinement, Layer};

const MOVE_EMPTY_PATHS: libc::c_uint = libc::MOVE_MOUNT_F_EMPTY_PATH | libc::MOVE_MOUNT_T_EMPTY_PATH;

enum Cover {
    /// The path itself, cloned with these attributes before anything is changed.
    Itself(u64),
    /// A device that cannot be opened. An empty file would be worse: git would commit it as the new contents.
    Unreadable,
    /// A device that reads as empty.
    Blank,
    /// An empty folder, but for these folders that later mounts go on.
    Empty(Vec<CString>),
}

struct Mount {
    path: CString,
    cover: Cover,
    tree: Raw<c_int>,
}

pub(super) struct Mounts {
    mounts: Vec<Mount>,
    /// Folders that must not be renamed, since that would take what is in them from under its rule. Deepest first.
    pins: Vec<CString>,
    root_is_writable: bool,
}

impl Mounts {
    pub fn plan(confinement: &Confinement) -> io::Result<Self> {
        let layers = confinement.layers();
        let (mut mounts, mut pins) = (Vec::new(), BTreeSet::new());
        for &(path, layer) in layers.iter().filter(|(path, _)| path.parent().is_some()) {
            let cover = match layer {
                Layer::Writable => Cover::Itself(0),
                Layer::ReadOnly => Cover::Itself(libc::MOUNT_ATTR_RDONLY),
                Layer::Hidden if confinement.blank.iter().any(|blank| blank == path) => Cover::Blank,
                Layer::Hidden if !path.symlink_metadata().is_ok_and(|meta| meta.is_dir()) => Cover::Unreadable,
                Layer::Hidden => {
                    let inner = layers.iter().flat_map(|(inner, _)| {
                        inner.ancestors().take_while(|step| *step != path && step.starts_with(path))
                    });
                    Cover::Empty(inner.collect::<BTreeSet<_>>().into_iter().map(c_path).collect::<io::Result<_>>()?)
                }
            };
            if layer != Layer::Writable {
                let is_movable =
                    |folder: &&Path| folder.parent().is_some_and(|parent| layer_at(&layers, parent) == Layer::Writable);
                pins.extend(path.ancestors().skip(1).filter(is_movable));
            }
            mounts.push(Mount { path: c_path(path)?, cover, tree: Err(0) });
        }
        let pins = pins.into_iter().rev().map(c_path).collect::<io::Result<_>>()?;
        Ok(Self { mounts, pins, root_is_writable: layer_at(&layers, Path::new("/")) == Layer::Writable })
    }

    /// Runs in the supervisor, in a mount namespace of its own.
    pub fn apply(&mut self) -> Raw {
        for mount in &mut self.mounts {
            if let Cover::Itself(attributes) = mount.cover {
                mount.tree = clone_tree(&mount.path, attributes);
            }
        }
        // A folder with a mount on it cannot be renamed, even when that mount is covered by the clones made above.
        // Being covered, it does not turn a rename across the folder's edge into one across file systems.
        for pin in &self.pins {
            unless_gone(clone_tree(pin, 0).and_then(|tree| attach(tree, pin)))?;
        }
        if !self.root_is_writable {
            let root = locate(c"/")?;
            set_attributes(root, libc::MOUNT_ATTR_RDONLY, libc::AT_RECURSIVE)?;
            raw::close(root);
        }
        for Mount { path, cover, tree } in &self.mounts {
            unless_gone(match cover {
                Cover::Itself(_) => tree.and_then(|tree| attach(tree, path)),
                Cover::Unreadable => clone_tree(c"/dev/null", libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV)
                    .and_then(|tree| attach(tree, path)),
                Cover::Blank => clone_tree(c"/dev/null", libc::MOUNT_ATTR_RDONLY).and_then(|tree| attach(tree, path)),
                Cover::Empty(inner) => cover_with_empty(path, inner),
            })?;
        }
        Ok(())
    }
}

/// What has been removed, or lies where this user cannot go, needs no rule.
fn unless_gone(result: Raw) -> Raw {
    if matches!(result, Err(libc::ENOENT | libc::ENOTDIR | libc::EACCES)) { Ok(()) } else { result }
}

/// Refuses links on the way, since an earlier command may have planted one.
fn locate(path: &CStr) -> Raw<c_int> {
    let opened =
        openat2(CWD, path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    opened.map(IntoRawFd::into_raw_fd).map_err(rustix::io::Errno::raw_os_error)
}

fn set_attributes(tree: c_int, attr_set: u64, flags: c_int) -> Raw {
    let attributes = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = flags | libc::AT_EMPTY_PATH;
    // SAFETY: the pointers are to a literal and to `attributes`, whose size is given.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, tree, c"".as_ptr(), flags, &attributes, size_of_val(&attributes))
    })
    .map(drop)
}

pub(super) fn clone_tree(path: &CStr, attributes: u64) -> Raw<c_int> {
    let flags =
        libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | (libc::AT_EMPTY_PATH | libc::AT_RECURSIVE) as libc::c_uint;
    let source = locate(path)?;
    // SAFETY: the only pointer is to a literal.
    let tree = checked(unsafe { libc::syscall(libc::SYS_open_tree, source, c"".as_ptr(), flags) });
    raw::close(source);
    if attributes != 0 {
        set_attributes(tree?, attributes, libc::AT_RECURSIVE)?;
    }
    tree
}

fn attach(tree: c_int, path: &CStr) -> Raw {
    let target = locate(path)?;
    // SAFETY: the only pointers are to literals.
    let moved = checked(unsafe {
        libc::syscall(libc::SYS_move_mount, tree, c"".as_ptr(), target, c"".as_ptr(), MOVE_EMPTY_PATHS)
    });
    raw::close(target);
    raw::close(tree);
    moved.map(drop)
}

fn cover_with_empty(path: &CStr, inner: &[CString]) -> Raw {
    raw::close(locate(path)?);
    // SAFETY: every pointer is to a string that outlives the call.
    unsafe {
        checked(libc::mount(
            c"tmpfs".as_ptr(),
            path.as_ptr(),
            c"tmpfs".as_ptr(),
            0,
            c"mode=0111,size=4k".as_ptr().cast(),
        ))?;
        for folder in inner {
            checked(libc::mkdir(folder.as_ptr(), 0o111))?;
        }
    }
    let mounted = locate(path)?;
    let sealed = set_attributes(mounted, libc::MOUNT_ATTR_RDONLY, 0);
    raw::close(mounted);
    sealed
}
