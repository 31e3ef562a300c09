//! The library as an embedder uses it, on real files in scratch folders.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod bytes_survive;
mod custom_tools;
mod diffs_apply;
mod groups;
#[cfg(target_os = "linux")]
mod index_agrees;
mod no_panics;

use std::fs;
use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};
use toolrack::{Builder, Effect, Reply, Result, Session, Toolrack, Value};

fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |more| more.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() }
}

/// An empty workspace and an empty toolrack home.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        fs::create_dir(scratch.path("")).unwrap();
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    fn builder(&self) -> Builder {
        Toolrack::builder().workspace(self.path("")).home(self.0.path().join("home"))
    }
}

/// The file tools, called without `await`.
struct Bench {
    scratch: Scratch,
    session: Session,
    runtime: tokio::runtime::Runtime,
}

impl Bench {
    fn new() -> Self {
        let scratch = Scratch::new();
        let session = scratch.builder().with_files().allow(Effect::Write).build().unwrap().session();
        Self { scratch, session, runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap() }
    }

    fn call(&self, tool: &str, args: Value) -> Result<Reply> {
        self.runtime.block_on(self.session.call(tool, args))
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.scratch.path(name), bytes).unwrap();
    }

    fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.scratch.path(name)).unwrap()
    }
}
