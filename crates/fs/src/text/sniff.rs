//! Telling text from binary, and guessing the encoding.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use memchr::{memchr, memrchr};

use super::Format;

const HEAD_BYTES: usize = 8 << 10;
const SAMPLE_BYTES: usize = 32 << 10;
/// How much of a line is sampled before its first byte that is not ASCII.
const CONTEXT_BYTES: usize = 64;
/// Up to this many accents are too few to tell code pages apart.
const MAX_LONE_ACCENTS: usize = 3;
const UNUSED_IN_WINDOWS_1252: [u8; 5] = [0x81, 0x8d, 0x8f, 0x90, 0x9d];
/// It starts like the BOM of UTF-16, but UTF-32 is not supported.
const UTF_32LE_BOM: &[u8] = b"\xff\xfe\0\0";

/// The format of `bytes`, or `None` if they are binary. A BOM overrules `asked`, which overrules the guess.
pub fn sniff(bytes: &[u8], asked: Option<Format>) -> Option<Format> {
    let mut sniffer = Sniffer::default();
    sniffer.feed(bytes);
    sniffer.format(asked)
}

/// Collects the evidence from a stream.
#[derive(Default)]
pub(super) struct Sniffer {
    /// The start of the stream.
    head: Vec<u8>,
    /// Lines that are not plain ASCII.
    sample: Vec<u8>,
    /// The last chunk ended within a line that is being sampled.
    is_mid_line: bool,
    saw_lf: bool,
    saw_cr: bool,
}

impl Sniffer {
    pub fn feed(&mut self, chunk: &[u8]) {
        extend_up_to(&mut self.head, chunk, HEAD_BYTES);

        if !self.saw_lf {
            self.saw_lf = memchr(b'\n', chunk).is_some();
        }
        // CRs matter only while there is no LF.
        if !self.saw_lf && !self.saw_cr {
            self.saw_cr = memchr(b'\r', chunk).is_some();
        }

        self.sample_lines(chunk);
    }

    fn sample_lines(&mut self, mut chunk: &[u8]) {
        while !chunk.is_empty() && self.sample.len() < SAMPLE_BYTES {
            if !self.is_mid_line {
                let ascii_end = Encoding::ascii_valid_up_to(chunk);
                if ascii_end == chunk.len() {
                    return;
                }
                // The letters before an accent tell languages apart.
                let line_start = memrchr(b'\n', &chunk[..ascii_end]).map_or(0, |at| at + 1);
                let context_start = ascii_end.saturating_sub(CONTEXT_BYTES);
                chunk = &chunk[line_start.max(context_start)..];
            }

            let line_end = memchr(b'\n', chunk).map(|at| at + 1);
            let (line, rest) = chunk.split_at(line_end.unwrap_or(chunk.len()));
            extend_up_to(&mut self.sample, line, SAMPLE_BYTES);
            self.is_mid_line = line_end.is_none();
            chunk = rest;
        }
    }

    /// Prepares for a chunk that does not follow the last one.
    pub fn jump(&mut self) {
        if let Some(end) = memrchr(b'\n', &self.sample) {
            self.sample.truncate(end + 1);
        }
        self.is_mid_line = false;
    }

    /// As for [`sniff`], from the evidence so far.
    pub fn format(&self, asked: Option<Format>) -> Option<Format> {
        let head = self.head.as_slice();
        if head.starts_with(UTF_32LE_BOM) {
            return None;
        }

        let by_bom = Encoding::for_bom(head).map(|(encoding, _)| encoding);
        let asked = asked.map(|format| format.encoding);
        let known = by_bom.or(asked).or_else(|| utf16_without_bom(head));
        let mut format = Format { encoding: known.unwrap_or(UTF_8), bom: by_bom.is_some(), bare_cr: false };

        if format.is_utf16() {
            let decoded = format.decode(head);
            return if is_binary(decoded.as_bytes()) { None } else { Some(format) };
        }
        if is_binary(head) {
            return None;
        }

        if known.is_none() && !is_mostly_utf8(&self.sample) {
            format.encoding = guess_legacy(&self.sample);
        }
        format.bare_cr = self.saw_cr && !self.saw_lf;
        Some(format)
    }
}

