//! Files that `read` gives as something other than their lines: pictures, documents and notebooks.

use std::fs::File;

use toolrack_api::fs::text::Document;
use toolrack_api::fs::{Files, picture, read_at};
use toolrack_api::util::sha256;
use toolrack_api::{Place, Result};
use toolrack_documents::notebook::may_be_notebook;
use toolrack_documents::{self as documents, Parts};

use super::output::Picture;
use crate::editing::notebook::notebook_in;

/// A file's type is told from this many bytes at its start.
const HEAD_BYTES: usize = 1024;
const MAX_BYTES: usize = 256 << 20;
const MAX_HASHED_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub(super) enum FileType {
    Text,
    Document(documents::Kind),
    /// With the usual extension of its format.
    Picture(&'static str),
    /// Only parsing all of it can tell it from other JSON.
    PossibleNotebook,
}

pub(super) enum Converted {
    Picture(Picture),
    Document {
        text: String,
        sha256: Option<String>,
    },
    Notebook {
        text: String,
        /// The number of each line in the whole notebook, which is what `edit` goes by.
        line_numbers: Vec<u64>,
        sha256: Option<String>,
    },
}

impl FileType {
    /// By its first bytes. Only a notebook is also known by its name.
    pub fn detect(file: &File, place: &Place) -> Self {
        let mut buffer = [0; HEAD_BYTES];
        let Ok(length) = read_at(file, &mut buffer, 0) else { return Self::Text };
        let head = &buffer[..length];

        if let Some(kind) = documents::Kind::of(head) {
            Self::Document(kind)
        } else if let Some(format) = picture::extension(head) {
            Self::Picture(format)
        } else if may_be_notebook(place.path(), head) {
            Self::PossibleNotebook
        } else {
            Self::Text
        }
    }

    /// `None` if the file is to be read as text.
    pub fn convert(self, place: &Place, parts: &Parts, files: &Files) -> Result<Option<Converted>> {
        match self {
            Self::Text => Ok(None),
            Self::PossibleNotebook => convert_notebook(place, parts, files),
            Self::Document(kind) => {
                let bytes = files.read(place, MAX_BYTES)?;
                let text = documents::text(kind, &bytes, parts).map_err(|error| error.within(place))?;
                Ok(Some(Converted::Document { text, sha256: hash_unless_large(&bytes) }))
            }
            Self::Picture(format) => {
                let bytes = files.read(place, MAX_BYTES)?;
                let fitted = picture::fit(&bytes).map_err(|error| error.within(place))?;
                let picture = Picture::new(place, format, &fitted, hash_unless_large(&bytes));
                Ok(Some(Converted::Picture(picture)))
            }
        }
    }
}

/// Other JSON, and a notebook that is damaged or too large, are text.
fn convert_notebook(place: &Place, parts: &Parts, files: &Files) -> Result<Option<Converted>> {
    let Ok(bytes) = files.read(place, MAX_BYTES) else { return Ok(None) };
    let Ok(document) = Document::parse(&bytes, None) else { return Ok(None) };
    let Some(notebook) = notebook_in(place.path(), &document) else { return Ok(None) };

    let (text, line_numbers) = notebook.view().only(parts).map_err(|error| error.within(place))?;
    Ok(Some(Converted::Notebook { text, line_numbers, sha256: hash_unless_large(&bytes) }))
}

fn hash_unless_large(bytes: &[u8]) -> Option<String> {
    (bytes.len() <= MAX_HASHED_BYTES).then(|| sha256(bytes))
}
