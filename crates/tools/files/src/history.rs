//! A finished change as a unified diff.

use toolrack_api::fs::Files;
use toolrack_api::fs::journal::{Action, Past, Version, Versions};
use toolrack_api::fs::text::Document;
use toolrack_api::{Place, Result};

use crate::editing::Diff;

/// Once a diff is this long, the other files are only counted.
const MAX_BYTES: usize = 100_000;

/// Which way a change is shown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    AsMade,
    AsUndone,
}

/// Whether `path` is among `paths` or inside one. No paths means all.
pub(crate) fn is_among(path: &std::path::Path, paths: &[Place]) -> bool {
    paths.is_empty() || paths.iter().any(|place| path.starts_with(place.path()))
}

/// The moves of a change, and then the diff of each file. If there are any `paths`, only of those.
pub(crate) fn diff_of(past: &Past, paths: &[Place], direction: Direction, files: &Files) -> Result<String> {
    let scope = files.scope();
    let mut text = String::new();
    for changed in past.changed_paths(files) {
        let Action::MovedTo(to) = &changed.action else { continue };
        if text.len() < MAX_BYTES && (is_among(&changed.path, paths) || is_among(to, paths)) {
            let (from, to) = if direction == Direction::AsMade { (&changed.path, to) } else { (to, &changed.path) };
            text += &format!("rename from {}\nrename to {}\n", scope.show(from), scope.show(to));
        }
    }

    for mut versions in past.versions(files, |path| is_among(path, paths))? {
        files.cancel().check()?;
        if text.len() >= MAX_BYTES {
            text += "[more files follow; name some in paths]\n";
            break;
        }
        if direction == Direction::AsUndone {
            std::mem::swap(&mut versions.before, &mut versions.after);
            versions.modes = versions.modes.map(|(before, after)| (after, before));
        }
        text += &diff_of_file(&scope.show(&versions.path), &versions);
    }
    Ok(text)
}

fn diff_of_file(name: &str, versions: &Versions) -> String {
    let mut text = String::new();
    if let Some((before, after)) = versions.modes {
        text += &format!("{name}: mode {before:o} became {after:o}\n");
    }
    let verb = match (&versions.before, &versions.after) {
        (Version::Absent, Version::Absent) => return text,
        (Version::Absent, _) => "created",
        (_, Version::Absent) => "deleted",
        _ => "edited",
    };

    let diff = match (text_of(&versions.before), text_of(&versions.after)) {
        (Ok(before), Ok(after)) => Diff::new(name, &before, &after).text,
        (Err(reason), _) | (_, Err(reason)) => return format!("{text}{name}: {verb}; not shown, since {reason}\n"),
    };
    if diff.is_empty() {
        let detail = if verb == "edited" { "only in its line ends or encoding" } else { "empty" };
        return format!("{text}{name}: {verb}, {detail}\n");
    }

    match verb {
        "created" => text + &diff.replacen(&format!("--- a/{name}\n"), "--- /dev/null\n", 1),
        "deleted" => text + &diff.replacen(&format!("+++ b/{name}\n"), "+++ /dev/null\n", 1),
        _ => text + &diff,
    }
}

/// The error says why it has none.
fn text_of(version: &Version) -> std::result::Result<String, &'static str> {
    match version {
        Version::File(bytes) => match Document::parse(bytes, None) {
            Ok(document) => Ok(document.text().into()),
            Err(_) => Err("it is binary"),
        },
        Version::Link(target) => Ok(format!("(a link to {})\n", target.display())),
        Version::Withheld(reason) => Err(reason),
        _ => Ok(String::new()),
    }
}
