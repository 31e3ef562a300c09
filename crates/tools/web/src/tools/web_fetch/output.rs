//! The result of `web_fetch`.

use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::net::Response;
use toolrack_api::{Image, Output, Place, clip};
use url::Url;

use crate::long_text::LongText;

const MAX_SHOWN_URL_BYTES: usize = 1000;
const MAX_TITLE_BYTES: usize = 300;

/// What the result tells of a response, apart from its body.
pub(super) struct ResponseHead {
    pub status: u16,
    pub url: Url,
    pub content_type: String,
    retry_after: Option<String>,
}

impl ResponseHead {
    pub fn of(response: &Response) -> Self {
        Self {
            status: response.status(),
            url: response.url.clone(),
            content_type: response.header("content-type").unwrap_or_default(),
            // It is shown as the server wrote it, which may be a date.
            retry_after: response.header("retry-after"),
        }
    }

    /// The first line of the text, such as `200 https://example.com/ (text/html)`.
    pub fn status_line(&self) -> String {
        let mut details = format!("{:.100}", self.content_type);
        if let Some(wait) = &self.retry_after {
            details.push_str(&format!("; retry after {wait:.40}"));
        }

        let url = clip(self.url.as_str(), MAX_SHOWN_URL_BYTES);
        let line = format!("{} {url} ({details})", self.status);
        // Without details, the parentheses go too.
        line.replace(" ()", "")
    }
}

/// A response, with its body as text or saved in a file.
#[derive(Serialize, JsonSchema)]
pub(crate) struct FetchOutput {
    /// The HTTP status.
    status: u16,
    /// The URL after any redirects.
    url: String,
    /// The Content-Type header, or an empty string.
    content_type: String,
    /// The title of an HTML page.
    title: Option<String>,
    /// The body as text. Empty for a download.
    content: String,
    /// Whether `content` is only the start of the text.
    truncated: bool,
    /// The file with the whole text, if it was truncated.
    output_path: Option<String>,
    /// Where a download was saved.
    path: Option<String>,
    #[serde(flatten)]
    download: Option<DownloadChange>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    picture: Option<Image>,
}

// Only the result of a download has this key.
#[derive(Serialize, JsonSchema)]
struct DownloadChange {
    /// For a download: the id by which `undo` takes it back. Null if no file changed.
    change_id: Option<String>,
}

impl FetchOutput {
    pub(super) fn with_content(head: ResponseHead, title: Option<String>, content: LongText, notes: &[String]) -> Self {
        let title = title.map(|title| clip(&title, MAX_TITLE_BYTES).into_owned());

        let mut text = head.status_line();
        if let Some(title) = &title {
            text.push_str(&format!("\nTitle: {title}"));
        }
        text.push_str("\n\n");
        text.push_str(&content.shown);
        text.push_str(&content.footer);
        for note in notes {
            text.push_str(&format!("\n[{note}]"));
        }

        Self {
            status: head.status,
            url: head.url.into(),
            content_type: head.content_type,
            title,
            truncated: content.is_truncated(),
            content: content.shown,
            output_path: content.output_path,
            path: None,
            download: None,
            text: text.trim_end().into(),
            picture: None,
        }
    }

    pub(super) fn with_picture(self, picture: Option<Image>) -> Self {
        Self { picture, ..self }
    }

    pub(super) fn downloaded(head: ResponseHead, target: &Place, size: usize, change_id: Option<String>) -> Self {
        let text = format!("{}\nSaved {size} bytes to {target}", head.status_line());
        Self {
            status: head.status,
            url: head.url.into(),
            content_type: head.content_type,
            title: None,
            content: String::new(),
            truncated: false,
            output_path: None,
            path: Some(target.to_string()),
            download: Some(DownloadChange { change_id }),
            text,
            picture: None,
        }
    }
}

impl Output for FetchOutput {
    fn text(&self) -> String {
        self.text.clone()
    }

    fn images(&self) -> Vec<Image> {
        self.picture.iter().cloned().collect()
    }
}
