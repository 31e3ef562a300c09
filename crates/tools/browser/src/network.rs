//! The requests that a tab has made. What is kept of them has no credentials.

use std::collections::VecDeque;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use toolrack_api::clip;

use crate::cdp::network::{ExtraInfo, GetResponseBody, Headers, LoadingEnded, RequestWillBeSent, Response};
use crate::output::{ActionData, BrowserOutput};
use crate::page::Page;
use crate::redact;
use crate::tab::is_http_error;

const MAX_KEPT: usize = 500;
const MAX_LISTED: usize = 60;
const MAX_DETAILED: usize = 3;
const MAX_URL_BYTES: usize = 300;
const MAX_HEADER_BYTES: usize = 300;
const MAX_HEADERS: usize = 40;
const MAX_BODY_BYTES: usize = 4000;
/// A list leaves these out unless they have failed.
const ASSET_KINDS: [&str; 5] = ["Image", "Font", "Stylesheet", "Script", "Media"];
/// Every request has these, and they say nothing about it.
const DULL_HEADERS: [&str; 7] = ["sec-", "user-agent", "upgrade-insecure", "accept-", "connection", "host", ":"];

#[derive(Clone, Default)]
struct LoggedRequest {
    id: String,
    session: String,
    /// Such as `Fetch` or `Image`.
    kind: String,
    method: String,
    url: String,
    request_headers: String,
    request_body: String,
    status: Option<u64>,
    response_headers: String,
    /// Why no whole answer came.
    failure: Option<String>,
    is_redirect: bool,
}

impl LoggedRequest {
    /// Such as `POST https://example.com/save: 422`.
    fn line(&self) -> String {
        let outcome = match (self.status, &self.failure) {
            (Some(status), None) => status.to_string(),
            (Some(status), Some(failure)) => format!("{status}, {failure}"),
            (None, Some(failure)) => failure.clone(),
            (None, None) => "waiting".into(),
        };
        format!("{} {}: {outcome}", self.method, clip(&self.url, MAX_URL_BYTES))
    }

    fn has_failed(&self) -> bool {
        self.failure.is_some() || self.status.is_some_and(is_http_error)
    }

    fn take_response(&mut self, response: &Response) {
        self.status = response.status();
        self.response_headers = header_lines(&response.headers);
    }
}

#[derive(Default)]
pub(crate) struct RequestLog {
    requests: VecDeque<LoggedRequest>,
    /// These come at any time before or after their requests' own events.
    wire_headers: VecDeque<WireHeaders>,
}

/// The headers as they were really sent or received, with the cookies.
struct WireHeaders {
    request_id: String,
    /// Only a response has one. A page does not get it if CORS blocks that.
    status: Option<u64>,
    lines: String,
}

impl RequestLog {
    pub fn start(&mut self, session: &str, sent: RequestWillBeSent) {
        if let Some(redirect) = &sent.redirect_response
            && let Some(earlier) = self.find(&sent.request_id)
        {
            earlier.take_response(redirect);
            earlier.is_redirect = true;
        }
        let request = sent.request;
        // The browser asks for the icon by itself.
        if !request.url.starts_with("http") || request.url.ends_with("/favicon.ico") {
            return;
        }

        if self.requests.len() >= MAX_KEPT {
            self.requests.pop_front();
        }
        let request_body = match request.post_data {
            Some(body) => shown_body(&body),
            None if request.has_post_data => "[a large body, or files]".into(),
            None => String::new(),
        };
        self.requests.push_back(LoggedRequest {
            id: sent.request_id,
            session: session.into(),
            kind: sent.resource_type,
            method: clip(&request.method, MAX_HEADER_BYTES).into_owned(),
            url: clip(&redact::in_text(&request.url), MAX_BODY_BYTES).into_owned(),
            request_headers: header_lines(&request.headers),
            request_body,
            ..LoggedRequest::default()
        });
    }

    /// Returns the request's line if it has failed.
    pub fn answer(&mut self, id: &str, response: &Response) -> Option<String> {
        let request = self.find(id)?;
        request.take_response(response);
        request.has_failed().then(|| request.line())
    }

    /// Returns the request's line if this is the news that it has failed.
    pub fn end(&mut self, ended: LoadingEnded) -> Option<String> {
        let error_text = ended.error_text?;
        let request = self.find(&ended.request_id)?;
        // A page gives requests up all the time, also those whose answer it does not read.
        let is_given_up = ended.canceled || error_text == "net::ERR_ABORTED";
        if request.has_failed() || (is_given_up && request.status.is_some()) {
            return None;
        }
        request.failure = Some(match ended.cors_error_status {
            Some(cors) => format!("blocked by CORS ({})", cors.cors_error),
            None if is_given_up => "cancelled".into(),
            None if error_text.contains("SOCKS") => "no connection".into(),
            None => error_text,
        });
        (!is_given_up).then(|| request.line())
    }

