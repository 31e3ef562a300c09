//! From a fetched body to text, whether it is a page, a document or anything else.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::fs::picture;
use toolrack_api::{Image, Result, bail};
use toolrack_documents::notebook::{Notebook, may_be_notebook};
use toolrack_documents::{Kind, Parts, scans, tiff};
use toolrack_extract::{self as extract, Part};
use url::Url;

/// A document is known by this many bytes at its start.
const HEAD_BYTES: usize = 1024;

/// How a page starts. It is recognised by these if the server gives no useful type.
const HTML_OPENINGS: [&str; 4] = ["<!doctype html", "<html", "<head", "<body"];

// A page with scripts, more source than the first and less text than the second, is probably drawn by those scripts.
const SMALL_SOURCE_BYTES: usize = 1000;
const LITTLE_TEXT_BYTES: usize = 200;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Markdown,
    Text,
    Html,
}

/// A body as text.
pub(crate) struct BodyText {
    pub title: Option<String>,
    pub text: String,
    /// For the file that holds it if it is long.
    pub extension: &'static str,
    /// Advice for the model, if some of the content may be missing.
    pub note: Option<&'static str>,
    pub picture: Option<Image>,
    /// Whether it is a PDF with pages that need OCR.
    pub has_scans: bool,
    /// If `read` can give more of the body: the extension to save it with.
    pub save_as: Option<&'static str>,
}

impl BodyText {
    fn plain(text: String, extension: &'static str) -> Self {
        Self { title: None, text, extension, note: None, picture: None, has_scans: false, save_as: None }
    }
}

/// `format` and `part` apply only to HTML. Parsing can take seconds, so call this where it may block.
pub(crate) fn to_text(bytes: &[u8], content_type: &str, url: &Url, format: Format, part: Part) -> Result<BodyText> {
    let content_type = content_type.to_ascii_lowercase();
    if let Some(kind) = document_kind(bytes, &content_type, url) {
        return document_to_text(kind, bytes);
    }

    if let Some(format) = picture::extension(bytes) {
        return describe_picture(bytes, format);
    }

    let Some(text) = extract::decode(bytes, &content_type) else {
        let size = bytes.len();
        bail!(Unsupported, "the body is {size} bytes of binary data ({content_type:.80}); download_path saves it");
    };
    if !is_html(&text, &content_type) {
        return Ok(BodyText::plain(notebook_cells(&text, url).unwrap_or(text), "txt"));
    }

    match format {
        Format::Html => Ok(BodyText::plain(text, "html")),
        Format::Markdown => page_to_text(&text, url, extract::Format::Markdown, part),
        Format::Text => page_to_text(&text, url, extract::Format::Text, part),
    }
}

fn document_kind(bytes: &[u8], content_type: &str, url: &Url) -> Option<Kind> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    if content_type.contains("pdf") && head.windows(5).any(|window| window == b"%PDF-") {
        return Some(Kind::Pdf);
    }
    if content_type.starts_with("message/rfc822") {
        return Some(Kind::Mail);
    }
    // A page about a file may have that file's name.
    Kind::of(head, if content_type.contains("html") { "" } else { url.path() })
}

/// Where a page sends its reader on to at once, with `<meta http-equiv="refresh">`.
pub(crate) fn forwarding_address(bytes: &[u8], content_type: &str, url: &Url) -> Option<Url> {
    let content_type = content_type.to_ascii_lowercase();
    let text = extract::decode(bytes, &content_type).filter(|text| is_html(text, &content_type))?;
    extract::forwarding_address(&text, url)
}

fn is_html(text: &str, content_type: &str) -> bool {
    if content_type.contains("html") {
        return true;
    }
    let is_untyped = content_type.is_empty() || content_type.contains("octet-stream");
    is_untyped && HTML_OPENINGS.iter().any(|opening| starts_with_ignoring_case(text.trim_start(), opening))
}

fn starts_with_ignoring_case(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

fn document_to_text(kind: Kind, bytes: &[u8]) -> Result<BodyText> {
    let document = toolrack_documents::text(kind, bytes, &Parts::default())?;
    // The result has its own count of what it shows.
    let is_counted = kind == Kind::Pdf;
    let text = document.text.split_once('\n').filter(|_| is_counted).map_or(&*document.text, |(_, pages)| pages);

    let mut body = BodyText::plain(text.trim_end().into(), "txt");
    body.has_scans = kind == Kind::Pdf && scans::has_any(text);
    if document.is_partial || body.has_scans || text.contains("read with entry") {
        // Only a mail is known by its name.
        body.save_as = Some(if kind == Kind::Mail { "eml" } else { "bin" });
    }
    Ok(body)
}

fn describe_picture(bytes: &[u8], format: &'static str) -> Result<BodyText> {
    let fitted = picture::fit(bytes)?;
    let (width, height) = fitted.original;
    let mut body = BodyText::plain(format!("[{format} picture, {width} by {height}]"), "txt");
    body.picture = Image::of(&fitted.bytes);
    let page_count = tiff::page_count(bytes);
    if page_count > 1 {
        body.text += &format!("\n[page 1 of {page_count}]");
        body.save_as = Some(format);
    }
    Ok(body)
}

/// `None` if the text is no Jupyter notebook.
fn notebook_cells(text: &str, url: &Url) -> Option<String> {
    if !may_be_notebook(Path::new(url.path()), text.as_bytes()) {
        return None;
    }
    let (cells, _line_numbers) = Notebook::parse(text).ok()?.view().only(&Parts::default()).ok()?;
    Some(cells)
}

fn page_to_text(html: &str, url: &Url, format: extract::Format, part: Part) -> Result<BodyText> {
    let page = extract::read_page(html, url, format, part)?;
    let extension = match format {
        extract::Format::Markdown => "md",
        extract::Format::Text => "txt",
    };

    let mut body = BodyText { title: page.title, ..BodyText::plain(page.content, extension) };
    if body.text.len() < LITTLE_TEXT_BYTES && html.len() > SMALL_SOURCE_BYTES && html.contains("<script") {
        body.note = Some("the page has little text, and may need JavaScript");
    } else if page.leaves_much_out {
        body.note = Some("a large part of the page was left out; extract=full keeps all of it");
    }
    Ok(body)
}
