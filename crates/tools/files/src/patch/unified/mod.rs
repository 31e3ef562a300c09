//! Unified and git diffs. A hunk's counts settle what is in doubt, and never overrule its body.

use toolrack_api::{Result, bail};

use super::names::{common_rest, git_pair, is_missing, name};
use super::{Action, FilePatch, Hunk, Mark, unmarked_line};

/// Stands for the lines between fenced blocks. No patch has it, since it is no line.
pub(super) const BREAK: &str = "\n";
const EMPTY_BLOB: &str = "index e69de29";

/// The old start, old count and new count of `@@ -1,2 +3,4 @@`.
pub(super) fn hunk_numbers(header: &str) -> Option<(usize, usize, usize)> {
    let mut sides = header.strip_prefix("@@")?.split_whitespace();
    let mut side = |sign| {
        let text = sides.next()?.strip_prefix(sign)?.trim_end_matches('@');
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        Some((start.parse::<u32>().ok()? as usize, count.parse::<u32>().ok()? as usize))
    };
    let ((start, old), (_, new)) = (side('-')?, side('+')?);
    Some((start, old, new))
}

/// All that the headers say about one file.
#[derive(Default)]
struct Section {
    old: Option<String>,
    new: Option<String>,
    is_git: bool,
    /// The names on the `diff --git` line, which has both even for a new file.
    pair: Option<(String, String)>,
    was_empty: bool,
    has_names: bool,
    added: bool,
    deleted: bool,
    /// The source, and whether it stays.
    from: Option<(String, bool)>,
    to: Option<String>,
    executable: Option<bool>,
    hunks: Vec<Hunk>,
}

impl Section {
    fn git_header(&mut self, line: &str) -> Result<()> {
        let after = |start: &str| line.strip_prefix(start);
        self.was_empty |= line.starts_with(EMPTY_BLOB);
        if let Some(mode) = after("new file mode ").or(after("new mode ")).or(after("deleted file mode ")) {
            self.added |= line.starts_with("new file");
            self.deleted |= line.starts_with("deleted");
            if !mode.starts_with("100") {
                bail!(Unsupported, "the patch changes a symbolic link or a submodule (mode {mode}); leave that out");
            }
            self.executable = Some(mode.trim().ends_with("755"));
        } else if let Some(source) = after("rename from ").or(after("copy from ")) {
            self.from = name(source).map(|source| (source, line.starts_with("copy")));
        } else if let Some(target) = after("rename to ").or(after("copy to ")) {
            self.to = name(target);
        }
        Ok(())
    }

    /// The names that the file may have, the likeliest first.
    fn names(&self) -> Vec<String> {
        let rest = |old: &Option<String>, new: &Option<String>| common_rest(old.as_ref()?, new.as_ref()?);
        let bare = |name: &Option<String>, prefix| Some(name.as_ref()?.strip_prefix(prefix)?.to_owned());
        let (first, second) = self.pair.clone().unzip();
        let certain = match (&self.old, &self.new) {
            _ if first.is_some() && first == second => first,
            _ if rest(&first, &second).is_some() => rest(&first, &second),
            (Some(_), Some(_)) if self.added || self.deleted || self.is_git => rest(&self.old, &self.new),
            (old, None) => bare(old, "a/"),
            (old, new) => bare(new, "b/").filter(|_| old.as_ref().is_none_or(|old| old.starts_with("a/"))),
        };
        // Models also write `a/` on both sides, or on one.
        let possible = [
            self.new.clone(),
            self.old.clone(),
            rest(&self.old, &self.new),
            bare(&self.new, "a/"),
            bare(&self.new, "b/"),
        ];
        certain.map_or_else(|| possible.into_iter().flatten().collect(), |name| vec![name])
    }

    fn finish(mut self) -> Result<FilePatch> {
        let mut names = self.names().into_iter();
        let (path, action) = match (names.next(), self.from.zip(self.to)) {
            (_, Some(((from, true), to))) => (to, Action::CopyFrom(from)),
            (_, Some(((from, false), to))) => (to, Action::RenameFrom(from)),
            (Some(name), _) if self.added => (name, Action::Add),
            (Some(name), _) if self.deleted => (name, Action::Delete),
            (Some(name), _) => (name, Action::Update { or_else: names.collect() }),
            _ => bail!(InvalidArguments, "a part of the patch names no file; give it --- a/PATH and +++ b/PATH lines"),
        };
        // A hunk that removes nothing makes the deletion fit only an empty file.
        self.hunks.extend((self.deleted && self.was_empty).then(Hunk::default));
        Ok(FilePatch { path, action, executable: self.executable, is_git: self.is_git, hunks: self.hunks })
    }
}

