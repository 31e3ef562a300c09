//! Reading stdin or a file, up to a limit.

use std::io::{self, Read};

/// All that `source` holds, or `None` if that is more than `max_bytes`.
pub fn read_at_most(source: impl Read, max_bytes: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    source.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > max_bytes {
        return Ok(None);
    }
    Ok(Some(bytes))
}
