//! The `*** Begin Patch` form.

use toolrack_api::{Result, bail};

use super::unified::hunk_numbers;
use super::{Action, FilePatch, Hunk, unmarked_line};

const FILE_LINES: [(&str, Action); 3] = [
    ("*** Add File:", Action::Add),
    ("*** Delete File:", Action::Delete),
    ("*** Update File:", Action::Update { or_else: Vec::new() }),
];

pub(super) fn is_file_line(line: &str) -> bool {
    FILE_LINES.iter().any(|(start, _)| line.starts_with(start))
}

pub(super) fn parse(lines: &[&str], first: usize) -> Result<Vec<FilePatch>> {
    let (mut files, mut inside): (Vec<FilePatch>, _) = (Vec::new(), true);
    let mut is_open = false;
    for (number, &line) in lines.iter().enumerate().skip(first) {
        if let Some((path, action)) =
            FILE_LINES.iter().find_map(|(start, action)| Some((line.strip_prefix(start)?, action)))
        {
            files.push(FilePatch {
                path: path.trim().into(),
                action: action.clone(),
                executable: None,
                is_git: false,
                hunks: Vec::new(),
            });
            inside = true;
        } else if line.starts_with("*** Begin Patch") || line.starts_with("*** End Patch") {
            (inside, is_open) = (false, line.starts_with("*** Begin"));
        } else if line.starts_with("```") && lines[number + 1..].iter().all(|rest| rest.trim().is_empty()) {
            break;
        } else if let Some(file) = files.last_mut().filter(|_| inside) {
            if !take_line(file, line) {
                return Err(unmarked_line(number, line));
            }
        } else if line.starts_with("@@") || line.starts_with("--- ") {
            bail!(
                InvalidArguments,
                "line {} of the patch belongs to no file; put *** Update File: PATH before it",
                number + 1
            );
        }
    }
    if is_open {
        bail!(InvalidArguments, "the patch has no *** End Patch line, so it may have been cut off; send it whole");
    }
    for file in &mut files {
        file.hunks.iter_mut().for_each(|hunk| hunk.drop_blank_tail(usize::MAX));
        file.hunks.retain(|hunk| !hunk.lines.is_empty());
    }
    Ok(files)
}

fn take_line(file: &mut FilePatch, line: &str) -> bool {
    if let Some(target) = line.strip_prefix("*** Move to:") {
        file.action = Action::RenameFrom(std::mem::replace(&mut file.path, target.trim().into()));
        return true;
    }
    let header = line.strip_prefix("@@");
    if file.hunks.last().is_none_or(|hunk| header.is_some() && !hunk.lines.is_empty()) {
        file.hunks.push(Hunk::default());
    }
    let Some(hunk) = file.hunks.last_mut() else { return false };
    match (header.map(|text| text.trim().trim_end_matches("@@").trim()), hunk_numbers(line)) {
        (Some(_), Some((start, ..))) => hunk.start = Some(start),
        (Some(""), _) => {}
        (Some(anchor), _) => hunk.anchors.push(anchor.into()),
        (None, _) if line.starts_with("*** End of File") => hunk.at_end = true,
        (None, _) => return hunk.push(line),
    }
    true
}
