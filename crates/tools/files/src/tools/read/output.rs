//! What `read` gives: numbered lines, or a picture.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;
use toolrack_api::fs::picture::Fitted;
use toolrack_api::fs::text::Window;
use toolrack_api::{Image, Output, Place};

use crate::tools::common::short_hash;
use crate::tools::list_files::Listing;

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ReadResult {
    Lines(Excerpt),
    Picture(Picture),
    /// For a folder
    Folder(Listing),
}

impl Output for ReadResult {
    fn text(&self) -> String {
        match self {
            Self::Lines(excerpt) => excerpt.text(),
            Self::Picture(picture) => picture.text(),
            Self::Folder(listing) => format!("{}\n[a folder; list_files has more options]", listing.text()),
        }
    }

    fn images(&self) -> Vec<Image> {
        match self {
            Self::Picture(Picture { image: Some(image), .. }) => vec![image.clone()],
            _ => Vec::new(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Excerpt {
    /// The file
    path: String,
    /// The lines, with LF ends and without their numbers
    content: String,
    /// The number of the first line
    start_line: u64,
    /// The number of the last line
    end_line: u64,
    /// How many lines the file has; null if they were not counted
    pub(super) total_lines: Option<u64>,
    /// Whether lines were left out or cut
    truncated: bool,
    /// The start_line of the next page, if there is one
    pub(super) next_line: Option<u64>,
    /// How the file stores its text
    encoding: String,
    /// The hash of the whole file, for expected_sha256; null if it is very large
    sha256: Option<String>,
    /// The lines as a model reads them.
    #[serde(skip)]
    numbered: String,
    /// What else to know, such as that it is not the file's own text.
    #[serde(skip)]
    pub(super) remark: Option<String>,
}

impl Excerpt {
    /// The window's first line starts at `first_column`. `shown_number` gives the number to show for one of its lines.
    pub(super) fn new(place: &Place, window: Window, first_column: usize, shown_number: impl Fn(u64) -> u64) -> Self {
        let mut content = String::new();
        let mut numbered = String::new();
        let mut column = first_column;

        for (line, number) in window.lines.iter().zip(window.start..) {
            let number = shown_number(number);
            content.push_str(&line.text);
            // Writing to a string cannot fail.
            let _ = write!(numbered, "{number}\t{}", line.text);

            if line.cut {
                let next_column = column + line.text.chars().count();
                content.push('…');
                let _ = write!(numbered, "… [line cut: start_line={number} limit=1 start_column={next_column}]");
            }
            if line.ended {
                content.push('\n');
            }
            numbered.push('\n');
            column = 1;
        }

        let next = window.start + window.lines.len() as u64;
        Self {
            path: place.to_string(),
            content,
            start_line: shown_number(window.start),
            end_line: shown_number(next - 1),
            total_lines: window.total,
            truncated: window.more || window.lines.iter().any(|line| line.cut),
            next_line: window.more.then(|| shown_number(next)),
            encoding: window.format.name(),
            sha256: window.sha256,
            numbered,
            remark: None,
        }
    }

    /// Marks the lines as made from the file. `sha256` is the file's own, and not that of the text.
    pub(super) fn converted(self, sha256: Option<String>, remark: &'static str) -> Self {
        Self { sha256, remark: Some(remark.into()), ..self }
    }

    fn text(&self) -> String {
        let mut facts = vec![self.describe_range()];
        if let Some(next) = self.next_line {
            facts.push(format!("continue with start_line={next}"));
        }
        facts.extend(self.remark.clone());
        if self.encoding != "utf-8" {
            facts.push(self.encoding.clone());
        }
        if let Some(hash) = &self.sha256 {
            facts.push(format!("sha256 {}", short_hash(hash)));
        }
        format!("{}[{}]", self.numbered, facts.join("; "))
    }

    fn describe_range(&self) -> String {
        if self.numbered.is_empty() {
            return "empty file".into();
        }
        match self.total_lines {
            Some(total) => format!("lines {}-{} of {total}", self.start_line, self.end_line),
            None => format!("lines {}-{}", self.start_line, self.end_line),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Picture {
    /// The file
    path: String,
    /// The usual extension of its format, such as png
    format: &'static str,
    /// In pixels, before any scaling
    width: u32,
    /// In pixels, before any scaling
    height: u32,
    /// The hash of the file; null if it is very large
    sha256: Option<String>,
    /// The width and height of `image`.
    #[serde(skip)]
    shown_size: (u32, u32),
    #[serde(skip)]
    image: Option<Image>,
    /// Which page it is.
    #[serde(skip)]
    pub(super) remark: Option<String>,
}

impl Picture {
    pub(super) fn new(place: &Place, format: &'static str, fitted: &Fitted, sha256: Option<String>) -> Self {
        let (width, height) = fitted.original;
        let image = Image::of(&fitted.bytes);
        Self { path: place.to_string(), format, width, height, sha256, shown_size: fitted.size, image, remark: None }
    }

    fn text(&self) -> String {
        let mut facts = vec![format!("{} picture, {} by {}", self.format, self.width, self.height)];
        if self.shown_size != (self.width, self.height) {
            let (width, height) = self.shown_size;
            facts.push(format!("shown at {width} by {height}"));
        }
        facts.extend(self.remark.clone());
        format!("[{}]", facts.join("; "))
    }
}
