//! A skill's file.

#![no_main]

use toolrack::json;
use toolrack_fuzz::BENCH;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    BENCH.put("work/.agents/skills/one/SKILL.md", input);
    let found = BENCH.call("skill_search", json!({})).unwrap();
    for skill in found.data["skills"].as_array().unwrap() {
        assert!(
            BENCH.call("skill_load", json!({ "name": skill["name"] })).is_some(),
            "{skill} is listed, and does not load"
        );
    }
});
