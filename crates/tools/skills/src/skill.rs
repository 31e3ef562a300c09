//! One skill, and the files in its folder.

use std::path::{Path, PathBuf};

use toolrack_api::fs::{Files, Walk};
use toolrack_api::util::Yaml;
use toolrack_api::{Place, Result, bail, clip};

use crate::front_matter::{self, Document};
use crate::{MAX_FILE_BYTES, resolve};

const MAX_NAME_BYTES: usize = 100;
const MAX_DESCRIPTION_BYTES: usize = 1500;
const MAX_RESOURCE_DEPTH: usize = 4;
/// The most room that a list of a skill's files takes in a text.
const RESOURCE_LIST_BYTES: usize = 3000;

pub(crate) struct Skill {
    pub name: String,
    /// As it was found, which may be the name of a link.
    pub folder_name: String,
    pub description: String,
    /// Its author wants it used only when a person names it.
    pub is_unlisted: bool,
    /// Its folder.
    pub root: Place,
    /// Its `SKILL.md`, with links followed.
    pub file: PathBuf,
    pub instructions: String,
}

/// Who may have put a skill where it is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// It lies in a workspace or another root, so it may be anyone's doing.
    Workspace,
    User,
}

impl Skill {
    /// Reads the skill in `folder`, whose `SKILL.md` is `file`.
    pub fn read(files: &Files, folder: &Path, file: &Path, origin: Origin) -> Result<Self> {
        let root = resolve(files, folder)?;
        let target = resolve(files, file)?;

        // A link that anyone may have made can lead to another SKILL.md, but not to just any file on the machine.
        let may_leave_root = origin == Origin::User || target.path().file_name() == file.file_name();
        let readable = if may_leave_root { &target } else { &root };
        let text = files.also_reading(readable).read_text(&target, MAX_FILE_BYTES)?;

        let Document { front_matter, body } = front_matter::split(&text)?;
        let Some(description) = description(&front_matter, body) else {
            bail!(InvalidArguments, "it is empty");
        };
        if let Some(reason) = why_unreadable(&front_matter, body, &description) {
            bail!(InvalidArguments, "{reason}");
        }
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();

        Ok(Self {
            name: name(&front_matter, &folder_name),
            folder_name,
            description,
            is_unlisted: is_true(&front_matter, "disable-model-invocation"),
            root,
            file: target.path().into(),
            instructions: body.into(),
        })
    }

    /// The skill's other files, relative to its root.
    pub fn resources(&self, files: &Files) -> Vec<String> {
        let root = self.root.path();
        let walk = Walk { no_ignore: true, max_depth: Some(MAX_RESOURCE_DEPTH), all_kinds: false };
        let Ok((found, _)) = files.also_reading(&self.root).walk(&self.root, walk, &|path, _| !is_generated(path))
        else {
            return Vec::new();
        };

        let mut resources = Vec::new();
        for file in found {
            if file.path() != self.file
                && let Ok(relative) = file.path().strip_prefix(root)
            {
                resources.push(relative.display().to_string());
            }
        }
        resources
    }

    /// The text of a file below the skill's root.
    pub fn read_resource(&self, files: &Files, file: &Place) -> Result<String> {
        files.also_reading(&self.root).read_text(file, MAX_FILE_BYTES)
    }
}

/// A skill's files on one line.
pub(crate) fn list_resources(resources: &[String]) -> String {
    clip(&resources.join(", "), RESOURCE_LIST_BYTES).into_owned()
}

/// A name without the sign by which people invoke a skill.
pub(crate) fn bare_name(name: &str) -> &str {
    name.trim_start_matches(|c: char| c.is_whitespace() || c == '/' || c == '$').trim_end()
}

fn is_generated(path: &Path) -> bool {
    path.ends_with("node_modules") || path.ends_with("__pycache__")
}

/// A field of the front matter, unless it is blank.
fn field(front_matter: &Yaml, key: &str) -> Option<String> {
    let text = front_matter.text(key)?;
    let text = text.trim();
    if text.is_empty() { None } else { Some(text.into()) }
}

/// Whether a field has one of YAML's words for true.
fn is_true(front_matter: &Yaml, key: &str) -> bool {
    let written = field(front_matter, key).unwrap_or_default().to_ascii_lowercase();
    matches!(before_comment(&written), "true" | "yes" | "on")
}

fn before_comment(text: &str) -> &str {
    text.split(" #").next().unwrap_or_default()
}

/// The name in the front matter, or else that of the folder.
fn name(front_matter: &Yaml, folder_name: &str) -> String {
    let written = field(front_matter, "name").unwrap_or_default();

    let mut name = bare_name(before_comment(&written));
    if name.is_empty() {
        name = bare_name(folder_name);
    }
    clip(name, MAX_NAME_BYTES).into_owned()
}

/// The description in the front matter, or else a line of the body.
fn description(front_matter: &Yaml, body: &str) -> Option<String> {
    let written = field(front_matter, "description");
    let description = written.as_deref().or_else(|| first_line_of_prose(body))?;
    Some(clip(description.trim_start_matches(['#', ' ']), MAX_DESCRIPTION_BYTES).into_owned())
}

/// A file with no description of its own is described by its first line, which must then be prose.
fn why_unreadable(front_matter: &Yaml, body: &str, description: &str) -> Option<&'static str> {
    const GARBLED: &str = "its text is garbled; save it as UTF-8";
    if description.chars().any(|c| c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace())) {
        return Some(GARBLED);
    }
    if field(front_matter, "description").is_some() {
        return None;
    }

    let body = body.trim();
    let first_word = description.split_whitespace().next().unwrap_or_default().to_lowercase();
    let is_symbol = |c: &char| !c.is_alphanumeric() && !c.is_whitespace();
    if body.starts_with("version https://git-lfs") {
        Some("it is only a pointer; git lfs pull fetches the file")
    } else if !body.contains(char::is_whitespace) && body.ends_with(".md") {
        Some("it is a link that was checked out as text")
    } else if first_word.starts_with("<<<<<<<") {
        Some("it has a merge conflict")
    } else if ["<!doctype", "<html", "<?xml", "{", "404:"].iter().any(|start| first_word.starts_with(start)) {
        Some("it is not Markdown")
    } else if matches!(first_word.as_str(), "name:" | "description:") || first_word.starts_with("--") {
        Some("its front matter must start and end with a line of ---")
    } else if body.contains(|c: char| c.is_control() && !c.is_whitespace())
        || description.chars().filter(is_symbol).count() * 3 > description.chars().count()
    {
        Some(GARBLED)
    } else {
        None
    }
}

/// The first line that is no heading, or else the first heading.
fn first_line_of_prose(body: &str) -> Option<&str> {
    let mut lines = body.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.clone().next();
    lines.find(|line| !line.starts_with('#')).or(first)
}
