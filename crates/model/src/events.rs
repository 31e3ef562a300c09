//! Server-sent events, as they arrive in pieces.
//!
//! The crate `sse-stream` refuses a field that it does not know, and llama.cpp reports a fault in a field `error`.

use std::mem::take;

/// Only the data of an event matters: the providers repeat its name there.
#[derive(Default)]
pub(crate) struct Events {
    /// The line that has not ended yet.
    line: Vec<u8>,
    /// The data lines of the event that has not ended yet.
    data: Vec<String>,
}

impl Events {
    /// The data of each event that `bytes` complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut complete = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                complete.extend(self.end_line());
            }
        }
        complete
    }

    /// The last event, since some servers leave out the empty line after it.
    pub fn finish(&mut self) -> Vec<String> {
        self.feed(b"\n\n")
    }

    fn end_line(&mut self) -> Option<String> {
        let bytes = take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
        if line.is_empty() && !self.data.is_empty() {
            return Some(take(&mut self.data).join("\n"));
        }
        match line.split_once(':') {
            Some(("data", value)) => self.data.push(value.strip_prefix(' ').unwrap_or(value).into()),
            Some(("error", value)) => self.data.push(format!("{{\"error\":{value}}}")),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_may_be_split_anywhere() {
        let stream =
            ": ping\r\n\r\nevent: a\r\nodd\r\ndata: {\"é\":\r\ndata:1}\r\n\r\nerror: 2\n\ndata: [DONE]".as_bytes();
        for at in 0..stream.len() {
            let mut events = Events::default();
            let all = [events.feed(&stream[..at]), events.feed(&stream[at..]), events.finish()].concat();
            assert_eq!(all, ["{\"é\":\n1}", "{\"error\": 2}", "[DONE]"]);
        }
    }
}
