//! Whatever happens to the files, a rack with an index answers as one that scans.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{FileExt, symlink};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::sample::select;
use toolrack::{Session, Toolrack, Value, json};
use toolrack_index::Index;

use crate::{Scratch, seeded};

const WORDS: &[&str] = &[
    "alpha_one",
    "Alpha_Two",
    "kelvin",
    "\u{212a}elvin",
    "café",
    "CAFÉ",
    "Привет",
    "x.y(z)",
    "foo",
    "bar",
    " ",
    "\n",
    "\r\n",
    "\0",
];
const PIECES: &[&str] = &[
    "alpha_one",
    "alpha_(one|two)",
    "Alpha_Tw?o",
    "kelvin",
    "café",
    "привет",
    r"x\.y\(",
    "(foo|bar)",
    "(foo)?",
    "(bar)+",
    "fo[ox]",
    r"\w+",
    r"\b",
    ".",
    r"\n",
    "$",
    "|",
    " ",
    "(?i)",
    r"(?-u:\xE9)",
    "(?x) b a r ",
];
const RULES: &[&str] = &["", "a", "*.c", "b/\n", "/a/b", "*\n!a\n!*.c", "!f", "a/**/f"];
const RULE_FILES: &[&str] = &[
    ".gitignore",
    "a/.gitignore",
    "a/b/.ignore",
    ".rgignore",
    ".git/info/exclude",
    "a/.git/info/exclude",
    "../.ignore",
];
const GLOBS: &[&str] = &["*", "*.c", "f", "a/**", "**/b/*", "!a", "*.{c,env}", "a.c/*"];

