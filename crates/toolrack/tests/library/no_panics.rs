//! Whatever a model sends, the answer is a result or a proper error, and a refused call changes nothing.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use toolrack::{ErrorCode, Value, json};

use crate::{Bench, seeded};

fn soup(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

const TEXT: &[&str] =
    &["a", "b", "é", "中", " ", "  ", "\t", "\n", "\n", "\r\n", "\r", "\u{a0}", "\u{feff}", "\u{fffd}", "{"];
const PATCH: &[&str] = &[
    "--- a/f\n+++ b/f\n",
    "@@\n",
    "@@ -1 +1 @@\n",
    "@@ -0,0 +9,2 @@\n",
    "@@ a\n",
    " a\n",
    "-a\n",
    "-\n",
    "+é\n",
    "+\r\n",
    "\n",
    " \n",
    "-\tb\n",
    "\\ No newline\n",
    "*** Begin Patch\n",
    "*** Update File: f\n",
    "*** End of File\n",
    "diff --git é é\n",
    "```\n",
    "é\n",
    "- 中\n",
];

fn calls() -> impl Strategy<Value = (&'static str, Value)> {
    let number = || select(&[i64::MIN, -3, -1, 0, 1, 2, 3, 9, i64::MAX][..]);
    let operation = (select(&["replace", "insert", "delete"][..]), 0..5, 0..5, soup(TEXT, 3)).prop_map(
        |(kind, start, end, content)| json!({ "type": kind, "start": start, "end": end, "content": content }),
    );
    let pattern = || soup(&["a", "^", "$", "\\n", "\n", ".", "*", "\\s", "é", "\\b", "(", ")", "|", "(?-u:.)"], 4);
    prop_oneof![
        4 => (soup(TEXT, 6), soup(TEXT, 6), any::<bool>())
            .prop_map(|(old, new, all)| ("edit", json!({ "path": "f", "old_text": old, "new_text": new, "replace_all": all }))),
        1 => prop::collection::vec(operation, 0..4).prop_map(|list| ("edit", json!({ "path": "f", "operations": list }))),
        4 => soup(PATCH, 8).prop_map(|patch| ("apply_patch", json!({ "patch": format!("--- a/f\n+++ b/f\n@@\n{patch}") }))),
        1 => soup(PATCH, 8).prop_map(|patch| ("apply_patch", json!({ "patch": patch }))),
        1 => [number(), number(), number(), number()]
            .prop_map(|[a, b, c, d]| ("read", json!({ "path": "f", "start_line": a, "end_line": b, "limit": c, "start_column": d }))),
        2 => (pattern(), any::<bool>(), 0..3, number())
            .prop_map(|(pattern, multiline, context, offset)| ("grep", json!({ "pattern": pattern, "multiline": multiline, "context": context, "offset": offset }))),
        1 => (pattern(), soup(&["$", "1", "{", "}", "é", "\n"], 4), select(&["search", "replace"][..]))
            .prop_map(|(pattern, replacement, action)| ("atomic_ops", json!({ "action": action, "pattern": pattern, "replacement": replacement }))),
    ]
}

#[test]
fn odd_calls_on_odd_files() {
    let bench = Bench::new();
    let succeeded = RefCell::new(BTreeSet::new());
    proptest!(seeded(3000), |(content in soup(TEXT, 14), (tool, args) in calls())| {
        bench.put("f", &content);
        if let Err(error) = bench.call(tool, args) {
            prop_assert_ne!(error.code, ErrorCode::Failed, "{}", error);
            prop_assert_eq!(bench.get("f"), content.as_bytes());
        } else {
            succeeded.borrow_mut().insert(tool);
        }
    });
    // A tool that refused every call would pass the rest.
    assert_eq!(succeeded.into_inner(), BTreeSet::from(["apply_patch", "atomic_ops", "edit", "grep", "read"]));
}
