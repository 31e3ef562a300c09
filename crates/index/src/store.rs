//! Signatures, stored crosswise: one word holds the same bit of 64 files, so one load tests a gram against them all.
//!
//! Those 64 files make a [`Block`], and each has one *lane*: the same bit position in all of the block's words. A
//! `u64` is also used as a set of lanes.

use crate::GramQuery;
use crate::query::Grams;
use crate::signature::{MAX_BITS, Signature, WORD_BITS};

const LANES: u32 = u64::BITS;
const SIZE_CLASSES: usize = size_class(MAX_BITS) + 1;

/// Signatures can share a block only if they have the same size, which is a power of two.
const fn size_class(bits: usize) -> usize {
    bits.ilog2() as usize
}

/// Where a signature is: its block and its lane there, in one number to keep the list's entries small.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Slot(u32);

impl Slot {
    fn new(block: usize, lane: u32) -> Self {
        Self(block as u32 * LANES + lane)
    }

    fn block(self) -> usize {
        (self.0 / LANES) as usize
    }

    fn lane_bit(self) -> u64 {
        1 << (self.0 % LANES)
    }
}

/// Up to 64 signatures of one size.
struct Block {
    /// A word for each bit of a signature.
    words: Box<[u64]>,
    /// The lanes whose signatures say nothing about text beyond ASCII.
    exact_only_for_ascii: u64,
    /// The lanes that have ever been used.
    written: u64,
}

impl Block {
    fn new(bits: usize) -> Self {
        Self { words: vec![0; bits].into(), exact_only_for_ascii: 0, written: 0 }
    }

    fn write(&mut self, lane_bit: u64, signature: &Signature) {
        // Only a lane that is reused needs clearing.
        if self.written & lane_bit != 0 {
            for word in &mut self.words {
                *word &= !lane_bit;
            }
        }
        self.written |= lane_bit;

        if signature.is_exact_only_for_ascii {
            self.exact_only_for_ascii |= lane_bit;
        } else {
            self.exact_only_for_ascii &= !lane_bit;
        }

        let (groups, _) = self.words.as_chunks_mut::<WORD_BITS>();
        for (group, &signature_word) in groups.iter_mut().zip(&signature.words) {
            let mut bits_left = signature_word;
            while bits_left != 0 {
                // The remainder changes nothing, but spares a bounds check.
                let lowest = bits_left.trailing_zeros() as usize % WORD_BITS;
                group[lowest] |= lane_bit;
                bits_left &= bits_left - 1;
            }
        }
    }

    /// The lanes whose files may match.
    fn candidates(&self, query: &GramQuery) -> u64 {
        let lanes = self.lanes_with(&query.grams, self.written);
        if query.has_non_ascii { lanes | self.exact_only_for_ascii } else { lanes }
    }

    /// Those of `lanes` that may have the grams.
    fn lanes_with(&self, grams: &Grams, lanes: u64) -> u64 {
        match grams {
            Grams::One(hash) => {
                let bit = *hash as usize & (self.words.len() - 1);
                lanes & self.words[bit]
            }
            Grams::Any(parts) => {
                let mut found = 0;
                for part in parts {
                    found |= self.lanes_with(part, lanes & !found);
                }
                found
            }
            Grams::All(parts) => {
                let mut left = lanes;
                for part in parts {
                    if left == 0 {
                        break;
                    }
                    left = self.lanes_with(part, left);
                }
                left
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct SignatureStore {
    blocks: Vec<Block>,
    /// The unused slots of each size class.
    free: [Vec<Slot>; SIZE_CLASSES],
    bytes: usize,
}

impl SignatureStore {
    /// `None` if that would take more than `max_bytes` in all.
    pub fn add(&mut self, signature: &Signature, max_bytes: usize) -> Option<Slot> {
        let bits = signature.words.len() * WORD_BITS;
        let block_bytes = bits * size_of::<u64>();

        let free = &mut self.free[size_class(bits)];
        if free.is_empty() && self.bytes + block_bytes <= max_bytes {
            let block = self.blocks.len();
            self.blocks.push(Block::new(bits));
            self.bytes += block_bytes;
            free.extend((0..LANES).rev().map(|lane| Slot::new(block, lane)));
        }

        let slot = free.pop()?;
        self.blocks[slot.block()].write(slot.lane_bit(), signature);
        Some(slot)
    }

    /// Frees the slot. Its bits stay until it is used again.
    pub fn remove(&mut self, slot: Slot) {
        let bits = self.blocks[slot.block()].words.len();
        self.free[size_class(bits)].push(slot);
    }

    /// The memory that the signatures take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn hits(&self, query: &GramQuery) -> Hits {
        Hits { lanes_by_block: self.blocks.iter().map(|block| block.candidates(query)).collect() }
    }
}

/// The slots whose files may match a query.
pub(crate) struct Hits {
    lanes_by_block: Vec<u64>,
}

impl Hits {
    pub fn contains(&self, slot: Slot) -> bool {
        self.lanes_by_block[slot.block()] & slot.lane_bit() != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::signature::SignatureBuilder;

    #[test]
    fn files_without_a_patterns_text_are_ruled_out() {
        let mut store = SignatureStore::default();
        let mut builder = SignatureBuilder::default();
        let texts: [&[u8]; 4] =
            [b"int Page_Fault(void);", "кириллица here".as_bytes(), b"caf\xe9 au lait", "\u{212a}elvin".as_bytes()];
        let slots = texts.map(|text| store.add(&builder.build(text, false).unwrap(), usize::MAX).unwrap());

        for (pattern, wanted) in [
            (r"\bPage_Fault\(", "0"),
            (r"(?i)page_(fault|table)", "0"),
            (r"int \w+\(void|au lait", "02"),
            ("(?i)КИРИЛЛИЦА", "123"),
            ("(?i)kelvin", "23"),
            ("no_such_word", ""),
            (r"(no_such_word)?\d", "0123"),
        ] {
            let hits = store.hits(&GramQuery::of_regex(pattern, false));
            let found: String = (0..4).filter(|&at| hits.contains(slots[at])).map(|at| at.to_string()).collect();
            assert_eq!(found, wanted, "{pattern}");
        }
    }
}
