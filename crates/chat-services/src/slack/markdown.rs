//! Markdown for Slack, which reads it itself.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::split_text;

/// It cannot be seen, and a mention with it inside pings nobody.
const WORD_JOINER: char = '\u{2060}';
/// The mentions that ping many people at once.
const CROWDS: [&str; 5] = ["channel", "here", "everyone", "group", "subteam"];
/// Slack turns Markdown into blocks, and refuses a message of more than 50. Its own count may differ from this one.
const MAX_BLOCKS: usize = 40;
const OPENING_FENCE: &str = "```\n";
const CLOSING_FENCE: &str = "\n```";

/// Parts of at most `max_units` UTF-16 units that ping no crowd.
///
/// A block of code that is cut is closed and opened again.
pub(super) fn split(markdown: &str, max_units: usize) -> Vec<String> {
    let text = without_crowd_pings(markdown);
    runs_of_blocks(&text).into_iter().flat_map(|run| split_by_length(run, max_units)).collect()
}

/// Cuts between blocks, so that no run has too many. Slack also takes only one table in a message.
fn runs_of_blocks(text: &str) -> Vec<&str> {
    let mut runs = Vec::new();
    let (mut start, mut end_of_block) = (0, 0);
    let (mut blocks, mut has_table) = (0, false);
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        // It is inside the block before.
        if range.start < end_of_block {
            continue;
        }
        let is_table = matches!(event, Event::Start(Tag::Table(_)));
        if blocks == MAX_BLOCKS || (is_table && has_table) {
            runs.push(&text[start..end_of_block]);
            (start, blocks, has_table) = (end_of_block, 0, false);
        }
        end_of_block = range.end;
        blocks += 1;
        has_table |= is_table;
    }
    runs.push(&text[start..]);
    runs
}

fn split_by_length(text: &str, max_units: usize) -> Vec<String> {
    let max_units_between_fences = max_units - OPENING_FENCE.len() - CLOSING_FENCE.len();

    let mut parts = Vec::new();
    let mut is_in_code = false;
    for range in split_text(text, max_units_between_fences) {
        let part = &text[range];
        let opening = if is_in_code { OPENING_FENCE } else { "" };
        for line in part.lines() {
            if line.trim_start().starts_with("```") {
                is_in_code = !is_in_code;
            }
        }
        let closing = if is_in_code { CLOSING_FENCE } else { "" };
        parts.push(format!("{opening}{part}{closing}"));
    }
    parts
}

/// Breaks up `@here`, `<!channel>` and the like, however the bracket is spelt. Other text stays fit to be copied.
fn without_crowd_pings(markdown: &str) -> String {
    let mut text = String::new();
    for (at, c) in markdown.char_indices() {
        text.push(c);
        if starts_crowd_ping(&markdown[..at], c, &markdown[at + c.len_utf8()..]) {
            text.push(WORD_JOINER);
        }
    }
    text
}

/// Whether `sign`, between these two texts, makes the word after it a ping.
fn starts_crowd_ping(before: &str, sign: char, after: &str) -> bool {
    if !matches!(sign, '!' | ';' | '@') {
        return false;
    }
    let word = after.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    if !CROWDS.iter().any(|crowd| word.eq_ignore_ascii_case(crowd)) {
        return false;
    }

    match sign {
        // `<!here` or `&lt;!here`, perhaps with Markdown's own marks in between.
        '!' => before.trim_end_matches(['\\', '*', '_', '~', '`']).ends_with(['<', ';']),
        // The end of an entity that may stand for a sign, as in `&commat;here`.
        ';' => before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '#').ends_with('&'),
        // `@here`, but not an address such as `git@group.io`.
        _ => !before.ends_with(char::is_alphanumeric),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pings_are_broken_up() {
        let text = "<!DOCTYPE html> git@group.io @heretic if (!channel) a();group() \
            | @Here <\\!channel> &lt;!everyone> <!subteam^S1> <&#33;here> &commat;channel";
        let safe = without_crowd_pings(text);
        assert_eq!(safe.find('|'), text.find('|'));
        assert_eq!(safe.matches(WORD_JOINER).count(), 6);
    }
}
