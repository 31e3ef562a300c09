//! Files: where the roots are, how text is encoded, and how files change safely.
//!
//! A [`Scope`] turns a path as a model wrote it into a [`Place`], which is the real path behind any links. A [`Files`]
//! handle opens, walks and changes places, and refuses any that its call was not granted. Only the engine makes a
//! handle, from a [`Grant`]. Every change goes through the [`journal`], which makes it all-or-nothing and undoable.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod files;
mod folders;
pub mod journal;
mod output_file;
mod paths;
#[cfg(feature = "pictures")]
pub mod picture;
pub mod stored;
pub mod sys;
pub mod text;
mod walk;

pub use files::{Files, Grant, PathFilter};
pub use folders::Folders;
pub use output_file::OutputFile;
pub use paths::{
    Access, ClientFiles, Folder, PathRules, Pattern, PatternList, Place, Roots, Scope, client_paths_in,
    holds_credential, is_anchored,
};
pub use sys::{
    Kind, canonical, create_private_dir, folder_lock, identity, is_local, is_root, lock_folder, name_of,
    private_options, read_at, slashed,
};
pub use walk::{Ending, Found, Walk, below};
