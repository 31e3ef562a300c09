//! Taking colour codes and other terminal sequences out of a stream, wherever it is split.

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
/// A sequence that goes on longer was never one, and must not swallow the rest of the output.
const MAX_SEQUENCE_BYTES: usize = 512;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Outside,
    Started,
    /// Up to a letter, as colours and cursor movements are.
    Control,
    /// Up to a bell or the next escape, as titles and links are.
    Text,
}

#[derive(Default)]
pub(super) struct EscapeFilter {
    state: State,
    /// Since the last escape.
    bytes: usize,
}

impl EscapeFilter {
    pub fn would_change(&self, chunk: &[u8]) -> bool {
        self.state != State::Outside || memchr::memchr(ESCAPE, chunk).is_some()
    }

    pub fn apply(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut kept = Vec::new();
        for &byte in chunk {
            self.bytes = if byte == ESCAPE { 0 } else { self.bytes + 1 };
            if let Some(next) = self.state_after(byte) {
                self.state = next;
            } else {
                kept.push(byte);
                self.state = State::Outside;
            }
        }
        kept
    }

    /// `None` if the byte is no part of a sequence.
    fn state_after(&self, byte: u8) -> Option<State> {
        let may_go_on = self.bytes < MAX_SEQUENCE_BYTES;
        match (self.state, byte) {
            (_, ESCAPE) => Some(State::Started),
            (State::Started, b'[') => Some(State::Control),
            (State::Started, b']' | b'P' | b'_' | b'^') => Some(State::Text),
            (State::Started, 0x20..=0x2f) | (State::Control, 0x20..=0x3f) if may_go_on => Some(self.state),
            (State::Started | State::Control, 0x30..=0x7e) | (State::Text, BELL) => Some(State::Outside),
            (State::Text, _) if byte != b'\n' && may_go_on => Some(State::Text),
            _ => None,
        }
    }
}
