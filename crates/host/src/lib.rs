//! What toolrack knows about the machine: where its roots are, how text is encoded, how files change safely,
//! how programs are run, and what may be reached on the network.
//!
//! A [`Scope`] turns a path as a model wrote it into a [`Place`]: the real path and its [`Standing`]. A [`Files`]
//! handle opens, walks and changes places, and refuses any that its call was not granted. Every change goes through
//! one journal, which makes it all-or-nothing and undoable.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod cancel;
mod error;
mod files;
mod folders;
pub mod journal;
pub mod net;
mod output_file;
mod paths;
#[cfg(feature = "pictures")]
pub mod picture;
pub mod process;
mod secrets;
pub mod stored;
mod sys;
pub mod text;
pub mod variables;
mod walk;

pub use cancel::Cancel;
pub use error::{Error, ErrorCode, Result};
pub use files::{Files, Grant, PathFilter};
pub use folders::Folders;
pub use output_file::OutputFile;
pub use paths::{Access, ClientFiles, Folder, PathRules, Place, Roots, Scope, Standing, is_anchored};
#[cfg(target_os = "linux")]
pub use process::watch::is_local;
pub use secrets::Secrets;
pub use sys::{
    Kind, canonical, create_private_dir, folder_lock, identity, lock_folder, name_of, private_options, read_at, slashed,
};
pub use toolrack_sandbox::{Parser, init_parsers, isolated, limited, release_free_memory};
pub use walk::{Ending, Found, Walk, below};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex whose data stays valid when a holder panics, so that one failed call does not fail all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tells the person on stderr. Unlike `eprintln!`, it does not panic if nobody reads it.
pub fn warn(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "toolrack: {message}");
}

/// Whether toolrack runs as the superuser.
pub fn is_root() -> bool {
    matches!(sys::user(), Some((0, _)))
}

/// Lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// `prefix` and nine letters and digits that are not easily taken for one another. It is an id, not a secret.
pub fn random_name(prefix: char) -> String {
    use std::hash::{BuildHasher, RandomState};
    const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let bits = RandomState::new().hash_one(std::process::id());
    [prefix].into_iter().chain((0..9).map(|place| DIGITS[(bits >> (5 * place)) as usize % 32] as char)).collect()
}

/// Standard base64, with padding.
pub fn base64(bytes: &[u8]) -> String {
    ::base64::Engine::encode(&::base64::prelude::BASE64_STANDARD, bytes)
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    hex(&sha2::Sha256::digest(bytes))
}
