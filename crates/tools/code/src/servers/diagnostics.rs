//! Getting the diagnostics of a file's present text, and never those of an earlier one.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::Result;

use super::connection::{Connection, News, Published};
use super::documents::Document;
use super::messages::{Diagnostic, DiagnosticReport, Position, Span, uri_of};

/// Diagnostics with no version count as final once no others have followed for this long.
const QUIET_TIME: Duration = Duration::from_millis(700);

/// Asks the server, or else waits until it publishes them. Also gives whether it is only a guess that they are final.
pub(super) async fn of(connection: &Connection, path: &Path, document: &Document) -> Result<(Vec<Diagnostic>, bool)> {
    let is_current = |news: &News, published: &Published| match published.version {
        Some(version) => version == document.version,
        // Closing a file clears its diagnostics, with no version.
        None => published.serial > document.serial && !news.has_versions,
    };
    let is_there = |news: &News| news.published.get(path).is_some_and(|published| is_current(news, published));

    loop {
        connection.until(|news| news.gives_diagnostics || is_there(news)).await?;
        if connection.news.borrow().gives_diagnostics {
            let params = json!({ "textDocument": { "uri": uri_of(path) } });
            let report: DiagnosticReport = connection.request("textDocument/diagnostic", params).await?;
            return Ok((report.items, false));
        }

        let pause = match connection.news.borrow().published.get(path) {
            Some(latest) if latest.version == Some(document.version) => return Ok((latest.diagnostics.clone(), false)),
            Some(latest) if latest.time.elapsed() >= QUIET_TIME => return Ok((latest.diagnostics.clone(), true)),
            Some(latest) => QUIET_TIME.saturating_sub(latest.time.elapsed()),
            None => QUIET_TIME,
        };
        tokio::time::sleep(pause).await;
    }
}

#[derive(Deserialize)]
struct TsserverReply {
    #[serde(default)]
    body: Vec<TsserverDiagnostic>,
}

#[derive(Deserialize)]
struct TsserverDiagnostic {
    start: TsserverPlace,
    text: String,
    category: String,
}

/// From 1.
#[derive(Deserialize)]
struct TsserverPlace {
    line: u32,
    offset: u32,
}

/// What typescript-language-server publishes has no version, and comes in parts.
pub(super) async fn from_tsserver(connection: &Connection, path: &Path) -> Result<Vec<Diagnostic>> {
    let mut diagnostics = Vec::new();
    for request in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
        let params =
            json!({ "command": "typescript.tsserverRequest", "arguments": [request, { "file": uri_of(path) }] });
        let reply: TsserverReply = connection.request("workspace/executeCommand", params).await?;
        for TsserverDiagnostic { start, text, category } in reply.body {
            let start = Position { line: start.line.saturating_sub(1), character: start.offset.saturating_sub(1) };
            let severity = Some(if category == "error" { 1 } else { 2 });
            diagnostics.push(Diagnostic {
                range: Span { start, end: start },
                severity,
                code: Value::Null,
                message: text,
            });
        }
    }
    Ok(diagnostics)
}
