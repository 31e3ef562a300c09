//! One hunk: a run of context, removed and added lines, and what its header says about its place.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Context,
    Removed,
    Added,
}

#[derive(Debug)]
pub(super) struct HunkLine {
    pub mark: Mark,
    /// Without its LF. A CR before one is kept, since a diff of CRLF files says so.
    pub text: String,
}

impl HunkLine {
    /// Whether the file has this line before the patch.
    pub fn is_old(&self) -> bool {
        self.mark != Mark::Added
    }

    /// Whether the file has this line after the patch.
    pub fn is_new(&self) -> bool {
        self.mark != Mark::Removed
    }

    pub fn is_context(&self) -> bool {
        self.mark == Mark::Context
    }

    fn is_empty_context(&self) -> bool {
        self.is_context() && self.text.is_empty()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Hunk {
    pub(super) lines: Vec<HunkLine>,
    /// The line that the header gives for the old text, from 1.
    pub(super) start: Option<usize>,
    /// Lines that the hunk comes after, such as a class and then a method.
    pub(super) anchors: Vec<String>,
    /// The patch says that the hunk reaches the end of the file.
    pub(super) at_end: bool,
    /// Whether the file ends in a newline afterwards, if the hunk says.
    pub(super) final_newline: Option<bool>,
}

impl Hunk {
    /// The context and removed lines.
    pub(super) fn old_lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(|line| line.is_old()).map(|line| line.text.as_str())
    }

    /// The context and added lines.
    pub(super) fn new_lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(|line| line.is_new()).map(|line| line.text.as_str())
    }

    pub(super) fn only_adds(&self) -> bool {
        self.old_lines().next().is_none()
    }

    /// Whether it is `@@ -0,0`, which creates its file if there is none.
    pub fn starts_a_file(&self) -> bool {
        self.only_adds() && self.start == Some(0)
    }

    /// Takes one line of the hunk's body. False if it has no mark, and so cannot be one.
    pub(super) fn push(&mut self, line: &str) -> bool {
        // Editors and models drop the space of an empty context line.
        if line.is_empty() || line == "\r" {
            self.lines.push(HunkLine { mark: Mark::Context, text: line.into() });
            return true;
        }
        if line.starts_with("\\ ") {
            self.note_missing_newline();
            return true;
        }

        let (mark, text) = match line.split_at_checked(1) {
            Some((" ", text)) => (Mark::Context, text),
            Some(("-", text)) => (Mark::Removed, text),
            Some(("+", text)) => (Mark::Added, text),
            _ => return false,
        };
        self.lines.push(HunkLine { mark, text: text.into() });
        true
    }

    /// Takes `\ No newline at end of file`. After a removed line, that speaks only of the old file.
    fn note_missing_newline(&mut self) {
        let is_about_old_file = self.lines.last().is_some_and(|line| line.mark == Mark::Removed);
        let new_file_lacks_it = !is_about_old_file || self.final_newline == Some(false);
        self.final_newline = Some(!new_file_lacks_it);
        self.at_end = true;
    }

    /// Drops up to `count` empty lines at the end: they only separate the hunk from what follows.
    pub(super) fn drop_trailing_empty_lines(&mut self, count: usize) {
        let empty = self.lines.iter().rev().take_while(|line| line.is_empty_context()).count();
        self.lines.truncate(self.lines.len() - empty.min(count));
    }

    pub(super) fn mark_empty_lines_added(&mut self) {
        for line in &mut self.lines {
            if line.is_empty_context() {
                line.mark = Mark::Added;
            }
        }
    }
}

/// The numbers of a header such as `@@ -1,2 +3,4 @@`.
#[derive(Clone, Copy)]
pub(super) struct HunkHeader {
    pub old: LineRange,
    pub new: LineRange,
}

#[derive(Clone, Copy)]
pub(super) struct LineRange {
    pub start: usize,
    pub count: usize,
}

impl HunkHeader {
    /// `None` if the line is no header, or has no numbers.
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = line.strip_prefix("@@")?.split_whitespace();
        let old = LineRange::parse(words.next()?.strip_prefix('-')?)?;
        let new = LineRange::parse(words.next()?.strip_prefix('+')?)?;
        Some(Self { old, new })
    }
}

/// What follows the numbers of a header, where git names the function that the hunk is in.
pub(super) fn name_after_numbers(header: &str) -> Option<String> {
    let name = header.split("@@").nth(2)?.trim();
    name.contains(char::is_alphabetic).then(|| name.into())
}

impl LineRange {
    /// `START,COUNT`, or `START` for one line.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim_end_matches('@');
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        let start: u32 = start.parse().ok()?;
        let count: u32 = count.parse().ok()?;
        Some(Self { start: start as usize, count: count as usize })
    }
}
