//! Patches as models and git write them: parsing, and finding where each hunk goes.

mod apply;
mod envelope;
mod names;
mod unified;

pub(crate) use apply::{apply, drops_bom, new_file};

use toolrack_api::{Result, bail};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mark {
    Same,
    Removed,
    Added,
}

#[derive(Debug, Default)]
pub(crate) struct Hunk {
    /// Without their LFs. A CR before one is kept, since a diff of CRLF files says so.
    lines: Vec<(Mark, String)>,
    /// The line that the header gives for the old text, from 1.
    start: Option<usize>,
    /// Lines that the hunk comes after, such as a class and then a method.
    anchors: Vec<String>,
    at_end: bool,
    /// Whether the file ends in a newline afterwards, if the hunk says.
    final_newline: Option<bool>,
}

impl Hunk {
    fn side(&self, without: Mark) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(move |(mark, _)| *mark != without).map(|(_, line)| line.as_str())
    }

    fn only_adds(&self) -> bool {
        self.side(Mark::Added).next().is_none()
    }

    /// Whether it is `@@ -0,0`, which creates its file if there is none.
    pub fn starts_a_file(&self) -> bool {
        self.only_adds() && self.start == Some(0)
    }

    /// Takes one line of a body. False if it is none.
    fn push(&mut self, line: &str) -> bool {
        let mark = match line.bytes().next() {
            // Editors and models drop the space of an empty context line.
            _ if line.is_empty() || line == "\r" => {
                self.lines.push((Mark::Same, line.into()));
                return true;
            }
            Some(b' ') => Mark::Same,
            Some(b'-') => Mark::Removed,
            Some(b'+') => Mark::Added,
            Some(b'\\') if line.starts_with("\\ ") => {
                self.at_end = true;
                self.final_newline =
                    Some(matches!(self.lines.last(), Some((Mark::Removed, _))) && self.final_newline != Some(false));
                return true;
            }
            _ => return false,
        };
        self.lines.push((mark, line[1..].into()));
        true
    }

    /// Drops up to `count` empty lines at the end: they part the hunk from what follows.
    fn drop_blank_tail(&mut self, count: usize) {
        let blank = self.lines.iter().rev().take_while(|(mark, line)| *mark == Mark::Same && line.is_empty()).count();
        self.lines.truncate(self.lines.len() - blank.min(count));
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Action {
    Add,
    Delete,
    /// With other names that the same headers may mean, as `--- f.orig` and `+++ f` do.
    Update {
        or_else: Vec<String>,
    },
    RenameFrom(String),
    CopyFrom(String),
}

/// What a patch does to one file.
#[derive(Debug)]
pub(crate) struct FilePatch {
    pub path: String,
    pub action: Action,
    pub executable: Option<bool>,
    /// Git describes each file against the tree as it was before the whole patch.
    pub is_git: bool,
    pub hunks: Vec<Hunk>,
}

fn opens(line: &str) -> bool {
    ["*** Begin Patch", "diff ", "--- ", "@@"].iter().any(|start| line.starts_with(start))
        || envelope::is_file_line(line)
}

/// Marks where fenced blocks end, and blanks the prose after them. A fence that leaves the blocks unbalanced is a
/// line of a Markdown file that lacks its mark, and stays for the parser to refuse.
fn without_fences(mut lines: Vec<&str>, first: usize) -> Vec<&str> {
    let fences: Vec<usize> = (0..lines.len()).filter(|&at| lines[at].starts_with("```")).collect();
    let is_fenced = fences.iter().filter(|&&at| at < first).count() % 2 == 1;
    let mut later = fences.iter().copied().filter(|&at| at > first && is_fenced);
    while let Some(close) = later.next() {
        let reopen = later.next();
        if reopen.is_some_and(|at| !lines.get(at + 1).is_some_and(|next| opens(next))) {
            break;
        }
        let end = reopen.map_or(lines.len(), |at| at + 1);
        lines[close..end].fill(unified::BREAK);
    }
    lines
}

pub(crate) fn parse(patch: &str) -> Result<Vec<FilePatch>> {
    let patch = patch.strip_prefix('\u{feff}').unwrap_or(patch);
    let mut lines: Vec<&str> = patch.strip_suffix('\n').unwrap_or(patch).split('\n').collect();
    let first = lines.iter().position(|line| opens(line)).unwrap_or(0);
    // If even the headers end in CRLF, that is how the patch travelled, and says nothing about the files.
    if lines.get(first).is_some_and(|line| line.ends_with('\r')) {
        lines.iter_mut().for_each(|line| *line = line.strip_suffix('\r').unwrap_or(line));
    }
    let is_envelope = lines.get(first).is_some_and(|line| line.starts_with("*** "));
    let mut files =
        if is_envelope { envelope::parse(&lines, first)? } else { unified::parse(&without_fences(lines, first))? };
    // An empty line in a new file often lacks its plus.
    let added = files
        .iter_mut()
        .filter(|file| file.action == Action::Add)
        .flat_map(|file| &mut file.hunks)
        .flat_map(|hunk| &mut hunk.lines);
    added.filter(|(mark, line)| *mark == Mark::Same && line.is_empty()).for_each(|(mark, _)| *mark = Mark::Added);
    if files.is_empty() {
        bail!(
            InvalidArguments,
            "the patch names no file. Send a unified diff (--- a/PATH, +++ b/PATH, @@, then lines marked ' ', - or +) or the *** Begin Patch form"
        );
    }
    let is_empty = |file: &&FilePatch| {
        matches!(file.action, Action::Update { .. }) && file.hunks.is_empty() && file.executable.is_none()
    };
    if let Some(file) = files.iter().find(is_empty) {
        bail!(InvalidArguments, "the patch has no hunk for {}; start each with a line @@", file.path);
    }
    Ok(files)
}

fn unmarked_line(number: usize, line: &str) -> toolrack_api::Error {
    let line = toolrack_api::clip(line, 80);
    toolrack_api::error!(
        InvalidArguments,
        "line {} of the patch, {line:?}, must start with a space, - or +",
        number + 1
    )
}
