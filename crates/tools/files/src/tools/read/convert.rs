//! Files that `read` gives as something else than their lines: pictures and documents.

use std::fs::File;

use serde_json::json;
use toolrack_api::fs::text::Document;
use toolrack_api::fs::{Files, picture};
use toolrack_api::util::sha256;
use toolrack_api::{Illustrated, Image, Place, Rendered, Result};
use toolrack_documents::notebook::may_be_notebook;
use toolrack_documents::{self as documents, Kind, Parts};

use crate::editing::notebook::notebook_in;

const MAX_BYTES: usize = 256 << 20;
const MAX_HASHED_BYTES: usize = 16 << 20;

pub(crate) enum Content {
    Picture(Illustrated),
    Document {
        text: String,
        sha256: Option<String>,
    },
    /// `numbers` has the number of each line in the whole notebook, which is what `edit` goes by.
    Notebook {
        text: String,
        numbers: Vec<u64>,
        sha256: Option<String>,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Found {
    format: Option<&'static str>,
    kind: Option<Kind>,
}

/// By its first bytes. Only a notebook is also known by its name.
pub(crate) fn recognise(file: &File, place: &Place) -> Option<Found> {
    let mut head = [0; 1024];
    let length = toolrack_api::fs::read_at(file, &mut head, 0).ok()?;
    let (format, kind) = (picture::extension(&head[..length]), Kind::of(&head[..length]));
    let is_known = format.is_some() || kind.is_some() || may_be_notebook(place.path(), &head[..length]);
    is_known.then_some(Found { format, kind })
}

/// `None` if it is text after all.
pub(crate) fn convert(
    Found { format, kind }: Found,
    place: &Place,
    parts: &Parts,
    files: &Files,
) -> Result<Option<Content>> {
    let is_json = format.is_none() && kind.is_none();
    let bytes = match files.read(place, MAX_BYTES) {
        Err(_) if is_json => return Ok(None),
        read => read?,
    };
    let sha256 = (bytes.len() <= MAX_HASHED_BYTES).then(|| sha256(&bytes));
    if is_json {
        // Other JSON, and a damaged notebook, are text.
        let Ok(document) = Document::parse(&bytes, None) else { return Ok(None) };
        let Some(notebook) = notebook_in(place.path(), &document) else { return Ok(None) };
        let (text, numbers) = notebook.view().only(parts).map_err(|error| error.within(place))?;
        return Ok(Some(Content::Notebook { text, numbers, sha256 }));
    }
    if let Some(kind) = kind {
        let text = documents::text(kind, &bytes, parts).map_err(|error| error.within(place))?;
        return Ok(Some(Content::Document { text, sha256 }));
    }
    let fitted = picture::fit(&bytes).map_err(|error| error.within(place))?;
    let ((width, height), shown) = (fitted.original, fitted.size);
    let scaled =
        if shown == fitted.original { String::new() } else { format!("; shown at {} by {}", shown.0, shown.1) };
    let first = if format == Some("tiff") { "; its first page, if it has several" } else { "" };
    let text = format!("[{} picture, {width} by {height}{scaled}{first}]", format.unwrap_or_default());
    let data =
        json!({ "path": place.to_string(), "format": format, "width": width, "height": height, "sha256": sha256 });
    Ok(Some(Content::Picture(Illustrated(Rendered { data, text }, Image::of(&fitted.bytes).into_iter().collect()))))
}
