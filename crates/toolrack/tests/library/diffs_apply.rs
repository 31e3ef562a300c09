//! A diff of A and B, applied to A, gives B. The diffs come from the real git.

use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;
use toolrack::json;

use crate::{Bench, seeded};

/// Few different lines, so that hunks fit in many places, and some that look like a diff's own.
const LINES: &[&str] =
    &["a", "a", "b", "", " ", "  a", "\tb", "-- x", "++ y", "-- ", "@@ z", "```", "é", "\\ n", "diff --git a b"];

fn texts(endings: &'static [&'static str]) -> impl Strategy<Value = String> {
    (prop::collection::vec((select(LINES), select(endings)), 0..14), any::<bool>()).prop_map(
        |(lines, final_newline)| {
            let text: String = lines.into_iter().flat_map(<[&str; 2]>::from).collect();
            if final_newline { text } else { text.trim_end_matches(['\r', '\n']).into() }
        },
    )
}

fn git_diff(bench: &Bench, context: usize) -> String {
    let output = Command::new("git")
        .args(["diff", "--no-index", "--no-prefix", &format!("-U{context}"), "old/f", "new/f"])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .current_dir(bench.scratch.path(""))
        .output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

fn round_trip(endings: &'static [&'static str], least_context: usize) {
    let bench = Bench::new();
    proptest!(seeded(200), |(a in texts(endings), b in texts(endings), context in least_context..4)| {
        prop_assume!(a != b);
        for (name, content) in [("old/f", &a), ("new/f", &b), ("f", &a)] {
            std::fs::create_dir_all(bench.scratch.path(name).parent().unwrap()).unwrap();
            bench.put(name, content);
        }
        let patch = git_diff(&bench, context);
        let applied = bench.call("apply_patch", json!({ "patch": patch }));
        prop_assert!(applied.is_ok(), "{:?}\n{}", applied, patch);
        prop_assert_eq!(String::from_utf8(bench.get("f")).unwrap(), b, "{}", patch);
    });
}

#[test]
fn with_lf() {
    round_trip(&["\n"], 0);
}

#[test]
fn with_crlf() {
    round_trip(&["\r\n"], 0);
}

/// Without context, a diff that adds an LF line to a CRLF file is just what a model would send, and gets CRLF.
#[test]
fn with_mixed_endings() {
    round_trip(&["\n", "\r\n"], 1);
}

#[test]
fn the_diff_that_edit_returns_applies_too() {
    let bench = Bench::new();
    proptest!(seeded(200), |(a in texts(&["\n"]), b in texts(&["\n"]))| {
        prop_assume!(a != b && !a.is_empty());
        bench.put("f", &a);
        let rehearsed = bench.call("edit", json!({ "path": "f", "old_text": a, "new_text": b, "dry_run": true })).unwrap();
        bench.call("apply_patch", json!({ "patch": rehearsed.data["diff"] })).unwrap();
        prop_assert_eq!(String::from_utf8(bench.get("f")).unwrap(), b);
    });
}
