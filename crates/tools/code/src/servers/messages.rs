//! The parts of the Language Server Protocol's messages that are read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolrack_api::{Result, bail};
use url::Url;

pub(super) fn uri_of(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

/// `None` for what is no file, such as a library that is built into the server.
pub(super) fn path_of(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

/// From 0. `character` counts UTF-16 units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    pub line: u32,
    pub character: u32,
}

impl Position {
    /// From 1.
    pub fn line_number(self) -> usize {
        self.line as usize + 1
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub(crate) struct Span {
    pub start: Position,
    pub end: Position,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Diagnostic {
    pub range: Span,
    pub severity: Option<u8>,
    /// A number or a text.
    #[serde(default)]
    pub code: Value,
    pub message: String,
}

/// The answer to `textDocument/diagnostic`.
#[derive(Deserialize)]
pub(super) struct DiagnosticReport {
    #[serde(default)]
    pub items: Vec<Diagnostic>,
}

#[derive(Deserialize)]
pub(super) struct PublishedDiagnostics {
    pub uri: String,
    pub version: Option<i64>,
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) struct Location {
    pub path: PathBuf,
    pub range: Span,
}

/// A `Location` or a `LocationLink`.
#[derive(Deserialize)]
pub(super) struct SentLocation {
    #[serde(alias = "targetUri")]
    uri: String,
    #[serde(alias = "targetSelectionRange")]
    range: Span,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Locations {
    Many(Vec<SentLocation>),
    One(SentLocation),
}

impl Locations {
    pub fn in_files(self) -> Vec<Location> {
        let sent = match self {
            Self::Many(many) => many,
            Self::One(one) => vec![one],
        };
        sent.into_iter().filter_map(|one| Some(Location { path: path_of(&one.uri)?, range: one.range })).collect()
    }
}

#[derive(Deserialize)]
pub(super) struct Hover {
    pub contents: HoverContents,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum HoverContents {
    Plain(String),
    Several(Vec<HoverContents>),
    Marked { value: String },
}

impl HoverContents {
    pub fn into_text(self) -> String {
        match self {
            Self::Plain(text) | Self::Marked { value: text } => text,
            Self::Several(parts) => parts.into_iter().map(Self::into_text).collect::<Vec<_>>().join("\n"),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TextEdit {
    pub range: Span,
    pub new_text: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorkspaceEdit {
    changes: Option<BTreeMap<String, Vec<TextEdit>>>,
    document_changes: Option<Vec<DocumentChange>>,
}

/// Without a `text_document` it makes, moves or deletes a file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DocumentChange {
    text_document: Option<DocumentName>,
    #[serde(default)]
    edits: Vec<TextEdit>,
}

#[derive(Deserialize)]
struct DocumentName {
    uri: String,
}

pub(crate) struct FileEdits {
    pub path: PathBuf,
    pub edits: Vec<TextEdit>,
}

impl WorkspaceEdit {
    /// Sorted by path.
    pub fn by_file(self) -> Result<Vec<FileEdits>> {
        let mut by_uri = Vec::new();
        match self.document_changes {
            None => by_uri.extend(self.changes.unwrap_or_default()),
            Some(changes) => {
                for change in changes {
                    let Some(document) = change.text_document else {
                        bail!(
                            Unsupported,
                            "this rename moves a file; do that with atomic_ops, which lists what refers to it"
                        );
                    };
                    by_uri.push((document.uri, change.edits));
                }
            }
        }

        let mut by_path: BTreeMap<PathBuf, Vec<TextEdit>> = BTreeMap::new();
        for (uri, edits) in by_uri.into_iter().filter(|(_, edits)| !edits.is_empty()) {
            let Some(path) = path_of(&uri) else {
                bail!(Unsupported, "it is defined in a library, and cannot be renamed")
            };
            by_path.entry(path).or_default().extend(edits);
        }
        Ok(by_path.into_iter().map(|(path, edits)| FileEdits { path, edits }).collect())
    }
}

/// Any message from a server.
#[derive(Deserialize)]
pub(super) struct Incoming {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
    #[serde(default)]
    pub result: Value,
    pub error: Option<Refusal>,
}

#[derive(Deserialize)]
pub(super) struct Refusal {
    pub code: i64,
    pub message: String,
}

/// rust-analyzer's `experimental/serverStatus`.
#[derive(Deserialize)]
pub(super) struct ServerStatus {
    pub quiescent: bool,
    pub health: String,
    pub message: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Progress {
    pub token: Value,
    pub value: ProgressStep,
}

#[derive(Deserialize)]
pub(super) struct ProgressStep {
    pub kind: String,
}

#[derive(Deserialize)]
pub(super) struct ConfigurationRequest {
    pub items: Vec<ConfigurationItem>,
}

#[derive(Deserialize)]
pub(super) struct ConfigurationItem {
    pub section: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Registrations {
    pub registrations: Vec<Registration>,
}

#[derive(Deserialize)]
pub(super) struct Registration {
    pub method: String,
}

#[derive(Deserialize)]
pub(super) struct Initialized {
    pub capabilities: Capabilities,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Capabilities {
    pub diagnostic_provider: Option<Value>,
}
