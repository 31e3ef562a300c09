//! Splitting input into messages. Whatever is refused is still answered, by its id if one can be found.

use std::io;

use rmcp::model::{CallToolRequest, ClientJsonRpcMessage, ClientRequest, ErrorData, JsonRpcRequest, RequestId};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use toolrack_api::util::check_json_size;
use toolrack_api::{REQUEST_BYTES, REQUEST_DEPTH};

const MAX_ID_BYTES: usize = 256;

pub(crate) enum Incoming {
    Message(Box<ClientJsonRpcMessage>),
    Refused(ErrorData, Option<RequestId>),
}

pub(crate) enum Line {
    Whole(Vec<u8>),
    /// It was skipped without being held. This is its id, if one was found.
    TooLong(Option<RequestId>),
}

impl Line {
    pub fn parse(self) -> Incoming {
        match self {
            Self::Whole(line) => parse(&line),
            Self::TooLong(id) => {
                let message = "too_large: the request is over 32 MiB; send less in one call";
                Incoming::Refused(ErrorData::invalid_request(message, None), id)
            }
        }
    }
}

/// The next that is not blank, or `None` at the end of the input.
pub(crate) async fn next_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Line>> {
    loop {
        match read_line(input).await? {
            Line::Whole(line) if line.is_empty() => return Ok(None),
            Line::Whole(line) if line.trim_ascii().is_empty() => {}
            line => return Ok(Some(line)),
        }
    }
}

async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Line> {
    const SKIPPED_AT_ONCE: usize = 64 << 10;
    let mut line = Vec::new();
    if read_up_to(input, REQUEST_BYTES + 1, &mut line).await? {
        return Ok(Line::Whole(line));
    }
    let mut finder = IdFinder::over(&line);
    drop(line);
    loop {
        let mut part = Vec::new();
        let has_ended = read_up_to(input, SKIPPED_AT_ONCE, &mut part).await?;
        finder.feed(&part);
        if has_ended {
            return Ok(Line::TooLong(finder.id));
        }
    }
}

/// Gives whether the line has ended.
async fn read_up_to(input: &mut (impl AsyncBufRead + Unpin), limit: usize, bytes: &mut Vec<u8>) -> io::Result<bool> {
    let count = input.take(limit as u64).read_until(b'\n', bytes).await?;
    Ok(count < limit || bytes.ends_with(b"\n"))
}

fn parse(line: &[u8]) -> Incoming {
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
    if let Err(too_large) = check_json_size(line) {
        return Incoming::Refused(ErrorData::invalid_request(too_large.to_string(), None), IdFinder::over(line).id);
    }
    let error = match serde_json::from_slice::<Value>(line) {
        Err(error) if error.to_string().starts_with("recursion limit") => {
            ErrorData::invalid_request(format!("too_large: the request is nested deeper than {REQUEST_DEPTH}"), None)
        }
        Err(error) => ErrorData::parse_error(format!("the request is not JSON: {error}"), None),
        Ok(Value::Array(_)) => ErrorData::invalid_request("batches are not taken; send one message a line", None),
        Ok(mut message) => {
            mend_arguments(&mut message);
            if let Some(call) = take_tool_call(&mut message) {
                return Incoming::Message(Box::new(call));
            }
            match serde_json::from_value(message) {
                Ok(message) => return Incoming::Message(Box::new(message)),
                Err(_) => ErrorData::invalid_request("this is no JSON-RPC 2.0 message that MCP knows", None),
            }
        }
    };
    Incoming::Refused(error, IdFinder::over(line).id)
}

/// The general way tries each kind of message in turn, and copies the arguments several times.
fn take_tool_call(message: &mut Value) -> Option<ClientJsonRpcMessage> {
    if message["method"] != "tools/call" || message.get("result").is_some() || message.get("error").is_some() {
        return None;
    }
    let arguments = std::mem::take(arguments_of(message)?.as_object_mut()?);
    let Ok(mut call) = JsonRpcRequest::<CallToolRequest>::deserialize(&*message) else {
        *arguments_of(message)? = arguments.into();
        return None;
    };
    call.request.params.arguments = Some(arguments);
    Some(ClientJsonRpcMessage::request(ClientRequest::CallToolRequest(call.request), call.id))
}

fn arguments_of(message: &mut Value) -> Option<&mut Value> {
    message.get_mut("params")?.get_mut("arguments")
}

/// Some clients pass on a model's `null`, or its arguments still as a string.
fn mend_arguments(message: &mut Value) {
    let Some(arguments) = arguments_of(message) else { return };
    if arguments.is_null() || *arguments == "" {
        *arguments = Value::Object(Default::default());
    } else if let Some(text) = arguments.as_str()
        && check_json_size(text.as_bytes()).is_ok()
        && let Ok(object) = serde_json::from_str(text)
    {
        *arguments = Value::Object(object);
    }
}

/// Finds the top-level `id` of text that cannot be parsed as a whole.
#[derive(Default)]
struct IdFinder {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The start of the top-level member being read.
    member: Vec<u8>,
    id: Option<RequestId>,
}

impl IdFinder {
    fn over(bytes: &[u8]) -> Self {
        let mut finder = Self::default();
        finder.feed(bytes);
        finder
    }

    fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.id.is_some() {
                return;
            }
            if self.in_string {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
                self.keep(byte);
                continue;
            }
            match byte {
                b'{' | b'[' => self.depth += 1,
                b',' | b'}' if self.depth == 1 => self.end_member(),
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    self.keep(byte);
                }
                _ => {
                    self.in_string = byte == b'"';
                    self.keep(byte);
                }
            }
        }
    }

    fn keep(&mut self, byte: u8) {
        if self.depth == 1 && self.member.len() < MAX_ID_BYTES {
            self.member.push(byte);
        }
    }

    fn end_member(&mut self) {
        #[derive(Deserialize)]
        struct WithId {
            id: RequestId,
        }
        let object = [b"{", &std::mem::take(&mut self.member)[..], b"}"].concat();
        if let Ok(WithId { id }) = serde_json::from_slice(&object) {
            self.id = Some(id);
        }
    }
}
