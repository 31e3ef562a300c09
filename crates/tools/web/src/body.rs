//! From a fetched body to text, by what it is.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::{Result, error};
use toolrack_extract::{self as extract, Part};
use url::Url;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Markdown,
    Text,
    Html,
}

#[derive(Default)]
pub(crate) struct Readable {
    pub title: Option<String>,
    pub text: String,
    /// For the file that holds it if it is long.
    pub extension: &'static str,
    pub note: Option<&'static str>,
}

fn is_html(text: &str, content_type: &str) -> bool {
    let start = text.trim_start().chars().take(14).collect::<String>().to_ascii_lowercase();
    let is_untyped = content_type.is_empty() || content_type.contains("octet-stream");
    content_type.contains("html")
        || (is_untyped && ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| start.starts_with(tag)))
}

pub(crate) fn readable(bytes: &[u8], content_type: &str, url: &Url, format: Format, part: Part) -> Result<Readable> {
    let plain = |text, extension| Ok(Readable { text, extension, ..Readable::default() });
    let content_type = content_type.to_ascii_lowercase();
    if bytes.starts_with(b"%PDF-")
        || (content_type.contains("pdf") && bytes.windows(5).take(1024).any(|start| start == b"%PDF-"))
    {
        let text = toolrack_documents::pdf_text(bytes)?;
        let note =
            text.contains("[stopped before page").then_some("to read the later pages, save it with download_path");
        return Ok(Readable { text, extension: "txt", note, title: None });
    }
    let text = extract::decode(bytes, &content_type).ok_or_else(|| {
        error!(
            Unsupported,
            "the body is {} bytes of binary data ({content_type:.80}); download_path saves it",
            bytes.len()
        )
    })?;
    let (format, extension) = match format {
        _ if !is_html(&text, &content_type) => return plain(text, "txt"),
        Format::Html => return plain(text, "html"),
        Format::Markdown => (extract::Format::Markdown, "md"),
        Format::Text => (extract::Format::Text, "txt"),
    };
    let page = extract::read_page(&text, url, format, part)?;
    let note = (page.content.len() < 200 && text.len() > 1000 && text.contains("<script"))
        .then_some("the page has little text, and may need JavaScript");
    Ok(Readable { title: page.title, text: page.content, extension, note })
}
