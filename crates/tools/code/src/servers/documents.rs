//! The files that a server has been given the text of. For those it does not look at the disk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::connection::Connection;
use super::messages::uri_of;

/// More stay open only while one question needs them.
const USUAL_OPEN: usize = 40;

pub(super) struct Document {
    text: String,
    pub version: i64,
    /// How many diagnostics the server had published when it got this version.
    pub serial: u64,
    /// The `generation` in which it was sent.
    generation: u64,
    last_use: u64,
}

pub(super) struct Documents {
    connection: Arc<Connection>,
    open: HashMap<PathBuf, Document>,
    /// Counts all changes of any file's text.
    generation: u64,
    /// Gives versions and times of use. A version never comes twice, even after a file was closed.
    clock: u64,
}

fn language_id(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let id = match extension.as_str() {
        "py" | "pyi" => "python",
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "typescriptreact",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        "rs" => "rust",
        "rb" => "ruby",
        "cs" => "csharp",
        "kt" => "kotlin",
        "sh" => "shellscript",
        "h" | "cc" | "cxx" | "hh" | "hpp" | "hxx" => "cpp",
        other => other,
    };
    id.into()
}

fn directives(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| line.trim_start().starts_with('#'))
}

impl Documents {
    pub fn new(connection: Arc<Connection>) -> Self {
        Self { connection, open: HashMap::new(), generation: 0, clock: 0 }
    }

    pub fn get(&self, path: &Path) -> Option<&Document> {
        self.open.get(path)
    }

    pub fn has_text(&self, path: &Path, text: &str) -> bool {
        self.open.get(path).is_some_and(|document| document.text == text)
    }

    /// The one used last comes first.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut open: Vec<_> = self.open.iter().collect();
        open.sort_by_key(|(_, document)| std::cmp::Reverse(document.last_use));
        open.into_iter().map(|(path, _)| path.clone()).collect()
    }

    /// Tells the server that the file has this text now.
    pub fn change(&mut self, path: &Path, text: &str) {
        if self.has_text(path, text) {
            return;
        }
        let was_current = self.open.get(path).is_some_and(|document| !self.is_outdated(document, text));
        self.generation += 1;
        self.send(path, text, was_current);
    }

    /// Tells the server that the file is gone.
    pub fn remove(&mut self, path: &Path) {
        self.generation += 1;
        self.close(path);
    }

    /// Makes sure that the server can answer about this file. `text` is what it has on disk.
    pub fn show(&mut self, path: &Path, text: &str) {
        self.clock += 1;
        match self.open.get(path) {
            Some(document) if document.text != text => self.change(path, text),
            Some(document) if !self.is_outdated(document, text) => {}
            _ => self.send(path, text, false),
        }
        if let Some(document) = self.open.get_mut(path) {
            document.last_use = self.clock;
        }
    }

    /// A server that only publishes diagnostics may keep what it has built from other files until this one is opened anew.
    /// clangd does so with headers.
    fn is_outdated(&self, document: &Document, text: &str) -> bool {
        let only_publishes = !self.connection.news.borrow().gives_diagnostics;
        only_publishes && (document.generation != self.generation || !directives(&document.text).eq(directives(text)))
    }

    fn send(&mut self, path: &Path, text: &str, is_update: bool) {
        self.clock += 1;
        let (uri, version) = (uri_of(path), self.clock.cast_signed());
        if is_update {
            let document = json!({ "uri": uri, "version": version });
            let params =
                json!({ "textDocument": document, "contentChanges": [{ "text": text }], "wantDiagnostics": true });
            self.connection.notify("textDocument/didChange", params);
        } else {
            self.close(path);
            let document = json!({ "uri": uri, "languageId": language_id(path), "version": version, "text": text });
            self.connection.notify("textDocument/didOpen", json!({ "textDocument": document }));
        }
        let serial = self.connection.news.borrow().serial;
        let document =
            Document { text: text.into(), version, serial, generation: self.generation, last_use: self.clock };
        self.open.insert(path.into(), document);
    }

    fn close(&mut self, path: &Path) {
        if self.open.remove(path).is_some() {
            self.connection.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri_of(path) } }));
            self.connection.news.send_modify(|news| drop(news.published.remove(path)));
        }
    }

    /// Closes those that have gone unused the longest.
    pub fn tidy(&mut self) {
        for path in self.paths().into_iter().skip(USUAL_OPEN) {
            self.close(&path);
        }
    }
}
