//! The handle through which the settings file is changed.

use std::sync::Arc;

pub use toml_edit;
use toml_edit::DocumentMut;

use crate::{Result, error};

type Change<'a> = &'a mut dyn FnMut(&mut DocumentMut) -> Result<()>;
type Apply = dyn Fn(Change) -> Result<()> + Send + Sync;

/// The right to change the settings file.
#[derive(Clone)]
pub struct SettingsFile(Arc<Apply>);

/// The handle that has `apply` make each change.
pub fn settings_file_of(apply: impl Fn(Change) -> Result<()> + Send + Sync + 'static) -> SettingsFile {
    SettingsFile(Arc::new(apply))
}

impl SettingsFile {
    /// Changes the file in one step, keeping its comments. Nothing is written unless the result is valid. This blocks.
    pub fn change(&self, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
        let mut change = Some(change);
        (self.0)(&mut |document| {
            let change = change.take().ok_or_else(|| error!(Failed, "the change was made already"))?;
            change(document)
        })
    }
}
