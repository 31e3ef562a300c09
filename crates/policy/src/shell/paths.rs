//! The paths that commands change, and which of them are too much to change unasked.

use std::path::{Component, Path, PathBuf};

use super::analysis::Analysis;
use crate::{UNKNOWN, Word};

/// How the names of disks in `/dev/` start.
const DISK_PREFIXES: &[&str] =
    &["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "dm-", "md", "loop"];
/// Patterns that match all in a folder, or all that is hidden in it.
const MATCH_ALL_PATTERNS: &[&str] = &["*", ".*", "**", ".[!.]*", ".??*"];
/// How many paths the braces in one word are expanded to.
const MAX_EXPANSIONS: usize = 64;
/// How many alternatives are taken from one pair of braces.
const MAX_ALTERNATIVES: usize = MAX_EXPANSIONS / 2;

/// What a command does to a folder and to all that is in it.
#[derive(Clone, Copy)]
pub(super) enum RecursiveChange {
    Remove,
    ModesOrOwners,
}

impl RecursiveChange {
    fn verb(self) -> &'static str {
        match self {
            Self::Remove => "removes",
            Self::ModesOrOwners => "changes the modes or owners in",
        }
    }
}

impl Analysis<'_> {
    /// The absolute path, without `.` and `..`. `None` for a relative path from an unknown folder.
    pub(super) fn absolute_path(&self, path: &str) -> Option<PathBuf> {
        let mut absolute = if path.starts_with('/') { PathBuf::new() } else { self.cwd.clone()? };
        for component in Path::new(path).components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => {
                    absolute.pop();
                }
                _ => absolute.push(component),
            }
        }
        Some(absolute)
    }

    /// Like `absolute_path`, and also `None` if any part of the path is unknown.
    pub(super) fn known_path(&self, path: &str) -> Option<PathBuf> {
        if path.contains(UNKNOWN) {
            return None;
        }
        self.absolute_path(path)
    }

    /// Notes that a command changes, moves or removes `target`.
    pub(super) fn note_change(&mut self, target: &str) {
        if let Some(path) = self.known_path(target) {
            self.script.changed.push(path);
        }
    }

    /// Notes that a command writes into `target`, which is destructive if that is a disk.
    pub(super) fn note_write(&mut self, target: &str) {
        self.note_change(target);
        self.note_unlinked(target);
        if let Some(path) = self.absolute_path(target)
            && is_disk_device(&path)
        {
            self.mark_destructive(format!("it writes to the disk device {}", path.display()));
        }
    }

    /// Marks the script as destructive if the change reaches too far from any of `targets`.
    pub(super) fn check_recursive_change(&mut self, change: RecursiveChange, targets: &[Word]) {
        for target in targets {
            for path in expand_braces(&target.text) {
                if let Some(reached) = self.overreach(&path) {
                    self.mark_destructive(format!("it {} {reached}", change.verb()));
                    return;
                }
                if matches!(change, RecursiveChange::Remove) {
                    self.script.removed.extend(self.wholly_reached(&path));
                }
            }
        }
    }

    pub(super) fn note_unlinked(&mut self, target: &str) {
        for path in expand_braces(target).iter().filter(|path| !path.is_empty() && !path.starts_with(UNKNOWN)) {
            let (known_part, pattern) = split_before_pattern(path);
            let Some(path) = self.absolute_path(if known_part.is_empty() { "." } else { known_part }) else { continue };
            self.script.unlinked.push(if pattern.is_empty() { path } else { path.join("*") });
        }
    }

    /// The path of which `target` means all, as `data` and `data/*` do.
    pub(super) fn wholly_reached(&self, target: &str) -> Option<PathBuf> {
        let (known_part, pattern) = split_before_pattern(target);
        let means_all = pattern.is_empty() || MATCH_ALL_PATTERNS.contains(&pattern.trim_end_matches('/'));
        if means_all && !target.is_empty() { self.absolute_path(known_part) } else { None }
    }

    /// Describes what a recursive command on `target` would reach that it must not reach unasked.
    fn overreach(&self, target: &str) -> Option<String> {
        if target.is_empty() || target.starts_with(UNKNOWN) {
            return None;
        }
        let (known_part, pattern) = split_before_pattern(target);
        let path = self.absolute_path(known_part)?;
        if path.parent().is_none() {
            return Some("/".to_owned());
        }

        let reaches_all_of_path = pattern.is_empty() || MATCH_ALL_PATTERNS.contains(&pattern.trim_end_matches('/'));
        if reaches_all_of_path {
            if self.context.home.as_ref().is_some_and(|home| home.starts_with(&path)) {
                return Some("the home folder".to_owned());
            }
            if self.context.workspace.as_ref().is_some_and(|workspace| workspace.starts_with(&path)) {
                return Some("the whole workspace".to_owned());
            }
        }

        if self.context.writable.iter().any(|root| self.root_covers(root, &path)) {
            return None;
        }
        Some(format!("{}, which is outside the writable roots", path.display()))
    }

    /// Whether `path` is writable because `root` is.
    fn root_covers(&self, root: &Path, path: &Path) -> bool {
        // A home below /tmp is still a home, so only a root within the home covers a path there.
        if let Some(home) = &self.context.home
            && path.starts_with(home)
            && !root.starts_with(home)
        {
            return false;
        }
        path.starts_with(root)
    }
}

fn is_disk_device(path: &Path) -> bool {
    let Some(device) = path.to_str().and_then(|path| path.strip_prefix("/dev/")) else { return false };
    DISK_PREFIXES.iter().any(|prefix| device.starts_with(prefix))
}

/// Splits a path before its first component with a wildcard or an unknown part: `a/b*/c` gives `a/` and `b*/c`.
fn split_before_pattern(path: &str) -> (&str, &str) {
    let components = path.split_inclusive('/');
    let known_components = components.take_while(|component| !component.contains(['*', '?', '[', UNKNOWN]));
    path.split_at(known_components.map(str::len).sum())
}

/// The words that braces stand for: `a{b,c}` gives `ab` and `ac`.
fn expand_braces(text: &str) -> Vec<String> {
    let mut pending = vec![text.to_owned()];
    let mut expanded = Vec::new();

    while let Some(text) = pending.pop() {
        if expanded.len() + pending.len() >= MAX_EXPANSIONS {
            break;
        }
        if let Some((up_to_close, after)) = text.split_once('}')
            && let Some((before, alternatives)) = up_to_close.rsplit_once('{')
            && alternatives.contains(',')
        {
            for alternative in alternatives.split(',').take(MAX_ALTERNATIVES) {
                pending.push(format!("{before}{alternative}{after}"));
            }
        } else {
            expanded.push(text);
        }
    }
    expanded
}
