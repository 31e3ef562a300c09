//! Telling text from binary, and guessing the encoding.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use memchr::{memchr, memrchr};

use super::Format;

const HEAD_BYTES: usize = 8 << 10;
const SAMPLE_BYTES: usize = 32 << 10;
const THIN_EVIDENCE: usize = 3;

/// The format of `bytes`, or `None` if they are binary. A BOM overrules `asked`, which overrules the guess.
pub fn sniff(bytes: &[u8], asked: Option<Format>) -> Option<Format> {
    let mut sniffer = Sniffer::default();
    sniffer.feed(bytes);
    sniffer.format(asked)
}

/// Collects the evidence from a stream: its start, and the lines that are not plain ASCII.
#[derive(Default)]
pub(super) struct Sniffer {
    head: Vec<u8>,
    sample: Vec<u8>,
    mid_line: bool,
    saw_lf: bool,
    saw_cr: bool,
}

impl Sniffer {
    pub fn feed(&mut self, mut chunk: &[u8]) {
        self.head.extend_from_slice(&chunk[..chunk.len().min(HEAD_BYTES - self.head.len())]);
        self.saw_lf = self.saw_lf || memchr(b'\n', chunk).is_some();
        self.saw_cr = self.saw_cr || (!self.saw_lf && memchr(b'\r', chunk).is_some());
        while !chunk.is_empty() && self.sample.len() < SAMPLE_BYTES {
            if !self.mid_line {
                let ascii = Encoding::ascii_valid_up_to(chunk);
                if ascii == chunk.len() {
                    return;
                }
                // The letters before an accent tell languages apart.
                let line_start = memrchr(b'\n', &chunk[..ascii]).map_or(0, |at| at + 1);
                chunk = &chunk[line_start.max(ascii.saturating_sub(64))..];
            }
            let line_end = memchr(b'\n', chunk).map(|at| at + 1);
            let (line, rest) = chunk.split_at(line_end.unwrap_or(chunk.len()));
            self.sample.extend_from_slice(&line[..line.len().min(SAMPLE_BYTES - self.sample.len())]);
            (self.mid_line, chunk) = (line_end.is_none(), rest);
        }
    }

    /// Prepares for a chunk that does not follow the last one.
    pub fn jump(&mut self) {
        if let Some(end) = memrchr(b'\n', &self.sample) {
            self.sample.truncate(end + 1);
        }
        self.mid_line = false;
    }

    pub fn format(&self, asked: Option<Format>) -> Option<Format> {
        let head = &self.head[..];
        if head.starts_with(b"\xff\xfe\0\0") {
            return None;
        }
        let marked = Encoding::for_bom(head).map(|(encoding, _)| encoding);
        let known = marked.or(asked.map(|format| format.encoding)).or_else(|| unmarked_utf16(head));
        let mut format = Format { encoding: known.unwrap_or(UTF_8), bom: marked.is_some(), bare_cr: false };
        if format.is_utf16() {
            return (!is_binary(format.decode(head).as_bytes())).then_some(format);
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

fn guess_legacy(sample: &[u8]) -> &'static Encoding {
    // A few lone accents fit many code pages equally well, and this one is by far the most common.
    let mut words = sample.split(u8::is_ascii).filter(|word| !word.is_empty());
    if words.clone().count() <= THIN_EVIDENCE
        && words.all(|word| matches!(word, [byte] if ![0x81, 0x8d, 0x8f, 0x90, 0x9d].contains(byte)))
    {
        return WINDOWS_1252;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Deny)
}

fn is_binary(head: &[u8]) -> bool {
    let controls = head.iter().filter(|byte| matches!(byte, 1..=6 | 14..=25 | 28..=29)).count();
    head.starts_with(b"%PDF-") || memchr(0, head).is_some() || (controls > 8 && controls * 12 > head.len())
}

/// Mostly Latin UTF-16 has a zero in every other byte.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    memchr(0, head)?;
    let units = head.len() / 2;
    let latin = |low: usize| {
        let is_latin = |pair: &&[u8]| pair[1 - low] == 0 && matches!(pair[low], 9..=13 | 32..=126);
        head.chunks_exact(2).filter(is_latin).count()
    };
    let fits = |&(low, _): &(usize, _)| units >= 2 && head.len().is_multiple_of(2) && latin(low) * 5 >= units * 3;
    [(0, UTF_16LE), (1, UTF_16BE)].into_iter().find(fits).map(|(_, encoding)| encoding)
}

/// Legacy text forms a valid UTF-8 sequence only now and then, and a whole word of them hardly ever.
fn is_mostly_utf8(sample: &[u8]) -> bool {
    let (mut valid, mut invalid, mut clean_words, mut dirty_words) = (0, 0, 0, 0);
    for word in sample.split(u8::is_ascii).filter(|word| !word.is_empty()) {
        let invalid_before = invalid;
        for chunk in word.utf8_chunks() {
            valid += chunk.valid().chars().count();
            invalid += usize::from(!chunk.invalid().is_empty());
        }
        *(if invalid == invalid_before { &mut clean_words } else { &mut dirty_words }) += 1;
    }
    let are_strays = invalid <= dirty_words * 2 && clean_words * 5 >= dirty_words;
    valid >= invalid || clean_words >= dirty_words || are_strays
}
