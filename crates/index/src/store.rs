//! Signatures, stored crosswise: one word holds the same bit of 64 files, so one load tests a gram against them all.

use crate::GramQuery;
use crate::grams::{MAX_ORDER, Signature};
use crate::query::Grams;

/// Where a signature is: its shelf and its lane there.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Slot(u32);

impl Slot {
    fn place(self) -> (usize, u64) {
        (self.0 as usize / 64, 1 << (self.0 % 64))
    }
}

/// Up to 64 signatures of one size.
struct Shelf {
    words: Box<[u64]>,
    foreign: u64,
    /// The lanes that have ever been used.
    written: u64,
}

impl Shelf {
    /// Those of `lanes` that may have the grams.
    fn having(&self, grams: &Grams, mut lanes: u64) -> u64 {
        match grams {
            Grams::One(hash) => lanes & self.words[*hash as usize & (self.words.len() - 1)],
            Grams::Any(parts) => parts.iter().fold(0, |found, part| found | self.having(part, lanes & !found)),
            Grams::All(parts) => {
                for part in parts {
                    if lanes == 0 {
                        break;
                    }
                    lanes = self.having(part, lanes);
                }
                lanes
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Shelves {
    shelves: Vec<Shelf>,
    /// By the order of their size.
    free: [Vec<Slot>; MAX_ORDER as usize + 1],
    pub bytes: usize,
}

/// For each shelf, the lanes that may hold a need.
pub(crate) struct Hits(Vec<u64>);

impl Hits {
    pub fn has(&self, slot: Slot) -> bool {
        let (shelf, lane) = slot.place();
        self.0[shelf] & lane != 0
    }
}

impl Shelves {
    /// `None` if that would take more than `max_bytes` in all.
    pub fn add(&mut self, signature: &Signature, max_bytes: usize) -> Option<Slot> {
        let bits = signature.words.len() * 64;
        let free = &mut self.free[bits.ilog2() as usize];
        if free.is_empty() && self.bytes + bits * 8 <= max_bytes {
            free.extend((0..64).rev().map(|lane| Slot(self.shelves.len() as u32 * 64 + lane)));
            self.shelves.push(Shelf { words: vec![0; bits].into(), foreign: 0, written: 0 });
            self.bytes += bits * 8;
        }
        let slot = free.pop()?;
        let (shelf, lane) = slot.place();
        let shelf = &mut self.shelves[shelf];
        if shelf.written & lane != 0 {
            shelf.words.iter_mut().for_each(|word| *word &= !lane);
        }
        shelf.written |= lane;
        shelf.foreign = shelf.foreign & !lane | if signature.is_foreign { lane } else { 0 };
        for (words, &(mut set)) in shelf.words.as_chunks_mut::<64>().0.iter_mut().zip(&signature.words) {
            while set != 0 {
                words[set.trailing_zeros() as usize % 64] |= lane;
                set &= set - 1;
            }
        }
        Some(slot)
    }

    pub fn remove(&mut self, slot: Slot) {
        self.free[self.shelves[slot.place().0].words.len().ilog2() as usize].push(slot);
    }

    pub fn hits(&self, need: &GramQuery) -> Hits {
        let unknown = |shelf: &Shelf| if need.is_wide { shelf.foreign } else { 0 };
        Hits(self.shelves.iter().map(|shelf| shelf.having(&need.grams, shelf.written) | unknown(shelf)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grams::Signer;

    #[test]
    fn files_without_a_patterns_text_are_ruled_out() {
        let (mut shelves, mut signer) = (Shelves::default(), Signer::default());
        let texts: [&[u8]; 4] =
            [b"int Page_Fault(void);", "кириллица here".as_bytes(), b"caf\xe9 au lait", "\u{212a}elvin".as_bytes()];
        let slots = texts.map(|text| shelves.add(&signer.sign(text, false).unwrap(), usize::MAX).unwrap());
        for (pattern, wanted) in [
            (r"\bPage_Fault\(", "0"),
            (r"(?i)page_(fault|table)", "0"),
            (r"int \w+\(void|au lait", "02"),
            ("(?i)КИРИЛЛИЦА", "123"),
            ("(?i)kelvin", "23"),
            ("no_such_word", ""),
            (r"(no_such_word)?\d", "0123"),
        ] {
            let hits = shelves.hits(&GramQuery::of_regex(pattern, false));
            let found: String = (0..4).filter(|&at| hits.has(slots[at])).map(|at| at.to_string()).collect();
            assert_eq!(found, wanted, "{pattern}");
        }
    }
}
