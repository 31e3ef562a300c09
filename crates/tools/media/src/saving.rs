//! Where a made file goes.

use serde_json::Value;
use toolrack_api::fs::OutputFile;
use toolrack_api::{Context, Error, Place, Plan, Rendered, Result, bail};

/// `output_path`, or else a new file in the cache.
#[derive(Clone)]
pub(crate) struct Destination(Option<Place>);

impl Destination {
    pub fn new(output_path: Option<&str>, cx: &Context) -> Result<Self> {
        match output_path.filter(|path| !path.is_empty()) {
            Some(path) if path.ends_with('/') => bail!(InvalidArguments, "output_path names a folder; add a file name"),
            path => path.map(|path| cx.resolve(path)).transpose().map(Self),
        }
    }

    pub fn added_to<T>(&self, plan: Plan<T>, cx: &Context) -> Plan<T> {
        self.0.iter().fold(plan, |plan, place| plan.saves(place.clone(), cx))
    }

    /// Saves the file, and gives the result: `data` with its path, and a line that ends in `about`.
    pub async fn save(
        &self,
        bytes: Vec<u8>,
        extension: &str,
        about: &str,
        mut data: Value,
        cx: &Context,
    ) -> Result<Rendered> {
        let (place, extension) = (self.0.clone(), extension.to_owned());
        let save = move |files: &toolrack_api::fs::Files| match place {
            Some(place) => {
                files.change(|changes| changes.write(place.path(), bytes.clone())).map(|_| place.to_string())
            }
            None if bytes.len() > 64 << 20 => bail!(TooLarge, "the file is over 64 MiB"),
            None => OutputFile::save(files.scope().roots(), &extension, &bytes)
                .map(|file| file.describe())
                .map_err(|cause| Error::io("the new file", &cause)),
        };
        let path = cx.with_files(save).await?;
        let text = format!("Saved {path} ({about})");
        data["path"] = path.into();
        Ok(Rendered { data, text })
    }
}
