//! A file, old text, new text, and line operations. In plain text, a unique match must be replaced as it stands.

#![no_main]

use toolrack::json;
use toolrack_fuzz::{BENCH, fields, text};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [content, old, new, operations] = fields(input);
    BENCH.put("work/f", content);
    if let Ok(operations) = serde_json::from_slice::<toolrack::Value>(operations) {
        BENCH.call("edit", json!({ "path": "f", "operations": operations, "dry_run": true }));
    }
    let is_plain = [content, old, new].concat().iter().all(|byte| matches!(byte, b'\n' | b'\t' | b' '..=b'~'));
    let (content, old, new) = (text(content), text(old), text(new));
    let edited = BENCH.call("edit", json!({ "path": "f", "old_text": old, "new_text": new, "dry_run": true }));
    if is_plain
        && !content.starts_with("%PDF-")
        && !old.is_empty()
        && old != new
        && content.contains(&old)
        && content.find(&old) == content.rfind(&old)
    {
        assert_eq!(edited.unwrap().data["sha256"], toolrack_api::util::sha256(content.replace(&old, &new).as_bytes()));
    }
});