pub(super) fn parse(lines: &[&str]) -> Result<Vec<FilePatch>> {
    let (mut sections, mut at): (Vec<Section>, _) = (Vec::new(), 0);
    while let Some(&line) = lines.get(at) {
        if let Some(names) = line.strip_prefix("diff --git ") {
            sections.push(Section { pair: git_pair(names), is_git: true, ..Section::default() });
        } else if let Some((old, new)) = names_at(lines, at) {
            if !sections.last().is_some_and(|last| last.is_git && !last.has_names && last.hunks.is_empty()) {
                sections.push(Section::default());
            }
            if let Some(section) = sections.last_mut() {
                (section.old, section.new, section.has_names) = (name(old), name(new), true);
                (section.added, section.deleted) =
                    (section.added || is_missing(old), section.deleted || is_missing(new));
            }
            at += 1;
        } else if line.starts_with("@@") {
            let Some(section) = sections.last_mut() else {
                bail!(
                    InvalidArguments,
                    "the hunk at line {} names no file; put --- a/PATH and +++ b/PATH before it",
                    at + 1
                );
            };
            let (hunk, next) = hunk_at(lines, at)?;
            section.hunks.extend((!hunk.lines.is_empty()).then_some(hunk));
            at = next - 1;
        } else if line.starts_with("GIT binary patch")
            || (line.starts_with("Binary files ") && line.ends_with(" differ"))
        {
            bail!(Unsupported, "the patch changes a binary file at line {}; leave that out", at + 1);
        } else if let Some(section) = sections.last_mut().filter(|last| last.hunks.is_empty()) {
            if section.has_names && !line.trim().is_empty() && !line.starts_with("diff ") {
                bail!(InvalidArguments, "line {} of the patch is in no hunk; put a line @@ before it", at + 1);
            }
            section.git_header(line)?;
        }
        at += 1;
    }
    sections.into_iter().map(Section::finish).collect()
}

fn names_at<'a>(lines: &[&'a str], at: usize) -> Option<(&'a str, &'a str)> {
    Some((lines.get(at)?.strip_prefix("--- ")?, lines.get(at + 1)?.strip_prefix("+++ ")?))
}

/// Removing `-- x` and adding `++ y` looks like the start of the next file. `left` is what the counts still expect.
fn starts_next_file(lines: &[&str], at: usize, left: Option<(isize, isize)>) -> bool {
    let Some((old, new)) = names_at(lines, at) else { return false };
    let (old, new) = (name(old), name(new));
    let is_marked =
        |old: &str, new: &str| (old.starts_with("a/") && new.starts_with("b/")) || common_rest(old, new).is_some();
    let plainly = old.as_ref().zip(new.as_ref()).is_none_or(|(old, new)| is_marked(old, new));
    let before_hunk = lines.get(at + 2).is_some_and(|line| line.starts_with("@@"));
    let is_phrase = old != new && old.iter().chain(&new).any(|name| name.contains(' '));
    match left {
        Some((0, 0)) if plainly => true,
        _ if !before_hunk => false,
        Some((1, 1)) => plainly,
        _ => plainly || !is_phrase,
    }
}

/// The hunk whose header is at `header`, and the line after it.
fn hunk_at(lines: &[&str], header: usize) -> Result<(Hunk, usize)> {
    let numbers = hunk_numbers(lines[header]);
    let mut hunk = Hunk { start: numbers.map(|(start, ..)| start), ..Hunk::default() };
    let anchor = lines[header].trim_matches(['@', ' ']);
    if numbers.is_none() && anchor.contains(char::is_alphabetic) {
        hunk.anchors.push(anchor.into());
    }
    let mut left = numbers.map(|(_, old, new)| (old as isize, new as isize));
    let ends_hunk = |at: usize| {
        lines.get(at).is_none_or(|line| {
            ["@@", "diff ", BREAK, "Index: ", "Only in "].iter().any(|start| line.starts_with(start))
        })
    };
    let mut at = header + 1;
    while !ends_hunk(at) && !starts_next_file(lines, at, left) {
        let is_signature = lines[at] == "-- "
            && left == Some((0, 0))
            && lines.get(at + 1).is_some_and(|next| next.starts_with(char::is_numeric));
        let before = hunk.lines.len();
        if is_signature || !hunk.push(lines[at]) {
            // Prose may follow a patch, but a change after an unmarked line must not be dropped in silence.
            let rest = (at + 1..).take_while(|&next| !ends_hunk(next) && !starts_next_file(lines, next, Some((0, 0))));
            let stands_apart = lines[at - 1].is_empty();
            let is_complete = left.is_some_and(|(old, new)| old == new && old <= 0) && stands_apart;
            let lacks_lines = left.map_or(hunk.only_adds() && !stands_apart, |(old, new)| {
                new > old.max(0) || (hunk.only_adds() && !stands_apart)
            });
            let changes_follow = rest.into_iter().any(|next| lines[next].starts_with(['+', '-']));
            if !is_signature && (lacks_lines || (changes_follow && !is_complete)) {
                return Err(unmarked_line(at, lines[at]));
            }
            break;
        }
        if let (Some((old, new)), Some((mark, _))) = (&mut left, hunk.lines.get(before)) {
            (*old, *new) = (*old - isize::from(*mark != Mark::Added), *new - isize::from(*mark != Mark::Removed));
        }
        at += 1;
    }
    let bare = lines[header + 1..at].iter().rev().take_while(|line| line.is_empty()).count();
    let surplus = left.filter(|(old, new)| old == new && *old <= 0).map_or(bare, |(old, _)| old.unsigned_abs());
    hunk.drop_blank_tail(surplus.min(bare));
    Ok((hunk, at))
}
