//! The console's files.

use axum::http::header;
use axum::response::{IntoResponse, Response};

macro_rules! files {
    ($($name:literal),*) => { &[$((concat!("/", $name), include_str!(concat!("../console/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "frame.html",
    "style.css",
    "main.js",
    "api.js",
    "ticker.js",
    "ui.js",
    "steady.js",
    "sign-in.js",
    "activity.js",
    "approvals.js",
    "canvas.js",
    "changes.js",
    "jobs.js",
    "memory.js",
    "remembered.js",
    "tools.js",
    "trial.js",
    "fields.js",
    "vendor/preact.js",
    "vendor/hooks.js"
];

/// Trusted Types make the browser refuse any text that a script would put into the page as HTML.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    worker-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";
/// The canvas may run its own scripts, but has no origin and can load nothing.
const FRAME_POLICY: &str = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; \
    style-src 'unsafe-inline'; img-src data: blob:; font-src data:; media-src data:; form-action 'none'; frame-ancestors 'self'";

pub(crate) fn file(path: &str) -> Option<Response> {
    let (name, content) = FILES.iter().find(|(name, _)| *name == if path == "/" { "/index.html" } else { path })?;
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    };
    let policy = if *name == "/frame.html" { FRAME_POLICY } else { PAGE_POLICY };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    Some((headers, *content).into_response())
}
