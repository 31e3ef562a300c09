//! The start and the end of a stream, in memory that does not grow with it.

use std::collections::VecDeque;
use std::mem::take;

/// The part of one stream that has not been taken yet.
#[derive(Default)]
pub(super) struct Unread {
    head: Vec<u8>,
    dropped: u64,
    tail: VecDeque<u8>,
}

/// If nothing was dropped, all is in `head`.
pub(super) struct Ends<T> {
    pub head: T,
    /// How many bytes are missing between the two.
    pub dropped: u64,
    pub tail: T,
}

/// How many bytes at the end are only the start of a character.
fn unfinished_bytes(bytes: &[u8]) -> usize {
    let Some(last) = bytes.utf8_chunks().last() else { return 0 };
    match str::from_utf8(last.invalid()) {
        Err(error) if error.error_len().is_none() => last.invalid().len(),
        _ => 0,
    }
}

impl Unread {
    /// Keeps up to `room` bytes at each end.
    pub fn push(&mut self, bytes: &[u8], room: usize) {
        let room_in_head = room.saturating_sub(self.head.len());
        let (first, rest) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend_from_slice(first);

        let surplus = (self.tail.len() + rest.len()).saturating_sub(room);
        let from_tail = surplus.min(self.tail.len());
        self.tail.drain(..from_tail);
        self.tail.extend(&rest[surplus - from_tail..]);
        self.dropped += surplus as u64;
    }

    /// Both ends, which stay where they are.
    pub fn peek(&self) -> Vec<u8> {
        self.head.iter().chain(&self.tail).copied().collect()
    }

    /// Half a character waits for its rest, unless none can come.
    pub fn take(&mut self, is_final: bool) -> Ends<Vec<u8>> {
        let mut ends =
            Ends { head: take(&mut self.head), dropped: take(&mut self.dropped), tail: take(&mut self.tail).into() };
        if ends.dropped == 0 {
            ends.head.append(&mut ends.tail);
        }
        if !is_final {
            let last = if ends.dropped == 0 { &mut ends.head } else { &mut ends.tail };
            self.head = last.split_off(last.len() - unfinished_bytes(last));
        }
        ends
    }
}

impl Ends<String> {
    /// How many bytes are there.
    pub fn len(&self) -> usize {
        self.head.len() + self.tail.len()
    }

    pub fn fits(&self, room: usize) -> bool {
        self.dropped == 0 && self.head.len() <= room
    }

    /// The text in about `room` bytes, saying what was cut.
    pub fn shown_in(&self, room: usize) -> String {
        if self.fits(room) {
            return self.head.clone();
        }
        // The end matters more: that is where a build or a test run says what went wrong.
        let start_room = room / 3;
        let tail = if self.dropped == 0 { &self.head } else { &self.tail };
        let start = &self.head[..self.head.floor_char_boundary(start_room)];
        let end = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(room - start_room))..];
        let cut_bytes = self.dropped + (self.len() - start.len() - end.len()) as u64;
        format!("{start}…\n[{cut_bytes} bytes cut]\n…{end}")
    }
}
