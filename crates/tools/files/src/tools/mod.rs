//! The tools, each in a file or folder of its name. `common`, `spellings` and `transfer` hold what several of them share.

mod apply_patch;
mod atomic_ops;
mod changes;
mod common;
mod edit;
mod file_ops;
mod glob;
mod grep;
mod list_files;
mod read;
mod spellings;
mod transfer;
mod undo;
mod write;

use toolrack_api::{Group, Registry};

/// The group `files`: reading, searching, editing, patching, moving, and the history with its undo.
pub struct FilesGroup;

impl Group for FilesGroup {
    fn name(&self) -> &str {
        "files"
    }

    fn register(&self, registry: &mut Registry) {
        registry
            .tool(read::Read)
            .tool(write::Write)
            .tool(edit::Edit)
            .tool(apply_patch::ApplyPatch)
            .tool(glob::Glob)
            .tool(grep::Grep)
            .tool(list_files::ListFiles)
            .tool(file_ops::FileOps)
            .tool(atomic_ops::AtomicOps)
            .tool(undo::Undo)
            .tool(changes::ChangesTool)
            .middleware(crate::syntax_check::SyntaxCheck)
            .section::<toolrack_index::Settings>("search");
    }
}
