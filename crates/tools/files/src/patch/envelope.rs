//! The `*** Begin Patch` form.

use toolrack_api::{Result, bail};

use super::hunk::{HunkHeader, name_after_numbers};
use super::{Action, FilePatch, Hunk, unmarked_line};

const FILE_HEADERS: [(&str, Action); 3] = [
    ("*** Add File:", Action::Add),
    ("*** Delete File:", Action::Delete),
    ("*** Update File:", Action::Update { other_names: Vec::new() }),
];

pub(super) fn is_file_header(line: &str) -> bool {
    FILE_HEADERS.iter().any(|(prefix, _)| line.starts_with(prefix))
}

/// Parses the patch that starts at line `first`.
pub(super) fn parse(lines: &[&str], first: usize) -> Result<Vec<FilePatch>> {
    let mut files: Vec<FilePatch> = Vec::new();
    let mut in_file = false;
    let mut awaits_end = false;

    for (index, &line) in lines.iter().enumerate().skip(first) {
        if let Some(file) = parse_file_header(line) {
            files.push(file);
            in_file = true;
        } else if line.starts_with("*** Begin Patch") {
            in_file = false;
            awaits_end = true;
        } else if line.starts_with("*** End Patch") {
            in_file = false;
            awaits_end = false;
        } else if line.starts_with("```") && is_last_text(lines, index) {
            break;
        } else if in_file && let Some(file) = files.last_mut() {
            if !take_line(file, line) {
                return Err(unmarked_line(index, line));
            }
        } else if ["@@", "--- ", "diff --git "].iter().any(|start| line.starts_with(start)) {
            bail!(
                InvalidArguments,
                "line {} of the patch belongs to no file; put *** Update File: PATH before it",
                index + 1
            );
        }
    }
    if awaits_end {
        bail!(InvalidArguments, "the patch has no *** End Patch line, so it may have been cut off; send it whole");
    }

    for file in &mut files {
        for hunk in &mut file.hunks {
            hunk.drop_trailing_empty_lines(usize::MAX);
        }
        file.hunks.retain(|hunk| !hunk.lines.is_empty());
    }
    Ok(files)
}

fn parse_file_header(line: &str) -> Option<FilePatch> {
    for (prefix, action) in FILE_HEADERS {
        if let Some(path) = line.strip_prefix(prefix) {
            let path = path.trim().to_owned();
            return Some(FilePatch { path, action, executable: None, is_git: false, hunks: Vec::new() });
        }
    }
    None
}

/// Whether only blank lines follow line `index`.
fn is_last_text(lines: &[&str], index: usize) -> bool {
    lines.iter().skip(index + 1).all(|line| line.trim().is_empty())
}

/// Takes one line after a file's header. False if it is of no known kind.
fn take_line(file: &mut FilePatch, line: &str) -> bool {
    if let Some(destination) = line.strip_prefix("*** Move to:") {
        let source = std::mem::replace(&mut file.path, destination.trim().into());
        file.action = Action::RenameFrom(source);
        return true;
    }

    // The first hunk needs no `@@` line, and several in a row belong to one hunk.
    let after_at_signs = line.strip_prefix("@@");
    let starts_hunk = match file.hunks.last() {
        Some(last) => after_at_signs.is_some() && !last.lines.is_empty(),
        None => true,
    };
    if starts_hunk {
        file.hunks.push(Hunk::default());
    }
    let Some(hunk) = file.hunks.last_mut() else { return false };

    if let Some(header) = HunkHeader::parse(line) {
        hunk.start = Some(header.old.start);
        hunk.anchors.extend(name_after_numbers(line));
    } else if let Some(text) = after_at_signs {
        let anchor = text.trim().trim_end_matches("@@").trim();
        if !anchor.is_empty() {
            hunk.anchors.push(anchor.into());
        }
    } else if line.starts_with("*** End of File") {
        hunk.at_end = true;
    } else {
        return hunk.push(line);
    }
    true
}
