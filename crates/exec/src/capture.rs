//! Keeping the start and the end of a command's output, in memory that does not grow with it.

use std::collections::VecDeque;
use std::sync::Arc;

use toolrack_fs::{OutputFile, Scope};
use toolrack_types::Secrets;

/// How much of a command's output to keep.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// What fits a result, without colour codes. The whole goes to an output file once it may not fit.
    ForReading,
    /// Up to this many bytes from each end, as they are.
    Exact(usize),
    /// Only the last few lines.
    Recent,
}

/// The text that one result holds of both streams together.
pub(super) const SHOWN_BYTES: usize = 24_000;
const RECENT_BYTES: usize = 1000;
/// A sequence that goes on longer was never one, and must not swallow the rest of the output.
const MAX_ESCAPE_BYTES: usize = 512;

#[derive(Clone, Copy, Default, PartialEq)]
enum Escape {
    #[default]
    None,
    Started,
    /// Up to a letter, as colours and cursor movements are.
    Control,
    /// Up to a bell or the next escape, as titles and links are.
    Text,
}

/// The part of one stream that has not been taken yet.
#[derive(Default)]
struct Unread {
    head: Vec<u8>,
    dropped: u64,
    tail: VecDeque<u8>,
    escape: Escape,
    escape_bytes: usize,
}

impl Unread {
    fn without_escapes(&mut self, chunk: &[u8], out: &mut Vec<u8>) {
        for &byte in chunk {
            self.escape_bytes += 1;
            self.escape = match (self.escape, byte) {
                (_, 0x1b) => {
                    self.escape_bytes = 0;
                    Escape::Started
                }
                (Escape::Started, b'[') => Escape::Control,
                (Escape::Started, b']' | b'P' | b'_' | b'^') => Escape::Text,
                (state @ Escape::Started, 0x20..=0x2f) | (state @ Escape::Control, 0x20..=0x3f)
                    if self.escape_bytes < MAX_ESCAPE_BYTES =>
                {
                    state
                }
                (Escape::Started | Escape::Control, 0x30..=0x7e) | (Escape::Text, 0x07) => Escape::None,
                (Escape::Text, _) if byte != b'\n' && self.escape_bytes < MAX_ESCAPE_BYTES => Escape::Text,
                _ => {
                    out.push(byte);
                    Escape::None
                }
            };
        }
    }

    fn push(&mut self, bytes: &[u8], room: usize) {
        let (first, rest) = bytes.split_at(bytes.len().min(room.saturating_sub(self.head.len())));
        self.head.extend_from_slice(first);
        let surplus = (self.tail.len() + rest.len()).saturating_sub(room);
        let from_tail = surplus.min(self.tail.len());
        self.tail.drain(..from_tail);
        self.tail.extend(&rest[surplus - from_tail..]);
        self.dropped += surplus as u64;
    }

    /// The start, the number of bytes missing, and the end. Half a character waits for its rest, unless none can come.
    fn take(&mut self, is_final: bool) -> (Vec<u8>, u64, Vec<u8>) {
        let (mut head, mut tail) = (std::mem::take(&mut self.head), Vec::from(std::mem::take(&mut self.tail)));
        let dropped = std::mem::take(&mut self.dropped);
        if dropped == 0 {
            head.append(&mut tail);
        }
        let last = if dropped == 0 { &mut head } else { &mut tail };
        let unfinished = last
            .utf8_chunks()
            .last()
            .map(|chunk| chunk.invalid())
            .filter(|bytes| str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none()));
        self.head = last.split_off(last.len() - unfinished.filter(|_| !is_final).map_or(0, <[u8]>::len));
        (head, dropped, tail)
    }
}

pub(super) struct Capture {
    keep: Keep,
    terminal: bool,
    streams: [Unread; 2],
    /// Both streams in the order that they came, until there is a file for them.
    so_far: Vec<u8>,
    file: Option<std::io::Result<OutputFile>>,
    recent: Vec<u8>,
    /// The end of each stream that is not in the file yet, since it may be the start of a secret.
    held: [Vec<u8>; 2],
    scope: Arc<Scope>,
    secrets: Arc<Secrets>,
}

impl Capture {
    pub fn new(keep: Keep, terminal: bool, scope: Arc<Scope>, secrets: Arc<Secrets>) -> Self {
        Self {
            keep,
            terminal,
            streams: Default::default(),
            so_far: Vec::new(),
            file: None,
            recent: Vec::new(),
            held: Default::default(),
            scope,
            secrets,
        }
    }