#[derive(Debug, Clone)]
enum Step {
    Write(String, Vec<u8>),
    Overwrite(String, Vec<u8>),
    Remove(String),
    Rename(String, String),
    HardLink(String, String),
    Symlink(String, String),
    Deny(&'static str),
    Settle,
    Call(&'static str, Value),
}

fn paths() -> impl Strategy<Value = String> {
    let inside =
        (prop::collection::vec(select(&["a", "b", "a.c"][..]), 0..3), select(&["f", "g.c", "a", "b", ".env"][..]));
    let inside = inside.prop_map(|(folders, name)| [folders, vec![name]].concat().join("/"));
    prop_oneof![12 => inside, 1 => select(&["../outside", ".git", "a/.git", ".gitignore"][..]).prop_map(Into::into)]
}

fn contents() -> impl Strategy<Value = Vec<u8>> {
    (prop::collection::vec(select(WORDS), 0..6), 0..10).prop_map(|(words, form)| match (words.concat(), form) {
        (text, 0) => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        (text, 1) => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        (text, 2) => encoding_rs::WINDOWS_1252.encode(&text).0.into(),
        (text, 3) => ("filler\n".repeat(3000) + &text).into(),
        (text, _) => text.into(),
    })
}

fn calls() -> impl Strategy<Value = Step> {
    let pattern = prop::collection::vec(select(PIECES), 1..3).prop_map(|pieces| pieces.concat());
    let folder = select(&[".", ".", ".", "a", "a/b"][..]);
    (pattern, folder, select(GLOBS), any::<[bool; 2]>(), 0..8).prop_map(|(pattern, path, glob, [one, two], tool)| {
        match tool {
            0 => Step::Call("glob", json!({ "pattern": glob, "path": path, "max_depth": one.then_some(2) })),
            1 => Step::Call("list_files", json!({ "path": path, "recursive": true })),
            2 => Step::Call("atomic_ops", json!({ "action": "search", "path": path, "pattern": pattern })),
            3 => Step::Call("grep", json!({ "pattern": pattern, "path": path, "include": glob, "output": "files" })),
            _ => Step::Call("grep", json!({ "pattern": pattern, "path": path, "ignore_case": one, "multiline": two })),
        }
    })
}

fn steps() -> impl Strategy<Value = Step> {
    prop_oneof![
        10 => (paths(), contents()).prop_map(|(path, bytes)| Step::Write(path, bytes)),
        3 => (paths(), contents()).prop_map(|(path, bytes)| Step::Overwrite(path, bytes)),
        2 => (select(RULE_FILES), select(RULES)).prop_map(|(path, rules)| Step::Write(path.into(), rules.into())),
        2 => paths().prop_map(Step::Remove),
        4 => (paths(), paths()).prop_map(|(from, to)| Step::Rename(from, to)),
        3 => (paths(), paths()).prop_map(|(from, to)| Step::HardLink(from, to)),
        1 => (paths(), paths()).prop_map(|(from, to)| Step::Symlink(from, to)),
        1 => select(&["none", "b", "!.env"][..]).prop_map(Step::Deny),
        2 => Just(Step::Settle),
        14 => calls(),
    ]
}

struct Pair {
    scratch: Scratch,
    indexed: Toolrack,
    sessions: [Session; 2],
    runtime: tokio::runtime::Runtime,
    /// The tools that have found something.
    finders: RefCell<BTreeSet<&'static str>>,
}

impl Pair {
    fn new() -> Self {
        let scratch = Scratch::new();
        deny(&scratch, "none");
        let builder = || scratch.builder().with_files().settings_file(scratch.path("../settings.toml"));
        let (indexed, scanning) = (builder().build().unwrap(), builder().no_index().build().unwrap());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let sessions = [indexed.session(), scanning.session()];
        Self { sessions, scratch, indexed, runtime, finders: RefCell::default() }
    }

    /// A step that the files do not permit is left out.
    fn take(&self, step: Step) {
        let path = |name: &str| -> PathBuf {
            let path = self.scratch.path(name);
            let _ = fs::create_dir_all(path.parent().unwrap());
            path
        };
        let _ = match step {
            Step::Write(name, bytes) => fs::write(path(&name), bytes),
            Step::Overwrite(name, bytes) => fs::File::options().write(true).open(path(&name)).and_then(|file| {
                let time = file.metadata()?.modified()?;
                file.write_all_at(&bytes, 0).and_then(|()| file.set_modified(time))
            }),
            Step::Remove(name) => fs::remove_file(path(&name)).or_else(|_| fs::remove_dir_all(path(&name))),
            Step::Rename(from, to) => fs::rename(path(&from), path(&to)),
            Step::HardLink(from, to) => fs::hard_link(path(&from), path(&to)),
            Step::Symlink(from, to) => symlink(path(&from), path(&to)),
            Step::Deny(pattern) => return deny(&self.scratch, pattern),
            Step::Settle => {
                let started = Instant::now();
                let state = toolrack_engine::SessionState::of(&self.indexed.session()).unwrap();
                while !state.engine().state::<Index>().is_complete() {
                    assert!(started.elapsed() < Duration::from_secs(30), "the index never catches up");
                    std::thread::sleep(Duration::from_millis(1));
                }
                return;
            }
            Step::Call(tool, args) => {
                let call = |session: &Session| self.runtime.block_on(session.call(tool, args.clone()));
                let [indexed, scanned] =
                    self.sessions.each_ref().map(|it| call(it).map(|reply| (reply.text, reply.data)));
                if indexed.as_ref().is_ok_and(|(_, data)| has_findings(data)) {
                    self.finders.borrow_mut().insert(tool);
                }
                return assert_eq!(indexed, scanned, "{tool} {args}");
            }
        };
    }
}

fn has_findings(data: &Value) -> bool {
    ["files", "matches", "entries"].into_iter().any(|key| data[key].as_array().is_some_and(|found| !found.is_empty()))
}

fn deny(scratch: &Scratch, pattern: &str) {
    let settings = format!("[search]\nindex_min_files = 0\n[files]\ndeny_paths = ['{pattern}']");
    fs::write(scratch.path("../settings.toml"), settings).unwrap();
}

#[test]
fn through_random_changes_and_patterns() {
    let config = proptest::test_runner::Config { max_shrink_time: 30_000, ..seeded(20) };
    let finders = RefCell::new(BTreeSet::<&str>::new());
    proptest!(config, |(steps in prop::collection::vec(steps(), 200))| {
        let pair = Pair::new();
        let start = [Step::Call("glob", json!({ "pattern": "*" })), Step::Settle];
        start.into_iter().chain(steps).for_each(|step| pair.take(step));
        finders.borrow_mut().extend(pair.finders.take());
    });
    // Two errors agree too, and so do two empty answers.
    assert_eq!(finders.into_inner(), BTreeSet::from(["atomic_ops", "glob", "grep", "list_files"]));
}
