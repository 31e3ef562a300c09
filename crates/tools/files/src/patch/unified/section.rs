//! The part of a unified diff that is about one file, and what its headers mean.

use toolrack_api::{Result, bail};

use crate::patch::names::{NamePair, git_names, is_missing, parse_name, path_below_prefixes};
use crate::patch::{Action, FilePatch, Hunk};

/// Git's header for a file that was empty starts with the hash of no bytes.
const EMPTY_FILE_INDEX: &str = "index e69de29";

/// All that the diff says about one file.
#[derive(Default)]
pub(super) struct Section {
    pub has_name_lines: bool,
    /// From the `---` line.
    old_name: Option<String>,
    /// From the `+++` line.
    new_name: Option<String>,
    is_git: bool,
    /// From the `diff --git` line, which has both names even for a new file.
    git_names: Option<NamePair<String>>,
    was_empty: bool,
    is_added: bool,
    is_deleted: bool,
    /// `RenameFrom` or `CopyFrom`.
    transfer: Option<Action>,
    /// Where the rename or copy goes.
    destination: Option<String>,
    executable: Option<bool>,
    pub hunks: Vec<Hunk>,
}

impl Section {
    /// `names` is what follows `diff --git `.
    pub fn git(names: &str) -> Self {
        Self { git_names: git_names(names), is_git: true, ..Self::default() }
    }

    pub fn awaits_name_lines(&self) -> bool {
        self.is_git && !self.has_name_lines && self.hunks.is_empty()
    }

    pub fn take_name_lines(&mut self, lines: &NamePair<&str>) {
        self.has_name_lines = true;
        self.old_name = parse_name(lines.old);
        self.new_name = parse_name(lines.new);
        self.is_added |= is_missing(lines.old);
        self.is_deleted |= is_missing(lines.new);
    }

    /// Ignores a line that is none of git's extra headers.
    pub fn take_git_header(&mut self, line: &str) -> Result<()> {
        if line.starts_with(EMPTY_FILE_INDEX) {
            self.was_empty = true;
        } else if let Some(mode) = line.strip_prefix("new file mode ") {
            self.is_added = true;
            self.take_mode(mode)?;
        } else if let Some(mode) = line.strip_prefix("deleted file mode ") {
            self.is_deleted = true;
            self.take_mode(mode)?;
        } else if let Some(mode) = line.strip_prefix("new mode ") {
            self.take_mode(mode)?;
        } else if let Some(source) = line.strip_prefix("rename from ") {
            self.transfer = parse_name(source).map(Action::RenameFrom);
        } else if let Some(source) = line.strip_prefix("copy from ") {
            self.transfer = parse_name(source).map(Action::CopyFrom);
        } else if let Some(destination) = line.strip_prefix("rename to ").or(line.strip_prefix("copy to ")) {
            self.destination = parse_name(destination);
        }
        Ok(())
    }

    fn take_mode(&mut self, mode: &str) -> Result<()> {
        let is_regular_file = mode.starts_with("100");
        if !is_regular_file {
            bail!(Unsupported, "the patch changes a symbolic link or a submodule (mode {mode}); leave that out");
        }
        self.executable = Some(mode.trim().ends_with("755"));
        Ok(())
    }

    pub fn finish(mut self) -> Result<FilePatch> {
        let (path, action) = self.path_and_action()?;
        // A hunk that removes nothing makes the deletion fit only an empty file.
        if self.is_deleted && self.was_empty {
            self.hunks.push(Hunk::default());
        }
        Ok(FilePatch { path, action, executable: self.executable, is_git: self.is_git, hunks: self.hunks })
    }

    fn path_and_action(&self) -> Result<(String, Action)> {
        if let Some(transfer) = &self.transfer
            && let Some(destination) = &self.destination
        {
            return Ok((destination.clone(), transfer.clone()));
        }

        let names = match self.certain_name() {
            Some(name) => vec![name],
            None => self.possible_names(),
        };
        let mut names = names.into_iter().map(str::to_owned);
        let Some(path) = names.next() else {
            bail!(InvalidArguments, "a part of the patch names no file; give it --- a/PATH and +++ b/PATH lines");
        };

        let action = if self.is_added {
            Action::Add
        } else if self.is_deleted {
            Action::Delete
        } else {
            Action::Update { other_names: names.collect() }
        };
        Ok((path, action))
    }

    /// The file's name, if the headers leave no doubt about which prefix to drop.
    fn certain_name(&self) -> Option<&str> {
        if let Some(NamePair { old, new }) = &self.git_names {
            if old == new {
                return Some(old);
            }
            if let Some(path) = path_below_prefixes(old, new) {
                return Some(path);
            }
        }

        match (self.old_name.as_deref(), self.new_name.as_deref()) {
            (Some(old), Some(new)) if self.is_added || self.is_deleted || self.is_git => path_below_prefixes(old, new),
            (Some(old), Some(new)) if old.starts_with("a/") => new.strip_prefix("b/"),
            (Some(old), None) => old.strip_prefix("a/"),
            (None, Some(new)) => new.strip_prefix("b/"),
            _ => None,
        }
    }

    /// The names that the file may have, the likeliest first.
    fn possible_names(&self) -> Vec<&str> {
        let old = self.old_name.as_deref();
        let Some(new) = self.new_name.as_deref() else { return old.into_iter().collect() };

        let readings = [
            Some(new),
            old,
            old.and_then(|old| path_below_prefixes(old, new)),
            // Models also write `a/` on both sides, or a prefix on only one.
            new.strip_prefix("a/"),
            new.strip_prefix("b/"),
        ];
        readings.into_iter().flatten().collect()
    }
}
