//! Files that `read` gives as something other than their lines: pictures, documents, archives and notebooks.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex};

use toolrack_api::fs::text::{Document, Format};
use toolrack_api::fs::{Files, picture, read_at};
use toolrack_api::util::{lock, sha256};
use toolrack_api::{Context, Place, Result, bail};
use toolrack_documents::notebook::{Notebook, may_be_notebook};
use toolrack_documents::{self as documents, Kind, Parts, scans, tiff};

use super::entry;
use super::output::Picture;
use crate::editing::notebook::notebook_in;

/// A file's type is told from this many bytes at its start.
const HEAD_BYTES: usize = 1024;
const MAX_BYTES: usize = 256 << 20;
const MAX_HASHED_BYTES: usize = 16 << 20;
/// How much text of recent documents is kept, so that paging through one converts it once.
const MAX_KEPT_BYTES: usize = 16 << 20;
const MAX_KEPT: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum FileType {
    Text,
    Document(Kind),
    /// With the usual extension of its format.
    Picture(&'static str),
    /// Only parsing all of it can tell it from other JSON.
    PossibleNotebook,
}

/// What a call wants of a file that is not plain text.
#[derive(Clone)]
pub(super) struct Choice {
    /// The pages, sheets or cells.
    pub parts: Parts,
    /// A file in an archive, or an attachment.
    pub entry: Option<String>,
    /// The entry's own text, in this encoding.
    pub format: Option<Format>,
    /// A page of a PDF as it looks.
    pub wants_picture: bool,
}

pub(super) enum Converted {
    Picture(Picture),
    Document {
        text: Arc<String>,
        sha256: Option<String>,
    },
    Notebook {
        text: String,
        /// The number of each line in the whole notebook, which is what `edit` goes by.
        line_numbers: Vec<u64>,
        sha256: Option<String>,
    },
}

/// The texts of a session's latest documents, by their hashes and parts. The newest is first.
#[derive(Default)]
struct Recent(Mutex<Vec<(String, Arc<String>)>>);

impl Recent {
    fn find(&self, key: &str) -> Option<Arc<String>> {
        lock(&self.0).iter().find(|(known, _)| known == key).map(|(_, text)| text.clone())
    }

    fn keep(&self, key: String, text: Arc<String>) {
        let mut texts = lock(&self.0);
        texts.insert(0, (key, text));
        while texts.len() > MAX_KEPT || texts.iter().map(|(_, text)| text.len()).sum::<usize>() > MAX_KEPT_BYTES {
            texts.pop();
        }
    }
}

impl FileType {
    /// By its first bytes. Only a notebook and a mail are also known by their names.
    pub fn detect(file: &File, place: &Place) -> Self {
        let mut buffer = [0; HEAD_BYTES];
        let Ok(length) = read_at(file, &mut buffer, 0) else { return Self::Text };
        Self::of(&buffer[..length], place.path())
    }

    pub fn of(bytes: &[u8], path: &Path) -> Self {
        let head = &bytes[..bytes.len().min(HEAD_BYTES)];
        if let Some(kind) = Kind::of(head, &path.to_string_lossy()) {
            Self::Document(kind)
        } else if let Some(format) = picture::extension(head) {
            Self::Picture(format)
        } else if may_be_notebook(path, head) {
            Self::PossibleNotebook
        } else {
            Self::Text
        }
    }

    /// `None` if the file is to be read as text.
    pub async fn convert(self, place: &Place, choice: &Choice, cx: &Context) -> Result<Option<Converted>> {
        let (own_place, own_choice) = (place.clone(), choice.clone());
        if matches!(self, Self::Text | Self::PossibleNotebook) {
            if choice.entry.is_some() {
                bail!(InvalidArguments, "{place} is no archive and no mail, so it has no entries");
            }
            return cx.with_files(move |files| convert_notebook(&own_place, &own_choice.parts, files)).await;
        }
        let content = cx.with_files(move |files| Content::read(self, &own_place, &own_choice, files)).await?;
        content.convert(place, choice, cx).await.map(Some).map_err(|error| error.within(place))
    }
}

/// A file, or the entry that was asked for in it.
struct Content {
    file_type: FileType,
    bytes: Arc<Vec<u8>>,
    hash: String,
    /// That of the file on the disk.
    shown_hash: Option<String>,
}

impl Content {
    fn read(file_type: FileType, place: &Place, choice: &Choice, files: &Files) -> Result<Self> {
        let bytes = files.read(place, MAX_BYTES)?;
        let hash = sha256(&bytes);
        let shown_hash = (bytes.len() <= MAX_HASHED_BYTES).then(|| hash.clone());
        let Some(name) = &choice.entry else { return Ok(Self { file_type, bytes: bytes.into(), hash, shown_hash }) };

        let FileType::Document(kind) = file_type else {
            bail!(InvalidArguments, "{place} is a picture, and has no entries")
        };
        let entry = entry::read(kind, &bytes, place.path(), name, files).map_err(|error| error.within(place))?;
        let file_type = if choice.format.is_some() { FileType::Text } else { FileType::of(&entry.bytes, &entry.path) };
        Ok(Self { file_type, hash: sha256(&entry.bytes), bytes: entry.bytes.into(), shown_hash })
    }

    async fn convert(self, place: &Place, choice: &Choice, cx: &Context) -> Result<Converted> {
        let (own_place, parts) = (place.clone(), choice.parts.clone());
        match self.file_type {
            FileType::Picture(format) => cx.with_files(move |_| self.into_picture(format, &own_place, &parts)).await,
            FileType::Document(Kind::Pdf) if choice.wants_picture => {
                cx.with_files(move |_| self.draw_page(&own_place, &parts)).await
            }
            _ if choice.wants_picture => bail!(InvalidArguments, "picture is only for the pages of a PDF"),
            FileType::Document(kind) => self.into_text(kind, parts, cx).await,
            FileType::Text | FileType::PossibleNotebook => {
                let format = choice.format;
                cx.with_files(move |_| self.into_own_text(format, &parts)).await
            }
        }
    }

    /// For an entry that is no document.
    fn into_own_text(self, format: Option<Format>, parts: &Parts) -> Result<Converted> {
        let document = Document::parse(&self.bytes, format)?;
        let text = match self.file_type {
            FileType::PossibleNotebook if let Ok(notebook) = Notebook::parse(document.text()) => {
                let (cells, _line_numbers) = notebook.view().only(parts)?;
                cells
            }
            _ => document.text().to_owned(),
        };
        Ok(Converted::Document { text: text.into(), sha256: self.shown_hash })
    }

    async fn into_text(self, kind: Kind, parts: Parts, cx: &Context) -> Result<Converted> {
        let (recent, key) = (cx.state::<Recent>(), format!("{} {kind:?} {parts}", self.hash));
        if let Some(text) = recent.find(&key) {
            return Ok(Converted::Document { text, sha256: self.shown_hash });
        }

        let bytes = self.bytes.clone();
        let mut text = cx.with_files(move |_| documents::text(kind, &bytes, &parts)).await?.text;
        if kind == Kind::Pdf {
            text = scans::with_their_text(&text, self.bytes, cx).await;
        }
        let text = Arc::new(text);
        recent.keep(key, text.clone());
        Ok(Converted::Document { text, sha256: self.shown_hash })
    }

    fn draw_page(self, place: &Place, parts: &Parts) -> Result<Converted> {
        let fitted = picture::fit(&documents::page_picture(&self.bytes, parts.first())?)?;
        let mut picture = Picture::new(place, "pdf", &fitted, self.shown_hash);
        picture.remark = Some(format!("page {}; pages chooses another", parts.first()));
        Ok(Converted::Picture(picture))
    }

    fn into_picture(self, format: &'static str, place: &Place, parts: &Parts) -> Result<Converted> {
        let mut bytes = Arc::unwrap_or_clone(self.bytes);
        let (page, page_count) = (parts.first(), tiff::page_count(&bytes));
        if page > page_count.max(1) {
            bail!(InvalidArguments, "its last page is {}; pages cannot go past that", page_count.max(1));
        }
        tiff::turn_to(&mut bytes, page);

        let mut picture = Picture::new(place, format, &picture::fit(&bytes)?, self.shown_hash);
        picture.remark = (page_count > 1).then(|| format!("page {page} of {page_count}; pages chooses another"));
        Ok(Converted::Picture(picture))
    }
}

/// Other JSON, and a notebook that is damaged or too large, are text.
fn convert_notebook(place: &Place, parts: &Parts, files: &Files) -> Result<Option<Converted>> {
    let Ok(bytes) = files.read(place, MAX_BYTES) else { return Ok(None) };
    let Ok(document) = Document::parse(&bytes, None) else { return Ok(None) };
    let Some(notebook) = notebook_in(place.path(), &document) else { return Ok(None) };

    let (text, line_numbers) = notebook.view().only(parts).map_err(|error| error.within(place))?;
    let sha256 = (bytes.len() <= MAX_HASHED_BYTES).then(|| sha256(&bytes));
    Ok(Some(Converted::Notebook { text, line_numbers, sha256 }))
}
