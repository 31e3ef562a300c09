//! A way around a fault of office_oxide 0.1.16, which would give deleted text as current.
//!
//! A `.doc` keeps the formats of its letters in pages of up to 101 runs. That crate passes over a page with 64 or more.
//! So it gets a copy of the file in which each such page is split in two.

use std::io::{Cursor, Write};

use cfb::CompoundFile;

use crate::archive::read_within_limit;
use crate::old_office::WORD_STREAM;

const PAGE_BYTES: usize = 512;
const MOST_RUNS_READ: usize = 63;
// Places in the file's header.
const VERSION_AT: usize = 0x02;
const FLAGS_AT: usize = 0x0A;
const PAGE_LIST_AT: usize = 0xFA;
const FIRST_VERSION_WITH_THAT_HEADER: u32 = 0xC1;
const SECOND_TABLE_FLAG: u32 = 0x0200;

fn number_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// `None` if no page needs it, or the file is too damaged to tell.
pub(crate) fn with_small_pages(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut file = CompoundFile::open(Cursor::new(bytes.to_vec())).ok()?;
    let mut document = read_within_limit(file.open_stream(WORD_STREAM).ok()?).ok()?;
    if number_at(&document, VERSION_AT)? & 0xFFFF < FIRST_VERSION_WITH_THAT_HEADER {
        return None;
    }
    let table_name = if number_at(&document, FLAGS_AT)? & SECOND_TABLE_FLAG == 0 { "/0Table" } else { "/1Table" };
    let mut table = read_within_limit(file.open_stream(table_name).ok()?).ok()?;

    // The list has one more place in the text than it has pages, and then the number of each page.
    let list_start = number_at(&document, PAGE_LIST_AT)? as usize;
    let page_count = (number_at(&document, PAGE_LIST_AT + 4)? as usize).checked_sub(4)? / 8;
    let mut page_numbers = Vec::new();
    for index in 0..page_count {
        let number = number_at(&table, list_start + (page_count + 1 + index) * 4)?;
        let page = document.chunks_exact(PAGE_BYTES).nth(number as usize)?.to_vec();
        let runs = usize::from(page[PAGE_BYTES - 1]);
        if runs <= MOST_RUNS_READ {
            page_numbers.push(number);
            continue;
        }
        for half in [0..runs / 2, runs / 2..runs] {
            document.resize(document.len().next_multiple_of(PAGE_BYTES), 0);
            page_numbers.push((document.len() / PAGE_BYTES) as u32);
            document.extend(with_only(&page, half)?);
        }
    }
    if page_numbers.len() == page_count {
        return None;
    }

    // The crate does not use the places, so they stay zero.
    let mut list = vec![0; (page_numbers.len() + 1) * 4];
    list.extend(page_numbers.iter().flat_map(|number| number.to_le_bytes()));
    let place_and_length = [(table.len() as u32).to_le_bytes(), (list.len() as u32).to_le_bytes()].concat();
    document[PAGE_LIST_AT..PAGE_LIST_AT + 8].copy_from_slice(&place_and_length);
    table.extend(list);

    for (name, stream) in [(WORD_STREAM, document), (table_name, table)] {
        let mut written = file.create_stream(name).ok()?;
        written.write_all(&stream).and_then(|()| written.flush()).ok()?;
    }
    Some(file.into_inner().into_inner())
}

/// A page has the limits of its runs, then where each one's format is in the page, and last their count.
fn with_only(page: &[u8], runs: std::ops::Range<usize>) -> Option<Vec<u8>> {
    let formats_at = (usize::from(page[PAGE_BYTES - 1]) + 1) * 4;
    let limits = page.get(runs.start * 4..(runs.end + 1) * 4)?;
    let formats = page.get(formats_at + runs.start..formats_at + runs.end)?;
    let start = [limits, formats].concat();

    let mut part = page.to_vec();
    part.get_mut(..start.len())?.copy_from_slice(&start);
    part[PAGE_BYTES - 1] = runs.len() as u8;
    Some(part)
}
