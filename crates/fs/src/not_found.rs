//! The error for a missing path, which names what may have been meant.

use std::path::{Path, PathBuf};

use toolrack_types::{Error, error};

use crate::{Access, Files, Walk};

/// Bounds the time that an error takes in a large tree.
const MAX_ENTRIES: usize = 20_000;
/// A name that is less like the wanted one is no guess.
const MIN_LIKENESS: f64 = 0.7;
const MAX_COMPARED_BYTES: usize = 300;

/// From 0 to 1. A name that differs only in its extension is nearly the same.
fn likeness_of_names(wanted: &Path, other: &Path) -> f64 {
    let lower = |name: Option<&std::ffi::OsStr>| name.unwrap_or_default().to_string_lossy().to_lowercase();
    let stems = strsim::normalized_damerau_levenshtein(&lower(wanted.file_stem()), &lower(other.file_stem()));
    if lower(wanted.extension()) == lower(other.extension()) { stems } else { stems - 0.15 }
}

/// How many folders of `wanted` are also on the way to `other`, less a little for each of its other ones.
fn likeness_of_folders(wanted: &Path, other: &Path) -> f64 {
    let wanted = wanted.parent().unwrap_or(wanted);
    let mut score = 0.0;
    for folder in other.parent().unwrap_or(other) {
        score += if wanted.iter().any(|name| name == folder) { 0.1 } else { -0.02 };
    }
    score
}

impl Files {
    /// The error for a missing path. It names the nearest one that exists, if that is near enough.
    pub fn not_found(&self, path: &Path) -> Error {
        let remedy = match self.nearest_to(path) {
            Some(near) => format!("did you mean {}?", self.scope.show(&near)),
            None => "glob finds files by name".into(),
        };
        error!(NotFound, "{} does not exist; {remedy}", self.scope.show(path))
    }

    fn nearest_to(&self, path: &Path) -> Option<PathBuf> {
        if path.file_name()?.len() > MAX_COMPARED_BYTES {
            return None;
        }
        // These may be ignored, or outside the workspace.
        let siblings = path.parent()?.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut candidates: Vec<PathBuf> = siblings.take(MAX_ENTRIES).collect();

        let workspace = self.scope.roots().workspace.as_deref().filter(|workspace| path.starts_with(workspace));
        if let Some(workspace) = workspace {
            let scope = self.scope.clone();
            let mut builder = Walk::default().builder(workspace, &self.scope);
            builder.filter_entry(move |entry| {
                !scope.is_never_walked(entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()))
            });
            candidates.extend(builder.build().flatten().skip(1).take(MAX_ENTRIES).map(ignore::DirEntry::into_path));
        }

        let mut scored = Vec::new();
        for other in candidates {
            let likeness = likeness_of_names(path, &other);
            if likeness >= MIN_LIKENESS && other != path {
                scored.push((likeness + likeness_of_folders(path, &other), other));
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        let may_be_named =
            |other: &PathBuf| self.admit_path(other, other.is_dir(), Access::Read).is_ok() && !self.hides(other);
        scored.into_iter().map(|(_, other)| other).find(may_be_named)
    }
}
