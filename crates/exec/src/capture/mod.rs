//! Collecting a command's output: its ends for the result, its last lines for progress, and the whole for a file.

mod ends;
mod escapes;
mod lookout;
mod redacting;

use std::sync::{Arc, Weak};

use toolrack_fs::{OutputFile, Scope};
use toolrack_types::Secrets;

use crate::Taken;
use crate::job::Tail;
use ends::{Ends, Unread};
use escapes::EscapeFilter;
pub use lookout::Lookout;
use redacting::{Redacted, Redactor};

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

/// Stdout or stderr.
#[derive(Default)]
struct Stream {
    unread: Unread,
    escapes: EscapeFilter,
    redactor: Redactor,
}

pub(super) struct Capture {
    keep: Keep,
    terminal: bool,
    streams: [Stream; 2],
    /// Both streams in the order that they came, until there is a file for them.
    so_far: Vec<u8>,
    file: Option<std::io::Result<OutputFile>>,
    recent: Vec<u8>,
    pub tail: Tail,
    lookouts: Vec<Weak<Lookout>>,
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
            tail: Tail::default(),
            lookouts: Vec::new(),
            scope,
            secrets,
        }
    }

    /// `number` is 0 for stdout and 1 for stderr.
    pub fn push(&mut self, number: usize, chunk: &[u8]) {
        let stream = &mut self.streams[number];
        if let Keep::Exact(room) = self.keep {
            stream.unread.push(chunk, room);
            return;
        }
        let cleaned = stream.escapes.would_change(chunk).then(|| stream.escapes.apply(chunk));
        let redacted = stream.redactor.push(cleaned.as_deref().unwrap_or(chunk), &self.secrets);
        self.add(number, &redacted);
    }

    fn add(&mut self, number: usize, redacted: &Redacted) {
        let bytes = redacted.to_show();
        self.recent.extend_from_slice(&bytes[bytes.len().saturating_sub(RECENT_BYTES)..]);
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_BYTES));
        if self.keep == Keep::Recent {
            return;
        }
        self.streams[number].unread.push(bytes, SHOWN_BYTES);
        for lookout in self.lookouts.iter().filter_map(Weak::upgrade) {
            lookout.push(number, bytes);
        }
        self.store(&redacted.settled);
    }

    /// Shows `lookout` what has not been taken yet, and all that comes.
    pub fn add_lookout(&mut self, lookout: &Arc<Lookout>) {
        for (number, stream) in self.streams.iter().enumerate() {
            lookout.push(number, &stream.unread.peek());
        }
        self.lookouts.retain(|known| known.strong_count() > 0);
        self.lookouts.push(Arc::downgrade(lookout));
    }

    /// Nothing more will come.
    pub fn finish(&mut self) {
        if matches!(self.keep, Keep::Exact(_)) {
            return;
        }
        for number in 0..self.streams.len() {
            let rest = self.streams[number].redactor.finish();
            self.add(number, &rest);
        }
    }

    fn store(&mut self, bytes: &[u8]) {
        self.tail.push(bytes);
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

    /// Stdout and stderr, each with whether it is only the start.
    pub fn take_exact(&mut self) -> [(Vec<u8>, bool); 2] {
        self.streams.each_mut().map(|stream| {
            let ends = stream.unread.take(true);
            (ends.head, ends.dropped > 0)
        })
    }

    /// The new text of both streams.
    pub fn take(&mut self, is_final: bool) -> Taken {
        let stdout = self.take_text(0, is_final);
        let stderr = self.take_text(1, is_final);
        // Each stream gets half, and what the other leaves of its half.
        let stdout_room = SHOWN_BYTES - stderr.len().min(SHOWN_BYTES / 2);
        let stderr_room = SHOWN_BYTES - stdout.len().min(SHOWN_BYTES / 2);
        let mut taken =
            Taken { stdout: stdout.shown_in(stdout_room), stderr: stderr.shown_in(stderr_room), cut: None, path: None };
        if stdout.fits(stdout_room) && stderr.fits(stderr_room) {
            return taken;
        }
        match self.save() {
            Ok(file) if !file.path().exists() => {
                taken.cut = Some("the rest is gone, since newer output needed its room; send it to a file".into());
            }
            Ok(file) => {
                taken.cut = Some(format!("read or grep all the output in {}", file.describe()));
                taken.path = Some(file.path().display().to_string());
            }
            Err(cause) => taken.cut = Some(format!("the whole output could not be saved: {cause}")),
        }
        taken
    }

    fn take_text(&mut self, stream: usize, is_final: bool) -> Ends<String> {
        let ends = self.streams[stream].unread.take(is_final);
        Ends { head: self.decode(&ends.head), dropped: ends.dropped, tail: self.decode(&ends.tail) }
    }

    fn decode(&self, bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(bytes);
        if !self.terminal {
            return text.into();
        }
        // A terminal turns a program's own CRLF into CR CR LF.
        text.replace("\r\n", "\n").replace("\r\n", "\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_may_be_split_anywhere_and_other_text_comes_once() {
        let secrets = Secrets::from_environment(Vec::new(), Some("mmade-up-secret".into()));
        let text = b"mm mmade-up mmmade-up-secret mmade";
        for size in 1..text.len() {
            let mut redactor = Redactor::default();
            let mut shown = Vec::new();
            for chunk in text.chunks(size) {
                shown.extend(redactor.push(chunk, &secrets).to_show());
            }
            shown.extend(redactor.finish().to_show());
            let shown = String::from_utf8(shown).unwrap();
            let (before, mark) = shown.split_once("[redacted").unwrap();
            assert!(before.starts_with("mm mmade-up m") && "mm mmade-up mmma".starts_with(before), "{shown}");
            assert!(mark.ends_with("] mmade"), "{shown}");
        }
    }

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
            let first = capture.take(false).stdout;
            capture.push(0, &bytes[at..]);
            assert_eq!(first + &capture.take(true).stdout, "é 中!\n", "split at {at}");
        }
    }
}
