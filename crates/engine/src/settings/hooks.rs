//! `[hooks]` as it is written.

use std::num::NonZeroU32;

use serde::Deserialize;
use toml::Spanned;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Hooks {
    pub before: Vec<WrittenHook>,
    pub after: Vec<WrittenHook>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenHook {
    pub command: Spanned<CommandLine>,
    pub tools: Option<Vec<Spanned<String>>>,
    pub timeout_secs: Option<NonZeroU32>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected shell text, or a list of a program and its arguments")]
pub(super) enum CommandLine {
    Shell(String),
    Words(Vec<String>),
}

impl CommandLine {
    /// The words to run, and how to show them.
    pub fn words(&self) -> (Vec<String>, String) {
        match self {
            Self::Shell(text) if cfg!(windows) => {
                (["powershell", "-NoProfile", "-Command", text].map(Into::into).into(), text.clone())
            }
            Self::Shell(text) => (vec!["sh".into(), "-c".into(), text.clone()], text.clone()),
            Self::Words(words) => (words.clone(), words.join(" ")),
        }
    }
}
