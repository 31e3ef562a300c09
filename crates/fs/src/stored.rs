//! toolrack's own JSON files, each with a `format` version.

use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use toolrack_types::{Error, Result, bail, error};

/// The contents of `file`, unless they are damaged or of a format after `newest`.
pub fn parse<T: DeserializeOwned>(file: &Path, bytes: &[u8], newest: u64) -> Result<T> {
    let damaged = |cause: serde_json::Error| {
        error!(Failed, "{} is damaged, and was left as it is: {cause}", file.display()).with_source(cause)
    };

    let stored: Value = serde_json::from_slice(bytes).map_err(damaged)?;
    if is_newer_than(&stored, newest) {
        bail!(Unsupported, "{} was written by a newer toolrack; upgrade to open it", file.display());
    }
    T::deserialize(stored).map_err(damaged)
}

/// This looks at untyped JSON, since a newer format may have any shape.
pub(crate) fn is_newer_than(stored: &Value, newest: u64) -> bool {
    let format = stored.get("format").and_then(Value::as_u64);
    format.is_some_and(|format| format > newest)
}

/// Replaces `file` in one step, once the new contents are on the disk.
pub fn save(file: &Path, contents: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(contents).map_err(|cause| Error::io(file.display(), &cause.into()))?;
    replace(file, &bytes).map_err(|cause| Error::io(file.display(), &cause))
}

/// Like `save`, for any bytes. An existing file keeps its mode. This blocks until the disk has them.
pub fn replace(file: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    let mut staged = tempfile::Builder::new().prefix(".toolrack-").suffix(".part").tempfile_in(folder)?;
    if let Ok(old) = file.metadata() {
        staged.as_file().set_permissions(old.permissions())?;
    }

    staged.write_all(bytes)?;
    staged.as_file().sync_data()?;
    staged.persist(file)?;
    Ok(())
}
