//! Splitting input into messages. Whatever is refused is still answered, by its id if one can be found.

use std::io::{self, BufRead};

use rmcp::model::{ClientJsonRpcMessage, ErrorData, RequestId};
use serde_json::Value;
use toolrack_api::{REQUEST_BYTES, REQUEST_DEPTH};

const MAX_ID_BYTES: usize = 256;

pub(crate) enum Incoming {
    Message(Box<ClientJsonRpcMessage>),
    Refused(ErrorData, Option<RequestId>),
}

/// The next message, or `None` at the end of the input. A line past the limit is skipped without being held.
pub(crate) fn next(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let (mut line, mut oversized) = (Vec::new(), None::<IdFinder>);
    loop {
        let available = match input.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            available => available?,
        };
        let newline = memchr::memchr(b'\n', available);
        let (taken, ended) = (newline.map_or(available.len(), |at| at + 1), available.is_empty());
        if oversized.is_none() && line.len() + taken > REQUEST_BYTES + 1 {
            oversized = Some(IdFinder::over(&std::mem::take(&mut line)));
        }
        match &mut oversized {
            Some(finder) => finder.feed(&available[..taken]),
            None => line.extend_from_slice(&available[..taken]),
        }
        input.consume(taken);
        match &oversized {
            _ if newline.is_none() && !ended => {}
            Some(finder) => {
                let error =
                    ErrorData::invalid_request("too_large: the request is over 32 MiB; send less in one call", None);
                return Ok(Some(Incoming::Refused(error, finder.id())));
            }
            None if !line.trim_ascii().is_empty() => return Ok(Some(parse(&line))),
            None if ended => return Ok(None),
            None => line.clear(),
        }
    }
}

fn parse(line: &[u8]) -> Incoming {
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
    let error = match serde_json::from_slice::<Value>(line) {
        Err(error) if error.to_string().starts_with("recursion limit") => {
            ErrorData::invalid_request(format!("too_large: the request is nested deeper than {REQUEST_DEPTH}"), None)
        }
        Err(error) => ErrorData::parse_error(format!("the request is not JSON: {error}"), None),
        Ok(Value::Array(_)) => ErrorData::invalid_request("batches are not taken; send one message a line", None),
        Ok(mut message) => {
            mend_arguments(&mut message);
            match serde_json::from_value(message) {
                Ok(message) => return Incoming::Message(Box::new(message)),
                Err(_) => ErrorData::invalid_request("this is no JSON-RPC 2.0 message that MCP knows", None),
            }
        }
    };
    Incoming::Refused(error, IdFinder::over(line).id())
}

/// Some clients pass on a model's `null`, or its arguments still as a string.
fn mend_arguments(message: &mut Value) {
    let Some(arguments) = message.get_mut("params").and_then(|params| params.get_mut("arguments")) else { return };
    if arguments.is_null() || *arguments == "" {
        *arguments = Value::Object(Default::default());
    } else if let Some(Ok(object)) = arguments.as_str().map(serde_json::from_str) {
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
            match byte {
                _ if self.id.is_some() => return,
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b',' | b'}' if self.depth == 1 => {
                    let member = [b"{", &std::mem::take(&mut self.member)[..], b"}"].concat();
                    let member = serde_json::from_slice::<Value>(&member).unwrap_or_default();
                    self.id = member.get("id").and_then(|id| serde_json::from_value(id.clone()).ok());
                    continue;
                }
                b'{' | b'[' => {
                    self.depth += 1;
                    continue;
                }
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth == 1 && self.member.len() < MAX_ID_BYTES {
                self.member.push(byte);
            }
        }
    }

    fn id(&self) -> Option<RequestId> {
        self.id.clone()
    }
}
