//! The tools, each in a file or folder of its name. `common` and `transfer` hold what several of them share.

mod apply_patch;
mod atomic_ops;
mod common;
mod edit;
mod file_ops;
mod glob;
mod grep;
mod list_files;
mod read;
mod transfer;
mod undo;
mod write;

use toolrack_api::Registry;

/// Adds the file tools, as the group `files`.
pub fn register(registry: &mut Registry) {
    const GROUP: &str = "files";
    registry
        .add(GROUP, read::Read)
        .add(GROUP, write::Write)
        .add(GROUP, edit::Edit)
        .add(GROUP, apply_patch::ApplyPatch)
        .add(GROUP, glob::Glob)
        .add(GROUP, grep::Grep)
        .add(GROUP, list_files::ListFiles)
        .add(GROUP, file_ops::FileOps)
        .add(GROUP, atomic_ops::AtomicOps)
        .add(GROUP, undo::Undo)
        .section::<toolrack_index::Settings>("search");
}
