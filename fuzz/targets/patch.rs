//! A file and a patch.

#![no_main]

use toolrack::json;
use toolrack_fuzz::{BENCH, fields, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [content, patch] = fields(input);
    BENCH.put("work/f", content);
    BENCH.call("apply_patch", json!({ "patch": text(patch), "dry_run": true }));
    assert_eq!(BENCH.get("work/f"), content);
});
