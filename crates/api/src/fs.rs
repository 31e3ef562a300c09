//! Files: the [`Files`] handle, and what it takes and gives.
//!
//! The functions here that take a bare path, such as those of [`stored`], are for a group's own files in toolrack's state
//! and cache folders. The gate does not see them, so never give them a path that a model chose.

#[cfg(feature = "pictures")]
pub use toolrack_fs::picture;
pub use toolrack_fs::{
    Access, Ending, Files, Folders, Found, Kind, OutputFile, Roots, Scope, TEMPORARY_EXTENSION, Walk, below, canonical,
    create_private_dir, folder_lock, identity, is_anchored, is_root, journal, lock_folder, name_of, private_options,
    read_at, slashed, stored, text,
};
