//! Windows has no `fork`, so a parser runs on a thread. That only keeps its panics from the rest of the program.

use std::time::Duration;
use std::{io, thread};

use crate::Parser;

/// Large, since a stack overflow would end the whole program.
const PARSER_STACK_BYTES: usize = 256 << 20;

/// It does nothing, since parsers run on a thread here.
pub fn init_parsers(_parsers: &[Parser]) {}

/// What `parser` gives, or `None` if it panicked. It runs on a thread, unconfined, and with no limit on time or memory.
pub fn isolated(parser: &Parser, options: &str, input: &[u8]) -> io::Result<Option<Vec<u8>>> {
    limited(parser.max_time, parser.max_memory_bytes, || (parser.parse)(options, input))
}

/// Like `isolated`, for a closure.
pub fn limited(
    _max_time: Duration,
    _max_memory_bytes: u64,
    work: impl FnOnce() -> Vec<u8> + Send,
) -> io::Result<Option<Vec<u8>>> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, work)?;
        Ok(worker.join().ok())
    })
}
