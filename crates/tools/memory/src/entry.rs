//! What is remembered.

use std::collections::HashSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolrack_api::util::{random_name, sha256};
use toolrack_api::{Result, bail, on_one_line};
use unicode_normalization::UnicodeNormalization;

use crate::scope::sees_personal;

const MAX_CONTENT_BYTES: usize = 128 << 10;
const MAX_LABEL_CHARS: usize = 200;
const MAX_TAGS: usize = 32;
const MAX_SPEAKER_BYTES: usize = 40;
const MAX_SPEAKER_WORDS: usize = 3;

// A fact stands alone. A transcript entry is one turn of a conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    #[default]
    Fact,
    Transcript,
}

// Who sees an entry: one project, or every workspace.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    #[default]
    Project,
    Personal,
}

impl Scope {
    /// The project that an entry of this scope belongs to, if it is saved in `project`.
    pub fn owner(self, project: &str) -> Option<String> {
        let is_personal = self == Self::Personal && sees_personal(project);
        if is_personal { None } else { Some(project.into()) }
    }
}

/// One memory.
// Results and export lines have the fields in this order.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Entry {
    /// What the other memory tools take as `id`.
    pub id: String,
    /// A fact, or a turn of a conversation.
    pub kind: Kind,
    /// The workspace or chat. A personal entry has none.
    pub project: Option<String>,
    /// The conversation in which it was saved.
    pub thread: String,
    /// Saving under the same key replaces the entry.
    pub key: Option<String>,
    /// A short heading.
    pub title: Option<String>,
    /// Such as decision, preference or bugfix.
    #[serde(rename = "type")]
    pub category: Option<String>,
    /// In lower case.
    pub tags: Vec<String>,
    /// The text. A listing cuts it short.
    pub content: String,
    /// Whether `memory_context` always starts with it.
    pub pinned: bool,
    /// Whether it is hidden.
    pub forgotten: bool,
    /// When it was first saved, as in 2024-01-05T09:00:00Z.
    #[schemars(with = "String")]
    pub created: Timestamp,
    /// When it last changed.
    #[schemars(with = "String")]
    pub updated: Timestamp,
}

/// An entry's content, split as `Name: text` if it is a turn that starts so.
pub(crate) struct Speech<'a> {
    pub speaker: Option<&'a str>,
    pub text: &'a str,
}

impl Entry {
    /// A fact of this moment, with no labels.
    pub fn new(content: String, project: Option<String>, thread: String) -> Self {
        let time = now();
        Self {
            id: random_id(),
            kind: Kind::Fact,
            project,
            thread,
            key: None,
            title: None,
            category: None,
            tags: Vec::new(),
            content,
            pinned: false,
            forgotten: false,
            created: time,
            updated: time,
        }
    }

    /// Normalizes the labels, and refuses what is empty or too large.
    pub fn validated(mut self) -> Result<Self> {
        if self.content.trim().is_empty() {
            bail!(InvalidArguments, "content is empty; give the text to remember");
        }
        if self.content.len() > MAX_CONTENT_BYTES {
            bail!(TooLarge, "content is over {} KiB; save it in parts, or as a file", MAX_CONTENT_BYTES >> 10);
        }

        self.key = optional_line(self.key);
        self.title = optional_line(self.title);
        self.category = optional_label(self.category);
        self.tags = normalize_tags(self.tags);
        self.thread = on_one_line(&self.thread);

        if self.tags.len() > MAX_TAGS {
            bail!(TooLarge, "an entry takes up to {MAX_TAGS} tags");
        }
        check_label_length("key", self.key.as_deref())?;
        check_label_length("title", self.title.as_deref())?;
        check_label_length("type", self.category.as_deref())?;
        check_label_length("thread", Some(&self.thread))?;
        for tag in &self.tags {
            check_label_length("a tag", Some(tag))?;
        }
        Ok(self)
    }

