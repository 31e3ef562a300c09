//! Server-sent events, as they arrive in pieces.

/// Only the data of an event matters: both providers repeat its name there.
#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: Vec<String>,
}

impl Events {
    /// The data of each event that `bytes` complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut complete = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if !piece.ends_with(b"\n") {
                continue;
            }
            let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned();
            match line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
                "" if !self.data.is_empty() => complete.push(std::mem::take(&mut self.data).join("\n")),
                // llama.cpp has sent its errors in a field of that name.
                line => self.data.extend(match line.split_once(':') {
                    Some(("data", data)) => Some(data.trim_start().into()),
                    Some(("error", error)) => Some(format!("{{\"error\":{error}}}")),
                    _ => None,
                }),
            }
        }
        complete
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_may_be_split_anywhere() {
        let stream = ": ping\r\n\r\nevent: a\r\ndata: {\"é\":\r\ndata:1}\r\n\r\ndata: [DONE]\n\n".as_bytes();
        for at in 0..stream.len() {
            let mut events = Events::default();
            assert_eq!([events.feed(&stream[..at]), events.feed(&stream[at..])].concat(), ["{\"é\":\n1}", "[DONE]"]);
        }
    }
}