/// Appends as much of `bytes` as keeps `buffer` within `limit`.
fn extend_up_to(buffer: &mut Vec<u8>, bytes: &[u8], limit: usize) {
    let room = limit - buffer.len();
    buffer.extend_from_slice(&bytes[..bytes.len().min(room)]);
}

fn non_ascii_runs(sample: &[u8]) -> impl Iterator<Item = &[u8]> {
    sample.split(u8::is_ascii).filter(|run| !run.is_empty())
}

fn guess_legacy(sample: &[u8]) -> &'static Encoding {
    // A few lone accents fit many code pages equally well, and this one is by far the most common.
    let is_lone_accent = |run: &[u8]| matches!(run, [byte] if !UNUSED_IN_WINDOWS_1252.contains(byte));
    if non_ascii_runs(sample).count() <= MAX_LONE_ACCENTS && non_ascii_runs(sample).all(is_lone_accent) {
        return WINDOWS_1252;
    }

    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Deny)
}

fn is_binary(head: &[u8]) -> bool {
    /// Text may hold this many control characters, or one in every `BYTES_PER_CONTROL` if that is more.
    const TOLERATED_CONTROLS: usize = 8;
    const BYTES_PER_CONTROL: usize = 12;

    if head.starts_with(b"%PDF-") {
        return true;
    }
    // These leave out what text does use, such as tabs, line ends and escape sequences.
    let controls = head.iter().filter(|byte| matches!(byte, 1..=6 | 14..=25 | 28..=29)).count();
    if memchr(0, head).is_some() {
        return controls > 0 || !has_only_stray_nuls(head);
    }
    controls > TOLERATED_CONTROLS && controls * BYTES_PER_CONTROL > head.len()
}

/// Whether it is lines of UTF-8 with a NUL here and there, as source code can have in a string.
fn has_only_stray_nuls(head: &[u8]) -> bool {
    const MAX_NULS: usize = 8;
    const BYTES_PER_NUL: usize = 32;
    const MIN_BYTES: usize = 8;

    let nuls = memchr::memchr_iter(0, head).count();
    // The head may end in the middle of a character.
    let is_utf8 = str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
    let are_few = nuls == 1 || (nuls <= MAX_NULS && nuls * BYTES_PER_NUL <= head.len());
    let has_words = head.len() >= MIN_BYTES;
    are_few && has_words && is_utf8 && memchr(b'\n', head).is_some()
}

/// Mostly Latin UTF-16 has a zero in every other byte.
fn utf16_without_bom(head: &[u8]) -> Option<&'static Encoding> {
    let (units, odd_byte) = head.as_chunks::<2>();
    if memchr(0, head).is_none() || units.len() < 2 || !odd_byte.is_empty() {
        return None;
    }

    if is_mostly_ascii(units, u16::from_le_bytes) {
        Some(UTF_16LE)
    } else if is_mostly_ascii(units, u16::from_be_bytes) {
        Some(UTF_16BE)
    } else {
        None
    }
}

/// Whether at least three fifths of the UTF-16 `units` are white space or printable ASCII.
fn is_mostly_ascii(units: &[[u8; 2]], read_unit: impl Fn([u8; 2]) -> u16) -> bool {
    let ascii = units.iter().filter(|&&unit| matches!(read_unit(unit), 9..=13 | 32..=126)).count();
    ascii * 5 >= units.len() * 3
}

/// Legacy text forms a valid UTF-8 sequence only now and then, and a whole run of them hardly ever.
fn is_mostly_utf8(sample: &[u8]) -> bool {
    let mut valid_characters = 0;
    let mut invalid_sequences = 0;
    let mut clean_runs = 0;
    let mut dirty_runs = 0;
    for run in non_ascii_runs(sample) {
        let mut is_clean = true;
        for chunk in run.utf8_chunks() {
            valid_characters += chunk.valid().chars().count();
            if !chunk.invalid().is_empty() {
                invalid_sequences += 1;
                is_clean = false;
            }
        }
        if is_clean {
            clean_runs += 1;
        } else {
            dirty_runs += 1;
        }
    }

    // Stray bytes come in ones and twos, in a file that also has a fair share of good UTF-8.
    let are_strays = invalid_sequences <= dirty_runs * 2 && clean_runs * 5 >= dirty_runs;
    valid_characters >= invalid_sequences || clean_runs >= dirty_runs || are_strays
}
