//! What the targets share. They go through the gate as a caller would, and run no command.

use std::fs;
use std::sync::LazyLock;

use toolrack::{Effect, ErrorCode, Reply, Session, Toolrack, Value};

pub struct Bench {
    scratch: tempfile::TempDir,
    pub session: Session,
    pub runtime: tokio::runtime::Runtime,
}

pub static BENCH: LazyLock<Bench> = LazyLock::new(|| {
    let scratch = tempfile::tempdir().unwrap();
    for folder in ["work/.agents/skills/one", "home/state/files/contacts"] {
        fs::create_dir_all(scratch.path().join(folder)).unwrap();
    }
    let builder = Toolrack::builder().workspace(scratch.path().join("work")).home(scratch.path().join("home"));
    let rack = builder.allow(Effect::Write).with_files().with_shell().with_skills().with_chat().build().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    Bench { scratch, session: rack.session(), runtime }
});

impl Bench {
    pub fn put(&self, name: &str, bytes: &[u8]) {
        fs::write(self.scratch.path().join(name), bytes).unwrap();
    }

    pub fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.scratch.path().join(name)).unwrap()
    }

    /// `None` for a proper refusal.
    pub fn call(&self, tool: &str, args: Value) -> Option<Reply> {
        let result = self.runtime.block_on(self.session.call(tool, args));
        result.inspect_err(|error| assert_ne!(error.code, ErrorCode::Timeout, "{error}")).ok()
    }
}

/// An input's fields, which `¦` parts.
pub fn fields<const N: usize>(mut input: &[u8]) -> [&[u8]; N] {
    std::array::from_fn(|_| {
        let end = input.windows(2).position(|pair| pair == "¦".as_bytes()).unwrap_or(input.len());
        let field = &input[..end];
        input = input.get(end + 2..).unwrap_or_default();
        field
    })
}

pub fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field).into()
}
