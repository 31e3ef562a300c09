//! A file's signature: a Bloom filter of its grams.

use memchr::{memchr, memmem};
use toolrack_fs::text::sniff;

use crate::grams::{ODD_CASES, each_gram};

/// A signature's size is a power of two between these.
const MIN_BITS: usize = 1 << 8;
pub(crate) const MAX_BITS: usize = 1 << 19;
pub(crate) const WORD_BITS: usize = u64::BITS as usize;
/// A signature is halved for as long as no more than this share of its bits is then set.
const MAX_FILL_PERCENT: usize = 42;
/// Reading a large file for nothing costs much, so it keeps at least a bit for this many of its bytes.
const BYTES_PER_BIT: usize = 16;
/// How much of a file tells whether it is UTF-16.
const HEAD_BYTES: usize = 8 << 10;

pub(crate) struct Signature {
    pub words: Vec<u64>,
    /// Beyond ASCII, the text that a search sees may differ from the file's bytes.
    pub is_exact_only_for_ascii: bool,
}

/// All that a search can match, if `head` is the start of a binary file: a search ends at the first NUL.
pub(crate) fn start_of_binary(head: &[u8]) -> Option<&[u8]> {
    let first_nul = memchr(0, head)?;
    let is_text = has_utf16_bom(head) || sniff(head, None).is_some();
    if is_text { None } else { Some(&head[..first_nul]) }
}

fn has_utf16_bom(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// Makes signatures, and keeps its scratch space from one to the next.
#[derive(Default)]
pub(crate) struct SignatureBuilder {
    /// A byte for each bit, since a plain store need not wait for a load.
    flags: Vec<u8>,
}

impl SignatureBuilder {
    /// `None` for UTF-16, whose bytes say nothing about its text.
    pub fn build(&mut self, bytes: &[u8], is_binary: bool) -> Option<Signature> {
        let head = &bytes[..bytes.len().min(HEAD_BYTES)];
        if has_utf16_bom(head) || memchr(0, head).is_some() {
            return None;
        }

        let words = shrink(self.gram_bits(bytes), bytes.len());
        Some(Signature { words, is_exact_only_for_ascii: text_differs_from_bytes(bytes, is_binary) })
    }

    /// A filter with room to spare, in which the bit of each gram is set.
    fn gram_bits(&mut self, bytes: &[u8]) -> Vec<u64> {
        let bits = (bytes.len() * 2).clamp(MIN_BITS, MAX_BITS).next_power_of_two();
        self.flags.clear();
        self.flags.resize(bits, 0);

        // With a slice of just this length, the compiler drops the bounds checks.
        let flags = &mut self.flags[..bits];
        let mask = bits - 1;
        each_gram(bytes, |short, long| {
            flags[short as usize & mask] = 1;
            flags[long as usize & mask] = 1;
        });

        let (words, _) = flags.as_chunks::<WORD_BITS>();
        words.iter().map(pack_word).collect()
    }
}

/// Packs flags that are each 0 or 1, the first into the lowest bit.
fn pack_word(flags: &[u8; WORD_BITS]) -> u64 {
    /// A product with this gathers the low bits of eight bytes in its top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;

    let (eights, _) = flags.as_chunks::<8>();
    let mut word = 0;
    for eight in eights.iter().rev() {
        let packed = u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56;
        word = (word << 8) | packed;
    }
    word
}

/// Folds one half onto the other while the result is sparse enough. A gram's bit is its hash modulo the size, so
/// every gram is still found.
fn shrink(mut words: Vec<u64>, file_bytes: usize) -> Vec<u64> {
    let min_bits = (file_bytes / BYTES_PER_BIT).max(MIN_BITS);
    loop {
        let half_bits = words.len() * WORD_BITS / 2;
        if half_bits < min_bits {
            return words;
        }

        let (low, high) = words.split_at(words.len() / 2);
        let folded: Vec<u64> = low.iter().zip(high).map(|(low, high)| low | high).collect();
        let set_bits: usize = folded.iter().map(|word| word.count_ones() as usize).sum();
        if set_bits * 100 > half_bits * MAX_FILL_PERCENT {
            return words;
        }
        words = folded;
    }
}

fn text_differs_from_bytes(bytes: &[u8], is_binary: bool) -> bool {
    if bytes.is_ascii() {
        return false;
    }
    let is_legacy_text = !is_binary && str::from_utf8(bytes).is_err();
    is_legacy_text || ODD_CASES.iter().any(|&(odd, _)| contains_character(bytes, odd))
}

fn contains_character(bytes: &[u8], character: char) -> bool {
    let mut buffer = [0; 4];
    memmem::find(bytes, character.encode_utf8(&mut buffer).as_bytes()).is_some()
}
