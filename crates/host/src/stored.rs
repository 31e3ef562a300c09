//! toolrack's own JSON files, each with a `format` version.

use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result, bail, error};

/// The contents of `file`, unless they are damaged or of a format after `newest`.
pub fn parse<T: DeserializeOwned>(file: &Path, bytes: &[u8], newest: u64) -> Result<T> {
    let damaged = |cause| error!(Failed, "{} is damaged, and was left as it is: {cause}", file.display());
    let stored: Value = serde_json::from_slice(bytes).map_err(damaged)?;
    if stored["format"].as_u64() > Some(newest) {
        bail!(Unsupported, "{} was written by a newer toolrack; upgrade to open it", file.display());
    }
    T::deserialize(stored).map_err(damaged)
}

/// Replaces `file` in one step, once the new contents are on the disk.
pub fn save(file: &Path, contents: &impl Serialize) -> Result<()> {
    let staged = file.with_extension("part");
    let write = || {
        let mut new = std::fs::File::create(&staged)?;
        new.write_all(&serde_json::to_vec(contents)?).and_then(|()| new.sync_data())?;
        std::fs::rename(&staged, file)
    };
    write().map_err(|cause| {
        let _ = std::fs::remove_file(&staged);
        Error::io(file.display(), &cause)
    })
}
