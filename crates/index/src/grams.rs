//! The grams of a text: its runs of three bytes, and of four within a word, in lower case.

/// The Kelvin sign and the long s, which match k and s when case is ignored.
pub(crate) const ODD_CASES: [(char, u8); 2] = [('\u{212a}', b'k'), ('\u{17f}', b's')];

/// Set in an entry of [`FOLDED`] if the byte can be part of a word.
const WORD_BIT: u16 = 1 << 8;

/// Each byte in lower case, with [`WORD_BIT`]. One look-up gives both.
const FOLDED: [u16; 256] = {
    let mut table = [0; 256];
    let mut at = 0;
    while at < table.len() {
        let byte = (at as u8).to_ascii_lowercase();
        table[at] = byte as u16;
        if byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii() {
            table[at] |= WORD_BIT;
        }
        at += 1;
    }
    table
};

/// The last four bytes of a text. The latest is lowest in both fields.
#[derive(Default)]
struct Window {
    bytes: u32,
    /// A bit for each byte, set if it can be part of a word.
    word_bits: u32,
}

impl Window {
    #[inline(always)]
    fn push(&mut self, byte: u8) {
        let folded = u32::from(FOLDED[usize::from(byte)]);
        self.bytes = (self.bytes << 8) | (folded & 0xff);
        self.word_bits = (self.word_bits << 1) | (folded >> 8);
    }

    #[inline(always)]
    fn short_gram(&self) -> u32 {
        self.bytes & 0x00ff_ffff
    }

    #[inline(always)]
    fn long_gram(&self) -> u32 {
        let is_within_word = self.word_bits & 0b1111 == 0b1111;
        if is_within_word { self.bytes } else { self.short_gram() }
    }
}

/// Fibonacci hashing, to 24 bits.
#[inline(always)]
fn hash(gram: u32) -> u32 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (u64::from(gram).wrapping_mul(GOLDEN_RATIO) >> 40) as u32
}

/// Gives `take` the hashes of the short and the long gram that end at each byte, from the third on.
///
/// Where there is no long gram the short one comes twice, which saves a branch.
#[inline(always)]
pub(crate) fn each_gram(bytes: &[u8], mut take: impl FnMut(u32, u32)) {
    let (first_two, rest) = bytes.split_at(bytes.len().min(2));
    let mut window = Window::default();
    for &byte in first_two {
        window.push(byte);
    }
    for &byte in rest {
        window.push(byte);
        take(hash(window.short_gram()), hash(window.long_gram()));
    }
}
