//! A tool's name and its arguments, which are coerced and planned.

#![no_main]

use toolrack_fuzz::{BENCH, fields, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [tool, arguments] = fields(input);
    if let Ok(arguments) = serde_json::from_slice(arguments) {
        BENCH.runtime.block_on(BENCH.session.explain(&text(tool), arguments));
    }
});