    pub fn add_wire_headers(&mut self, extra: ExtraInfo) {
        if self.wire_headers.len() >= MAX_KEPT * 2 {
            self.wire_headers.pop_front();
        }
        let lines = header_lines(&extra.headers);
        self.wire_headers.push_back(WireHeaders { request_id: extra.request_id, status: extra.status_code, lines });
    }

    fn with_wire_headers(&self) -> Vec<LoggedRequest> {
        let mut all: Vec<LoggedRequest> = Vec::new();
        for mut request in self.requests.iter().cloned() {
            // The steps of a redirect share an id.
            let step = all.iter().filter(|earlier| earlier.id == request.id).count();
            let own = || self.wire_headers.iter().filter(|wire| wire.request_id == request.id);
            if let Some(sent) = own().filter(|wire| wire.status.is_none()).nth(step) {
                request.request_headers = sent.lines.clone();
            }
            if let Some(received) = own().filter(|wire| wire.status.is_some()).nth(step) {
                request.response_headers = received.lines.clone();
                request.status = request.status.or(received.status);
            }
            all.push(request);
        }
        all
    }

    fn find(&mut self, id: &str) -> Option<&mut LoggedRequest> {
        self.requests.iter_mut().rev().find(|request| request.id == id)
    }
}

fn header_lines(headers: &Headers) -> String {
    let mut lines = String::new();
    for (name, value) in headers.iter().take(MAX_HEADERS) {
        let name = name.to_lowercase();
        if !DULL_HEADERS.iter().any(|start| name.starts_with(start)) {
            let line = format!("{name}: {}", redact::header(&name, value).replace('\n', ", "));
            lines += &format!("\n  {}", clip(&line, MAX_HEADER_BYTES));
        }
    }
    lines
}

fn shown_body(body: &str) -> String {
    // It is cut after it is redacted, so that no part of a secret is left. A long one is only read so far.
    let start = &body[..body.floor_char_boundary(MAX_BODY_BYTES * 4)];
    clip(&redact::in_text(start), MAX_BODY_BYTES).into_owned()
}

impl Page<'_> {
    /// Lists the requests, or with `text` details those that have it in their lines.
    pub async fn network(&self, text: Option<&str>) -> BrowserOutput {
        let all = self.read_tab(|tab| tab.requests.with_wire_headers());
        let wanted = text.unwrap_or_default().trim().to_lowercase();
        let mut found = Vec::new();
        for request in &all {
            let is_wanted = if wanted.is_empty() {
                request.has_failed() || !ASSET_KINDS.contains(&request.kind.as_str())
            } else {
                request.line().to_lowercase().contains(&wanted) || request.url.to_lowercase().contains(&wanted)
            };
            if is_wanted {
                found.push(request);
            }
        }

        let mut requests = Vec::new();
        for (index, request) in found.iter().enumerate().skip(found.len().saturating_sub(MAX_LISTED)) {
            let is_detailed = !wanted.is_empty() && found.len() - index <= MAX_DETAILED;
            requests.push(if is_detailed { self.details(request).await } else { request.line() });
        }

        self.devtools().state().typed_passwords.hide_in(&mut requests);
        let mut text = requests.join("\n");
        if requests.is_empty() {
            text = format!("No request matches; the tab has made {}.", all.len());
        } else if wanted.is_empty() {
            let others = all.len() - requests.len();
            let others =
                if others > 0 { format!("{others} older ones and assets are left out; ") } else { String::new() };
            text += &format!("\n[{others}text gives the headers and bodies of those that match]");
        }
        BrowserOutput::new(text, ActionData::Network { requests })
    }

    async fn details(&self, request: &LoggedRequest) -> String {
        let mut text = format!("{}\nRequest:{}", request.line(), request.request_headers);
        if !request.request_body.is_empty() {
            text += &format!("\n{}", request.request_body);
        }
        if request.status.is_some() {
            text += &format!("\nResponse:{}", request.response_headers);
        }
        if request.status.is_some() && !request.is_redirect {
            text += &format!("\n{}", self.response_body(request).await);
        }
        text
    }

    async fn response_body(&self, request: &LoggedRequest) -> String {
        let Ok(answer) = self.call_in(&request.session, GetResponseBody { request_id: &request.id }).await else {
            return "[the browser has not kept the body]".into();
        };
        if !answer.base64_encoded {
            return shown_body(&answer.body);
        }
        let bytes = BASE64_STANDARD.decode(answer.body).unwrap_or_default();
        match str::from_utf8(&bytes) {
            Ok(text) => shown_body(text),
            Err(_) => format!("[{} bytes of binary data]", bytes.len()),
        }
    }
}
