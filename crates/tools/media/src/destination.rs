//! Where a new file goes.

use toolrack_api::fs::{Files, OutputFile};
use toolrack_api::{Context, Error, Place, Plan, Result, bail};

const MAX_CACHED_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(crate) enum Destination {
    /// The call's `output_path`.
    Path(Place),
    /// A new file in the cache.
    Cache,
}

impl Destination {
    pub fn new(output_path: Option<&str>, cx: &Context) -> Result<Self> {
        match output_path {
            None | Some("") => Ok(Self::Cache),
            Some(path) if path.ends_with('/') => bail!(InvalidArguments, "output_path names a folder; add a file name"),
            Some(path) => Ok(Self::Path(cx.resolve(path)?)),
        }
    }

    pub fn add_to<T>(&self, plan: Plan<T>, cx: &Context) -> Plan<T> {
        match self {
            Self::Path(place) => plan.saves(place.clone(), cx),
            Self::Cache => plan,
        }
    }

    /// Saves the file, and gives its path. `extension` is for a file in the cache.
    pub async fn save(&self, bytes: Vec<u8>, extension: &'static str, cx: &Context) -> Result<String> {
        let destination = self.clone();
        cx.with_files(move |files| destination.write(files, &bytes, extension)).await
    }

    fn write(&self, files: &Files, bytes: &[u8], extension: &str) -> Result<String> {
        match self {
            Self::Path(place) => {
                files.change(|changes| changes.write(place.path(), bytes.to_vec()))?;
                Ok(place.to_string())
            }
            Self::Cache => {
                if bytes.len() > MAX_CACHED_BYTES {
                    bail!(TooLarge, "the file is over 64 MiB");
                }
                let file = OutputFile::save(files.scope().roots(), extension, bytes)
                    .map_err(|cause| Error::io("the new file", &cause))?;
                Ok(file.describe())
            }
        }
    }
}