    pub fn push(&mut self, stream: usize, chunk: &[u8]) {
        let unread = &mut self.streams[stream];
        if let Keep::Exact(room) = self.keep {
            return unread.push(chunk, room);
        }
        let (mut cleaned, mut bytes) = (Vec::new(), chunk);
        if unread.escape != Escape::None || memchr::memchr(0x1b, chunk).is_some() {
            unread.without_escapes(chunk, &mut cleaned);
            bytes = &cleaned;
        }
        self.recent.extend_from_slice(&bytes[bytes.len().saturating_sub(RECENT_BYTES)..]);
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_BYTES));
        if self.keep == Keep::Recent {
            return;
        }
        unread.push(bytes, SHOWN_BYTES);
        let redacted = self.secrets.piece(&mut self.held[stream], bytes);
        self.store(&redacted);
    }

    /// Nothing more will come.
    pub fn finish(&mut self) {
        for held in std::mem::take(&mut self.held) {
            self.store(&held);
        }
    }

    fn store(&mut self, bytes: &[u8]) {
        match &mut self.file {
            Some(Ok(file)) => {
                if let Err(error) = file.append(bytes) {
                    self.file = Some(Err(error));
                }
            }
            Some(Err(_)) => {}
            None => {
                self.so_far.extend_from_slice(bytes);
                if self.so_far.len() > SHOWN_BYTES {
                    self.save();
                }
            }
        }
    }

    fn save(&mut self) -> &std::io::Result<OutputFile> {
        let so_far = std::mem::take(&mut self.so_far);
        self.file.get_or_insert_with(|| OutputFile::save(self.scope.roots(), "txt", &so_far))
    }

    /// What has come since this was last asked, up to a few lines.
    pub fn recent(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.recent)).into()
    }

    pub fn take_exact(&mut self) -> [(Vec<u8>, bool); 2] {
        self.streams.each_mut().map(|unread| unread.take(true)).map(|(head, dropped, _)| (head, dropped > 0))
    }

    /// The new text of both streams; and if any was cut, where the whole is or why it is nowhere.
    pub fn take(&mut self, is_final: bool) -> ([String; 2], Option<Result<&OutputFile, String>>) {
        let decode = |bytes: &[u8]| {
            let text = String::from_utf8_lossy(bytes);
            if self.terminal { text.replace("\r\n", "\n").replace("\r\n", "\n") } else { text.into() }
        };
        let parts = self
            .streams
            .each_mut()
            .map(|unread| unread.take(is_final))
            .map(|(head, dropped, tail)| (decode(&head), dropped, decode(&tail)));
        let sizes = parts.each_ref().map(|(head, _, tail)| head.len() + tail.len());
        let mut was_cut = false;
        let texts = [0, 1].map(|stream| {
            let (head, dropped, tail) = &parts[stream];
            let room = SHOWN_BYTES - sizes[1 - stream].min(SHOWN_BYTES / 2);
            if *dropped == 0 && head.len() <= room {
                return head.clone();
            }
            was_cut = true;
            // The end matters more: that is where a build or a test run says what went wrong.
            let (tail, known) = if *dropped == 0 { (head, head.len()) } else { (tail, head.len() + tail.len()) };
            let start = &head[..head.floor_char_boundary(room / 3)];
            let end = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(room - room / 3))..];
            format!("{start}…\n[{} bytes cut]\n…{end}", *dropped + (known - start.len() - end.len()) as u64)
        });
        (texts, was_cut.then(|| self.save().as_ref().map_err(ToString::to_string)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_characters_may_be_split_anywhere() {
        let home = tempfile::tempdir().unwrap();
        let bytes = "\x1b[1;31mé\x1b[0m \x1b]8;;http://x\x1b\\中\x1b]0;title\x07\x1b(B!\x1b]never ended\n".as_bytes();
        let roots =
            toolrack_fs::Roots::new(None, &[], toolrack_fs::Folders::locate(Some(home.path())).unwrap(), None).unwrap();
        let scope = Arc::new(Scope::new(roots.into(), Default::default()));
        for at in 0..bytes.len() {
            let mut capture = Capture::new(Keep::ForReading, false, scope.clone(), Arc::default());
            capture.push(0, &bytes[..at]);
            let [first, _] = capture.take(false).0;
            capture.push(0, &bytes[at..]);
            assert_eq!(first + &capture.take(true).0[0], "é 中!\n", "split at {at}");
        }
    }
}
