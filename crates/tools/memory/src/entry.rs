//! What is remembered.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolrack_api::util::{random_name, sha256};
use toolrack_api::{Result, bail, on_one_line};
use unicode_normalization::UnicodeNormalization;

const MAX_CONTENT_BYTES: usize = 128 << 10;
const MAX_LABEL_CHARS: usize = 200;
const MAX_TAGS: usize = 32;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    #[default]
    Fact,
    Transcript,
}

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
        (self == Self::Project || !sees_personal(project)).then(|| project.into())
    }
}

/// How the project of a chat begins. A workspace's is an absolute path.
pub(crate) const CHAT_PREFIX: &str = "chat:";

/// Others read a chat and write in it, so its memory is sealed off.
pub(crate) fn sees_personal(project: &str) -> bool {
    !project.starts_with(CHAT_PREFIX)
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Entry {
    pub id: String,
    pub kind: Kind,
    /// The workspace. A personal entry has none.
    pub project: Option<String>,
    pub thread: String,
    pub key: Option<String>,
    pub title: Option<String>,
    #[serde(rename = "type")]
    pub category: Option<String>,
    pub tags: Vec<String>,
    pub content: String,
    pub pinned: bool,
    pub forgotten: bool,
    pub created: Timestamp,
    pub updated: Timestamp,
}

/// An id that is the same whenever `text` is.
pub(crate) fn id_from(text: &str) -> String {
    format!("m{:.12}", sha256(text.as_bytes()))
}

pub(crate) fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default()
}

/// A type or a tag as it is stored.
pub(crate) fn label(text: &str) -> String {
    on_one_line(text).to_lowercase().nfc().collect()
}

/// Tags as they are stored. Models also write them with commas or a `#`.
pub(crate) fn tags(given: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut tags: Vec<String> = Vec::new();
    for group in given {
        tags.extend(group.split(',').map(|tag| label(tag.trim().trim_start_matches('#'))));
    }
    let mut seen = std::collections::HashSet::new();
    tags.retain(|tag| !tag.is_empty() && seen.insert(tag.clone()));
    tags
}

impl Entry {
    /// A fact of this moment, with no labels.
    pub fn new(content: String, project: Option<String>, thread: String) -> Self {
        let (id, time, (key, title, category, tags)) = (random_name('m'), now(), Default::default());
        let (kind, pinned, forgotten) = Default::default();
        Self {
            id,
            kind,
            project,
            thread,
            key,
            title,
            category,
            tags,
            content,
            pinned,
            forgotten,
            created: time,
            updated: time,
        }
    }

    /// Tidies the labels, and refuses what is empty or too large.
    pub fn checked(mut self) -> Result<Self> {
        if self.content.trim().is_empty() {
            bail!(InvalidArguments, "content is empty; give the text to remember");
        }
        if self.content.len() > MAX_CONTENT_BYTES {
            bail!(TooLarge, "content is over {} KiB; save it in parts, or as a file", MAX_CONTENT_BYTES >> 10);
        }
        let tidy = |text: Option<String>, form: fn(&str) -> String| Some(form(&text?)).filter(|text| !text.is_empty());
        (self.key, self.title) = (tidy(self.key, on_one_line), tidy(self.title, on_one_line));
        (self.category, self.tags, self.thread) =
            (tidy(self.category, label), tags(self.tags), on_one_line(&self.thread));
        if self.tags.len() > MAX_TAGS {
            bail!(TooLarge, "an entry takes up to {MAX_TAGS} tags");
        }
        let single = [("key", &self.key), ("title", &self.title), ("type", &self.category)];
        let labels = single.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()?)));
        for (name, text) in labels.chain([("thread", &self.thread)]).chain(self.tags.iter().map(|tag| ("a tag", tag))) {
            if text.chars().count() > MAX_LABEL_CHARS {
                bail!(TooLarge, "{name} is over {MAX_LABEL_CHARS} characters; put the detail in content");
            }
        }
        Ok(self)
    }

    pub fn scope(&self) -> Scope {
        if self.project.is_some() { Scope::Project } else { Scope::Personal }
    }

    /// The content with no regard to case or spacing.
    pub fn essence(&self) -> String {
        label(&self.content)
    }

    /// Who speaks, if this is a turn that starts as `Name: `, and what is said.
    pub fn speech(&self) -> (Option<&str>, &str) {
        let is_name = |name: &str| name.len() <= 40 && name.split(' ').count() <= 3 && !name.contains('\n');
        match self.content.split_once(": ") {
            Some((name, said)) if self.kind == Kind::Transcript && is_name(name) => (Some(name), said),
            _ => (None, &self.content),
        }
    }

    /// Takes the labels that `other` has and this entry lacks.
    pub fn adopt_labels(&mut self, other: Self) {
        self.key = self.key.take().or(other.key);
        self.title = self.title.take().or(other.title);
        self.category = self.category.take().or(other.category);
        self.tags = tags(std::mem::take(&mut self.tags).into_iter().chain(other.tags));
        self.tags.truncate(MAX_TAGS);
    }

    /// The start of the entry's line in a result: its id, its date, and what is not usual about it.
    pub fn heading(&self) -> String {
        let marks = [
            (self.kind == Kind::Transcript).then_some("transcript"),
            self.project.is_none().then_some("personal"),
            self.pinned.then_some("pinned"),
            self.forgotten.then_some("forgotten"),
            self.category.as_deref(),
        ];
        let marks: String = marks.into_iter().flatten().map(|mark| format!(", {mark}")).collect();
        let key = self.key.as_ref().map(|key| format!(", key {key}")).unwrap_or_default();
        let title = self.title.as_ref().map(|title| format!(" {title}:")).unwrap_or_default();
        format!("{} ({}{marks}{key}){title}", self.id, self.updated.strftime("%F"))
    }
}
