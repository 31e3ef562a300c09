//! Reading git's index, in versions 2 to 4. The format is in git's `gitformat-index` manual.

use std::io::Read;
use std::path::Path;

use crate::sys::{self, slashed};

const SIGNATURE: &[u8] = b"DIRC";
/// The lengths of SHA-1 and SHA-256. The file does not say which it has, but only one of them makes sense of it.
const ID_LENGTHS: [usize; 2] = [20, 32];
/// An entry starts with ten numbers from `stat`, of which the seventh is the mode.
const BYTES_BEFORE_MODE: usize = 24;
const BYTES_AFTER_MODE: usize = 12;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH_BITS: u16 = 0x0fff;
const MAX_FILE_BYTES: u64 = 256 << 20;

/// One staged file, less its times and size.
#[derive(Debug, PartialEq)]
struct Entry {
    path: Vec<u8>,
    id: Vec<u8>,
    mode: u32,
    flags: u16,
    more_flags: u16,
}

/// Whether two indexes differ only in what `git status` refreshes.
pub(crate) fn stage_the_same(first: &[u8], second: &[u8]) -> bool {
    let first = parse(first);
    first.is_some() && first == parse(second)
}

/// The files that a repository tracks.
#[derive(Debug, Default)]
pub(crate) struct Tracked {
    /// Sorted by path.
    entries: Vec<Entry>,
}

impl Tracked {
    /// Empty if there is no index, or it cannot be read.
    pub fn read(git_folder: &Path) -> Self {
        let mut entries = read_entries(&git_folder.join("index"));
        // A split index keeps most entries in another file. Those are named here, but the first file may overrule them.
        for (name, _) in sys::children(git_folder).unwrap_or_default() {
            if name.as_encoded_bytes().starts_with(b"sharedindex.") {
                let shared = read_entries(&git_folder.join(name));
                entries.extend(shared.into_iter().map(|entry| Entry { id: Vec::new(), ..entry }));
            }
        }
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Self { entries }
    }

    /// The id of the staged contents, if the file is tracked. `relative` starts at the top of the work tree.
    pub fn id_of(&self, relative: &Path) -> Option<&[u8]> {
        let key = key_of(relative);
        let entry = self.first_from(&key)?;
        if entry.path == key { Some(&entry.id) } else { None }
    }

    /// Whether `relative` is tracked, or holds something that is.
    pub fn has_any_at(&self, relative: &Path) -> bool {
        let mut prefix = key_of(relative);
        prefix.push(b'/');
        self.id_of(relative).is_some() || self.first_from(&prefix).is_some_and(|entry| entry.path.starts_with(&prefix))
    }

    fn first_from(&self, key: &[u8]) -> Option<&Entry> {
        self.entries.get(self.entries.partition_point(|entry| entry.path.as_slice() < key))
    }
}

fn key_of(relative: &Path) -> Vec<u8> {
    if cfg!(windows) {
        slashed(relative).into_owned().into_bytes()
    } else {
        relative.as_os_str().as_encoded_bytes().to_vec()
    }
}

fn read_entries(file: &Path) -> Vec<Entry> {
    let mut bytes = Vec::new();
    let read = sys::open_read(file).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    if read.is_ok() { parse(&bytes).unwrap_or_default() } else { Vec::new() }
}

fn parse(bytes: &[u8]) -> Option<Vec<Entry>> {
    ID_LENGTHS.into_iter().find_map(|id_length| parse_with(bytes, id_length))
}

fn parse_with(bytes: &[u8], id_length: usize) -> Option<Vec<Entry>> {
    let mut input = Input { rest: bytes.strip_prefix(SIGNATURE)? };
    let version = input.number()?;
    let count = input.number()?;
    if !(2..=4).contains(&version) {
        return None;
    }

    let mut entries: Vec<Entry> = Vec::new();
    for _ in 0..count {
        let previous = entries.last().map_or(&[][..], |entry| &entry.path);
        entries.push(input.entry(version, id_length, previous)?);
    }
    Some(entries)
}

struct Input<'a> {
    rest: &'a [u8],
}

impl<'a> Input<'a> {
    fn entry(&mut self, version: u32, id_length: usize, previous_path: &[u8]) -> Option<Entry> {
        let length_before = self.rest.len();
        self.take(BYTES_BEFORE_MODE)?;
        let mode = self.number()?;
        self.take(BYTES_AFTER_MODE)?;
        let id = self.take(id_length)?.to_vec();
        let flags = self.short_number()?;
        let more_flags = if flags & HAS_MORE_FLAGS == 0 { 0 } else { self.short_number()? };

        let mut path = Vec::new();
        if version == 4 {
            // The path is the previous one, less this many bytes, and then what follows.
            let kept = previous_path.len().checked_sub(self.variable_number()?)?;
            path.extend_from_slice(&previous_path[..kept]);
        }
        path.extend_from_slice(self.take(memchr::memchr(0, self.rest)?)?);

        // Before version 4, up to eight zeros fill the entry to a multiple of eight bytes.
        let zeros = if version == 4 { 1 } else { 8 - (length_before - self.rest.len()) % 8 };
        self.take(zeros)?;

        // This also refuses a path of over 4,095 bytes, which no system can open.
        let has_stated_length = path.len() == usize::from(flags & NAME_LENGTH_BITS);
        has_stated_length.then_some(Entry { path, id, mode, flags, more_flags })
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(count)?;
        self.rest = rest;
        Some(taken)
    }

    fn number(&mut self) -> Option<u32> {
        Some(u32::from_be_bytes(self.take(4)?.try_into().ok()?))
    }

    fn short_number(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes(self.take(2)?.try_into().ok()?))
    }

    /// Seven bits a byte. The top bit says that more follow, and then one is added to the value so far.
    fn variable_number(&mut self) -> Option<usize> {
        let mut value: usize = 0;
        loop {
            let byte = *self.take(1)?.first()?;
            value = value.checked_add(usize::from(byte & 0x7f))?;
            if byte & 0x80 == 0 {
                return Some(value);
            }
            value = value.checked_add(1)?.checked_mul(0x80)?;
        }
    }
}
