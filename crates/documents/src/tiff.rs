//! The pages of a TIFF. Its header points to the first page's directory, and each directory to the next.
//!
//! Decoders read only the first, so another page is had by pointing the header at it. Nothing is decoded here.

const MAX_PAGES: usize = 10_000;
const POINTER_OFFSET: usize = 4;
const ENTRY_BYTES: usize = 12;

/// The pointer to each page, as the file spells it.
fn pointers(bytes: &[u8]) -> Vec<[u8; 4]> {
    let is_little_endian = bytes.starts_with(b"II*\0");
    if !is_little_endian && !bytes.starts_with(b"MM\0*") {
        return Vec::new();
    }
    let number = |digits: &[u8]| {
        let add = |sum: usize, byte: &u8| (sum << 8) | usize::from(*byte);
        if is_little_endian { digits.iter().rev().fold(0, add) } else { digits.iter().fold(0, add) }
    };

    let mut pointers = Vec::new();
    let mut at = POINTER_OFFSET;
    while let Some(&pointer) = bytes.get(at..).and_then(<[u8]>::first_chunk::<4>)
        && let Some(count) = bytes.get(number(&pointer)..).and_then(<[u8]>::first_chunk::<2>)
        && pointer != [0; 4]
        && !pointers.contains(&pointer)
        && pointers.len() < MAX_PAGES
    {
        pointers.push(pointer);
        at = number(&pointer) + count.len() + number(count) * ENTRY_BYTES;
    }
    pointers
}

/// How many pages it has, or 0 if it is no TIFF of the usual size.
pub fn page_count(bytes: &[u8]) -> usize {
    pointers(bytes).len()
}

/// Makes this page, counted from 1, the first. A page that it lacks changes nothing.
pub fn turn_to(bytes: &mut [u8], page: usize) {
    if let Some(pointer) = pointers(bytes).get(page.wrapping_sub(1)) {
        bytes[POINTER_OFFSET..POINTER_OFFSET + pointer.len()].copy_from_slice(pointer);
    }
}
