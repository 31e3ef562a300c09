//! The open items, the recurring ones, the contacts, and some words. Adding must keep all that was typed.

#![no_main]

use toolrack::json;
use toolrack_fuzz::{BENCH, fields, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [open, recurring, contacts, words] = fields(input);
    for (name, bytes) in [("TODO", open), ("TODO.RECUR", recurring), ("TODO.DONE", b""), ("contacts/ACTIVE", contacts)]
    {
        BENCH.put(&format!("home/state/files/{name}.md"), bytes);
    }
    BENCH.call("todo_update", json!({ "action": "add", "content": text(words), "people": ["North"] }));
    assert!(BENCH.get("home/state/files/TODO.md").starts_with(open));
    BENCH.call("todo_update", json!({ "action": "complete", "content": text(words) }));
});
