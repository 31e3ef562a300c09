//! Unified and git diffs.

mod body;
mod section;

use toolrack_api::{Result, bail};

use super::FilePatch;
use super::names::NamePair;
use section::Section;

pub(super) fn parse(lines: &[&str]) -> Result<Vec<FilePatch>> {
    let mut sections: Vec<Section> = Vec::new();
    let mut index = 0;
    while let Some(&line) = lines.get(index) {
        if let Some(names) = line.strip_prefix("diff --git ") {
            sections.push(Section::git(names));
            index += 1;
        } else if let Some(names) = name_lines_at(lines, index) {
            take_name_lines(&mut sections, &names);
            index += 2;
        } else if line.starts_with("@@") {
            index = take_hunk(&mut sections, lines, index)?;
        } else {
            take_other_line(&mut sections, line, index)?;
            index += 1;
        }
    }
    sections.into_iter().map(Section::finish).collect()
}

/// What follows `--- ` and `+++ `, if those two lines start at `index`.
fn name_lines_at<'a>(lines: &[&'a str], index: usize) -> Option<NamePair<&'a str>> {
    let old = lines.get(index)?.strip_prefix("--- ")?;
    let new = lines.get(index + 1)?.strip_prefix("+++ ")?;
    Some(NamePair { old, new })
}

/// They start a section, unless a `diff --git` line has just done so.
fn take_name_lines(sections: &mut Vec<Section>, names: &NamePair<&str>) {
    match sections.last_mut() {
        Some(section) if section.awaits_name_lines() => section.take_name_lines(names),
        _ => {
            let mut section = Section::default();
            section.take_name_lines(names);
            sections.push(section);
        }
    }
}

/// Gives the index of the line after the hunk.
fn take_hunk(sections: &mut [Section], lines: &[&str], header_index: usize) -> Result<usize> {
    let Some(section) = sections.last_mut() else {
        bail!(
            InvalidArguments,
            "the hunk at line {} names no file; put --- a/PATH and +++ b/PATH before it",
            header_index + 1
        );
    };
    let (hunk, next_index) = body::parse_hunk(lines, header_index)?;
    if !hunk.lines.is_empty() {
        section.hunks.push(hunk);
    }
    Ok(next_index)
}

/// A line outside any hunk: one of git's extra headers, or prose.
fn take_other_line(sections: &mut [Section], line: &str, index: usize) -> Result<()> {
    let is_binary_notice = line.starts_with("Binary files ") && line.ends_with(" differ");
    if is_binary_notice || line.starts_with("GIT binary patch") {
        bail!(Unsupported, "the patch changes a binary file at line {}; leave that out", index + 1);
    }

    if super::envelope::is_file_header(line) {
        bail!(
            InvalidArguments,
            "line {} of the patch is in the *** Begin Patch form; use one form for all files",
            index + 1
        );
    }

    let Some(section) = sections.last_mut() else { return Ok(()) };
    if !section.hunks.is_empty() {
        return Ok(());
    }
    if section.has_name_lines && !line.trim().is_empty() && !line.starts_with("diff ") {
        bail!(InvalidArguments, "line {} of the patch is in no hunk; put a line @@ before it", index + 1);
    }
    section.take_git_header(line)
}
