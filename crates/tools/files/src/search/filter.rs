//! Choosing files by their names.

use std::path::{Path, PathBuf};

use ignore::types::TypesBuilder;
use regex::Regex;
use toolrack_api::fs::{Ending, Kind, slashed};
use toolrack_api::{Result, clip};

use super::bad_regex;
use super::globs::{Globs, is_valid, split_literal_folders, without_anchor};

const MAX_DESCRIPTION_BYTES: usize = 200;

/// A test on the names of files. The default accepts all.
#[derive(Default)]
pub(crate) struct Filter {
    include: Globs,
    exclude: Globs,
    /// A file must match these too, if there are any.
    of_type: Globs,
    /// The folders that the one glob starts with; no others need be entered.
    only_folder: Option<PathBuf>,
    regex: Option<Regex>,
    /// The patterns as they were given, for messages.
    pub description: String,
}

impl Filter {
    /// A pattern that starts with `!` excludes.
    pub fn globs(patterns: &[String]) -> Result<Self> {
        Self::globs_in_case(patterns, false)
    }

    pub fn globs_in_case(patterns: &[String], ignore_case: bool) -> Result<Self> {
        let globs: Vec<String> = patterns.iter().flat_map(|pattern| interpretations(pattern.trim())).collect();
        let mut include = Vec::new();
        let mut exclude = Vec::new();
        for glob in &globs {
            if let Some(excluded) = glob.strip_prefix('!') {
                exclude.push(at_any_depth(excluded));
            } else if !glob.is_empty() {
                include.push(glob.as_str());
            }
        }

        Ok(Self {
            include: Globs::new(&include, ignore_case)?,
            exclude: Globs::new(&exclude.iter().map(String::as_str).collect::<Vec<_>>(), ignore_case)?,
            of_type: Globs::default(),
            only_folder: if ignore_case { None } else { only_folder(&include) },
            regex: None,
            description: clip(&patterns.join(" "), MAX_DESCRIPTION_BYTES).into(),
        })
    }

    /// Takes only files of one of ripgrep's types, such as `py`. Any other word is an extension.
    pub fn restrict_to_type(&mut self, name: &str) -> Result<()> {
        let name = name.trim().trim_start_matches(['*', '.']).to_ascii_lowercase();
        let name = match name.as_str() {
            "javascript" => "js",
            "golang" => "go",
            "c++" => "cpp",
            "c#" => "cs",
            other => other,
        };
        let types = TypesBuilder::new().add_defaults().definitions();
        let known = types.iter().find(|known| known.name() == name);
        let globs = known.map_or_else(|| vec![format!("*.{name}")], |known| known.globs().to_vec());

        self.of_type = Globs::new(&globs.iter().map(String::as_str).collect::<Vec<_>>(), false)?;
        if self.description.is_empty() {
            self.description = clip(&globs.join(" "), MAX_DESCRIPTION_BYTES).into();
        }
        Ok(())
    }

    /// Matches the name, or the path if the pattern has a slash.
    pub fn regex(pattern: &str) -> Result<Self> {
        let regex = Regex::new(pattern).map_err(|error| bad_regex(error, "leave out regex"))?;
        let description = clip(pattern, MAX_DESCRIPTION_BYTES).into();
        Ok(Self { regex: Some(regex), description, ..Self::default() })
    }

    /// A file that is accepted has one of these endings, unless there are none.
    pub fn endings(&self) -> Vec<Ending> {
        self.include.endings()
    }

    /// `relative` starts at the folder searched, and `base` is that folder's path from the workspace.
    pub fn accepts(&self, relative: &Path, kind: Kind, base: Option<&Path>) -> bool {
        if self.exclude.matches(relative, base) {
            return false;
        }
        if kind == Kind::Directory {
            return self.should_enter(relative, base);
        }
        if !self.of_type.is_empty() && !self.of_type.matches(relative, base) {
            return false;
        }
        match &self.regex {
            Some(regex) if regex.as_str().contains('/') => regex.is_match(&slashed(relative)),
            Some(regex) => relative.file_name().is_some_and(|name| regex.is_match(&name.to_string_lossy())),
            None => self.include.is_empty() || self.include.matches(relative, base),
        }
    }

    fn should_enter(&self, folder: &Path, base: Option<&Path>) -> bool {
        let Some(only_folder) = &self.only_folder else { return true };
        let is_above_or_below = |path: &Path| path.starts_with(only_folder) || only_folder.starts_with(path);
        is_above_or_below(folder) || base.is_some_and(|base| is_above_or_below(&base.join(folder)))
    }
}

/// As in `.gitignore`, `test/` leaves out every folder of that name.
fn at_any_depth(excluded: &str) -> String {
    let is_folder_name = excluded.strip_suffix('/').is_some_and(|name| !name.contains('/'));
    if is_folder_name { format!("**/{excluded}") } else { excluded.into() }
}

fn only_folder(include: &[&str]) -> Option<PathBuf> {
    let [glob] = include else { return None };
    let (folders, _) = split_literal_folders(without_anchor(glob));
    if folders.is_empty() { None } else { Some(folders.into()) }
}

/// A pattern, and what else a model may mean by it: a list with commas, or names such as `[id]` and `{{name}}`.
fn interpretations(pattern: &str) -> Vec<String> {
    let mut globs = vec![pattern.to_owned()];
    if pattern.contains(',') && !pattern.contains(['{', '[']) {
        globs.extend(pattern.split(',').map(|item| item.trim().to_owned()));
    }
    if pattern.contains('\\') {
        return globs;
    }

    let escape_brackets = |text: &str| text.replace('[', "\\[").replace(']', "\\]");
    if pattern.contains('[') {
        globs.push(escape_brackets(pattern));
        if let Some((folders, name)) = pattern.rsplit_once('/') {
            globs.push(format!("{}/{name}", escape_brackets(folders)));
        }
    }
    if pattern.contains("{{") {
        globs.push(pattern.replace("{{", "\\{\\{").replace("}}", "\\}\\}"));
    }
    globs.dedup();

    // `[[...user-id]]` is no valid glob, and so can only be a name. A bracket that is never closed stays an error.
    let is_balanced = pattern.matches('[').count() == pattern.matches(']').count();
    if globs.len() > 1 && is_balanced && globs.iter().any(|glob| is_valid(glob)) {
        globs.retain(|glob| is_valid(glob));
    }
    globs
}