    pub fn scope(&self) -> Scope {
        if self.project.is_some() { Scope::Project } else { Scope::Personal }
    }

    /// The content with no regard to case or spacing.
    pub fn normalized_content(&self) -> String {
        normalize_label(&self.content)
    }

    pub fn speech(&self) -> Speech<'_> {
        if self.kind == Kind::Transcript
            && let Some((name, text)) = self.content.split_once(": ")
            && looks_like_a_name(name)
        {
            return Speech { speaker: Some(name), text };
        }
        Speech { speaker: None, text: &self.content }
    }

    /// Takes the labels that `other` has and this entry lacks.
    pub fn adopt_labels(&mut self, other: Self) {
        self.key = self.key.take().or(other.key);
        self.title = self.title.take().or(other.title);
        self.category = self.category.take().or(other.category);

        let mut tags = std::mem::take(&mut self.tags);
        tags.extend(other.tags);
        self.tags = normalize_tags(tags);
        self.tags.truncate(MAX_TAGS);
    }

    /// The start of the entry's line in a result: its id, its date, and what is not usual about it.
    pub fn heading(&self) -> String {
        let mut details = vec![self.updated.strftime("%F").to_string()];
        if self.kind == Kind::Transcript {
            details.push("transcript".into());
        }
        if self.project.is_none() {
            details.push("personal".into());
        }
        if self.pinned {
            details.push("pinned".into());
        }
        if self.forgotten {
            details.push("forgotten".into());
        }
        if let Some(category) = &self.category {
            details.push(category.clone());
        }
        if let Some(key) = &self.key {
            details.push(format!("key {key}"));
        }

        let details = details.join(", ");
        match &self.title {
            Some(title) => format!("{} ({details}) {title}:", self.id),
            None => format!("{} ({details})", self.id),
        }
    }
}

fn looks_like_a_name(text: &str) -> bool {
    text.len() <= MAX_SPEAKER_BYTES && text.split(' ').count() <= MAX_SPEAKER_WORDS && !text.contains('\n')
}

fn check_label_length(name: &str, label: Option<&str>) -> Result<()> {
    if label.is_some_and(|label| label.chars().count() > MAX_LABEL_CHARS) {
        bail!(TooLarge, "{name} is over {MAX_LABEL_CHARS} characters; put the detail in content");
    }
    Ok(())
}

pub(crate) fn random_id() -> String {
    random_name('m')
}

/// An id that is the same whenever `text` is.
pub(crate) fn derived_id(text: &str) -> String {
    format!("m{:.12}", sha256(text.as_bytes()))
}

/// The present, as exactly as the store keeps it.
pub(crate) fn now() -> Timestamp {
    in_whole_milliseconds(Timestamp::now())
}

pub(crate) fn in_whole_milliseconds(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}

/// A type or a tag as it is stored.
fn normalize_label(text: &str) -> String {
    on_one_line(text).to_lowercase().nfc().collect()
}

/// A type as it is stored. A blank one is none.
pub(crate) fn optional_label(text: Option<String>) -> Option<String> {
    let label = normalize_label(&text?);
    if label.is_empty() { None } else { Some(label) }
}

/// A key, title or thread as it is stored. A blank one is none.
pub(crate) fn optional_line(text: Option<String>) -> Option<String> {
    let line = on_one_line(&text?);
    if line.is_empty() { None } else { Some(line) }
}

/// Tags as they are stored, each once. Models also write them with commas or a `#`.
pub(crate) fn normalize_tags(given: Vec<String>) -> Vec<String> {
    let mut tags = Vec::new();
    let mut seen = HashSet::new();
    for written in given.iter().flat_map(|group| group.split(',')) {
        // PostgreSQL could not read a list with a NUL in it.
        let tag = normalize_label(written.replace('\0', "").trim().trim_start_matches('#'));
        if !tag.is_empty() && seen.insert(tag.clone()) {
            tags.push(tag);
        }
    }
    tags
}
