//! A file's signature: a Bloom filter of its runs of three bytes, and of four within a word, in lower case.

use memchr::{memchr, memmem};
use toolrack_fs::text::sniff;

/// A signature has between 2^MIN_ORDER and 2^MAX_ORDER bits.
pub(crate) const MIN_ORDER: u32 = 8;
pub(crate) const MAX_ORDER: u32 = 19;
/// The share of set bits, in percent, up to which a signature is halved.
const MAX_FILL: usize = 42;
/// Reading a large file for nothing costs much, so it keeps at least a bit for this many of its bytes.
const BYTES_A_BIT: usize = 16;
/// The Kelvin sign and the long s, which match k and s when case is ignored.
pub(crate) const ODD_CASES: [(char, u8); 2] = [('\u{212a}', b'k'), ('\u{17f}', b's')];

/// Each byte in lower case, with a ninth bit if it is of a word.
const FOLDED: [u16; 256] = {
    let (mut table, mut at) = ([0; 256], 0);
    while at < 256 {
        let byte = (at as u8).to_ascii_lowercase();
        table[at] = byte as u16 | ((byte.is_ascii_alphanumeric() || byte == b'_' || byte > 127) as u16) << 8;
        at += 1;
    }
    table
};

fn hash(gram: u32) -> u32 {
    (u64::from(gram).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as u32
}

/// The hashes of the grams that end at each byte from the third on. Where there is no four, the three comes twice.
#[inline(always)]
pub(crate) fn each_gram(bytes: &[u8], mut take: impl FnMut(u32, u32)) {
    let (mut window, mut in_word) = (0u32, 0u32);
    let mut step = |byte: u8| {
        let folded = u32::from(FOLDED[usize::from(byte)]);
        (window, in_word) = (window << 8 | folded & 0xff, in_word << 1 | folded >> 8);
        (window & 0xff_ffff, if in_word & 15 == 15 { window } else { window & 0xff_ffff })
    };
    let (start, rest) = bytes.split_at(bytes.len().min(2));
    start.iter().for_each(|&byte| _ = step(byte));
    for &byte in rest {
        let (three, four) = step(byte);
        take(hash(three), hash(four));
    }
}

pub(crate) struct Signature {
    pub words: Vec<u64>,
    /// Beyond ASCII, its text may differ from its bytes.
    pub is_foreign: bool,
}

/// All that a search can match, if `head` is the start of a binary file: a search ends at the first NUL.
pub(crate) fn start_of_binary(head: &[u8]) -> Option<&[u8]> {
    let end = memchr(0, head).filter(|_| !has_utf16_mark(head) && sniff(head, None).is_none())?;
    Some(&head[..end])
}

fn has_utf16_mark(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// Scratch space for making signatures: a byte for each bit, since a plain store need not wait for a load.
#[derive(Default)]
pub(crate) struct Signer(Vec<u8>);

impl Signer {
    /// `None` for UTF-16, whose bytes say nothing about its text.
    pub fn sign(&mut self, bytes: &[u8], is_binary: bool) -> Option<Signature> {
        let head = &bytes[..bytes.len().min(8 << 10)];
        if has_utf16_mark(head) || memchr(0, head).is_some() {
            return None;
        }
        let has_odd_case = |(odd, _): &(char, u8)| memmem::find(bytes, odd.to_string().as_bytes()).is_some();
        let is_foreign =
            !bytes.is_ascii() && ((!is_binary && str::from_utf8(bytes).is_err()) || ODD_CASES.iter().any(has_odd_case));
        let bits = (bytes.len() * 2).clamp(1 << MIN_ORDER, 1 << MAX_ORDER).next_power_of_two();
        self.0.clear();
        self.0.resize(bits, 0);
        let (flags, mask) = (&mut self.0[..bits], bits - 1);
        each_gram(bytes, |three, four| (flags[three as usize & mask], flags[four as usize & mask]) = (1, 1));
        // The product gathers the low bits of eight bytes in its top byte.
        let eight = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let word = |flags: &[u8; 64]| flags.as_chunks().0.iter().rev().fold(0, |word, flags| word << 8 | eight(flags));
        let mut words: Vec<u64> = flags.as_chunks().0.iter().map(word).collect();
        while words.len() * 32 >= (bytes.len() / BYTES_A_BIT).max(1 << MIN_ORDER) {
            let (low, high) = words.split_at(words.len() / 2);
            let half: Vec<u64> = low.iter().zip(high).map(|(low, high)| low | high).collect();
            if half.iter().map(|word| word.count_ones() as usize).sum::<usize>() * 100 > half.len() * 64 * MAX_FILL {
                break;
            }
            words = half;
        }
        Some(Signature { words, is_foreign })
    }
}
