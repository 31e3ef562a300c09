//! Files: where the roots are, how text is encoded, and how files change safely.
//!
//! # The model
//!
//! - [`Roots`] are the folders that tools may work in, and [`Folders`] are toolrack's own. Both are fixed at start.
//! - A [`Scope`] joins the roots with the current path settings. It turns a path as a model wrote it into a [`Place`],
//!   which is the real path behind any links, and says whether that is inside the roots, outside them, or barred.
//! - A [`Files`] handle opens, walks and changes places, and refuses any that its call was not granted. Only the
//!   engine makes a handle, from a [`Grant`]. A walk gives [`Found`] entries, which can be opened with no more checks.
//! - Every change goes through the [`journal`], which makes it all-or-nothing and undoable. What a command changes
//!   gets there through a [`recording`].
//! - [`text`] decodes a file and maps changes of its text back onto its bytes, so that all other bytes stay.
//! - Below all of these, [`sys`] makes the system calls. It follows no link, so a path that was judged cannot be made
//!   to lead elsewhere before it is used.
//!
//! Start with [`Scope::resolve`], then [`Files::open`] and [`Files::change`].
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod files;
mod folders;
pub mod git;
#[cfg(target_os = "linux")]
pub mod inotify;
pub mod journal;
mod listings;
mod not_found;
mod output_file;
mod paths;
#[cfg(feature = "pictures")]
pub mod picture;
pub mod recording;
pub mod stored;
pub mod sys;
pub mod text;
mod walk;

pub use files::{Files, Grant, PathFilter, PlannedChanges, TEMPORARY_EXTENSION, may_change};
pub use folders::Folders;
pub use journal::author::{Author, SessionMark};
pub use journal::commit::stop_changes;
pub use listings::Listings;
pub use output_file::OutputFile;
pub use paths::{
    Access, Anchor, ClientFiles, Denial, Folder, PathRules, Pattern, PatternList, Place, Protection, Roots, Scope,
    client_paths_in, finish_writing_env_file, forget_env_files_in, holds_credential, is_anchored,
    is_in_dependency_folder, secrets_in_env_file, start_writing_env_file,
};
pub use sys::{
    Kind, canonical, create_private_dir, folder_lock, identity, is_local, is_root, lock_folder, name_of,
    private_options, read_at, slashed,
};
pub use walk::{Ending, Found, Walk, below, found_unchecked};
