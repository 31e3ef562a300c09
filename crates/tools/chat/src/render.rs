//! A model's Markdown as each service shows it, in parts that fit a message.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

/// It cannot be seen, and a mention with it inside is none.
const JOINER: char = '\u{2060}';

/// Telegram and LINE count so, and Slack counts no more.
pub(crate) fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Pieces of at most `most` units that end between paragraphs, lines or words where they can.
pub fn pieces(text: &str, most: usize) -> Vec<Range<usize>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let (rest, mut room) = (&text[start..], most);
        let overflows = |c: char| room.checked_sub(c.len_utf16()).map(|left| room = left).is_none();
        let length = rest.find(overflows).map_or(rest.len(), |full| {
            let after = |gap: &str| rest[..full].rfind(gap).map(|at| at + gap.len());
            let late = ["\n\n", "\n"].into_iter().filter_map(after).find(|&at| at > full / 2);
            late.or(after(" ").max(after("\n"))).unwrap_or(full)
        });
        pieces.extend(Some(start..start + rest[..length].trim_end().len()).filter(|piece| !piece.is_empty()));
        start += length;
    }
    pieces
}

/// Text with its styles beside it, so that no cut can leave one open.
#[derive(Default)]
pub(crate) struct Styled {
    text: String,
    /// Each is one of Telegram's entities, but for its place.
    styles: Vec<(Range<usize>, Value)>,
}

fn is_web_address(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, _)| matches!(&*scheme.to_ascii_lowercase(), "http" | "https"))
}

fn entity(tag: &Tag) -> Option<Value> {
    let kind = match tag {
        Tag::Strong | Tag::Heading { .. } | Tag::TableHead => "bold",
        Tag::Emphasis => "italic",
        Tag::Strikethrough => "strikethrough",
        Tag::CodeBlock(_) => "pre",
        Tag::BlockQuote(_) => "blockquote",
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if is_web_address(dest_url) => {
            return Some(json!({ "type": "text_link", "url": **dest_url }));
        }
        _ => return None,
    };
    Some(json!({ "type": kind }))
}

impl Styled {
    fn end_lines(&mut self, count: usize) {
        while !self.text.is_empty() && !self.text.ends_with(&"\n".repeat(count)) {
            self.text.push('\n');
        }
    }

    /// Where links cannot be styles, `spells_links` writes out their addresses.
    pub fn of(markdown: &str, spells_links: bool) -> Self {
        let (mut styled, mut open, mut lists) = (Self::default(), Vec::new(), Vec::<Option<u64>>::new());
        let (mut addresses, mut cells, mut after_bullet) = (Vec::new(), 0, 0);
        for event in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES) {
            let at = styled.text.len();
            match event {
                Event::Start(tag) => {
                    match tag {
                        Tag::List(first) => lists.push(first),
                        Tag::Item => {
                            let number = lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                            styled.end_lines(1);
                            styled.text.push_str(&"  ".repeat(lists.len().clamp(1, 8) - 1));
                            styled.text.push_str(&number.map_or("• ".into(), |number| format!("{number}. ")));
                            after_bullet = styled.text.len();
                        }
                        Tag::TableHead | Tag::TableRow => cells = 0,
                        Tag::TableCell => {
                            styled.text.push_str(if cells > 0 { " | " } else { "" });
                            cells += 1;
                        }
                        Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::Heading { .. } | Tag::Table(_)
                            if at != after_bullet =>
                        {
                            styled.end_lines(1);
                        }
                        Tag::Link { ref dest_url, .. } | Tag::Image { ref dest_url, .. } => {
                            addresses.push(dest_url.clone())
                        }
                        _ => {}
                    }
                    open.push((styled.text.len(), entity(&tag)));
                }
                Event::End(tag) => {
                    let (start, style) = open.pop().unwrap_or_default();
                    if let Some(url) = addresses.pop_if(|_| matches!(tag, TagEnd::Link | TagEnd::Image)) {
                        match &styled.text[start..] {
                            "" => styled.text.push_str(&url),
                            words if (style.is_some() && !spells_links) || url.ends_with(words) => {}
                            _ => styled.text.push_str(&format!(" ({url})")),
                        }
                    }
                    styled.styles.extend(style.map(|style| (start..styled.text.trim_end().len(), style)));
                    lists.pop_if(|_| matches!(tag, TagEnd::List(_)));
                    match tag {
                        TagEnd::TableHead | TagEnd::TableRow => styled.end_lines(1),
                        TagEnd::Paragraph
                        | TagEnd::Heading(_)
                        | TagEnd::CodeBlock
                        | TagEnd::List(_)
                        | TagEnd::Table => {
                            styled.end_lines(if lists.is_empty() { 2 } else { 1 });
                        }
                        _ => {}
                    }
                }
                Event::Code(code) => {
                    styled.text.push_str(&code);
                    styled.styles.push((at..styled.text.len(), json!({ "type": "code" })));
                }
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => styled.text.push_str(&text),
                Event::SoftBreak | Event::HardBreak => styled.text.push('\n'),
                Event::Rule => styled.text.push_str("———\n\n"),
                _ => {}
            }
        }
        styled
    }

    /// Each part's text and entities.
    pub fn parts(&self, most: usize) -> Vec<(&str, Vec<Value>)> {
        let part = |piece: Range<usize>| {
            let within = |(range, style): &(Range<usize>, Value)| {
                let (start, end, mut entity) = (range.start.max(piece.start), range.end.min(piece.end), style.clone());
                entity["length"] = units(self.text.get(start..end).filter(|text| !text.is_empty())?).into();
                entity["offset"] = units(&self.text[piece.start..start]).into();
                Some(entity)
            };
            (&self.text[piece.clone()], self.styles.iter().filter_map(within).collect())
        };
        pieces(&self.text, most).into_iter().map(part).collect()
    }
}

/// Breaks up `@here`, `<!channel>` and their kin, however the bracket is spelt. Other text stays fit to be copied.
fn without_crowd_pings(markdown: &str) -> String {
    const CROWDS: [&str; 5] = ["channel", "here", "everyone", "group", "subteam"];
    let mut text = String::new();
    for (at, c) in markdown.char_indices() {
        let (before, after) = (&markdown[..at], &markdown[at + c.len_utf8()..]);
        let is_sign = || match c {
            '!' => before.trim_end_matches(['\\', '*', '_', '~', '`']).ends_with(['<', ';']),
            ';' => before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '#').ends_with('&'),
            _ => !before.ends_with(char::is_alphanumeric),
        };
        let word = || after.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let is_crowd = || CROWDS.iter().any(|crowd| word().eq_ignore_ascii_case(crowd));
        let is_ping = matches!(c, '!' | ';' | '@') && is_crowd() && is_sign();
        text.extend([c].into_iter().chain(is_ping.then_some(JOINER)));
    }
    text
}

/// Slack reads Markdown itself. A block of code that is cut is closed and opened again.
pub(crate) fn for_slack(markdown: &str, most: usize) -> Vec<String> {
    let text = without_crowd_pings(markdown);
    let mut is_in_code = false;
    let part = |piece: Range<usize>| {
        let opening = if is_in_code { "```\n" } else { "" };
        is_in_code ^= text[piece.clone()].lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1;
        format!("{opening}{}{}", &text[piece], if is_in_code { "\n```" } else { "" })
    };
    pieces(&text, most - 8).into_iter().map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_links_and_cells_keep_their_meaning() {
        for (markdown, wanted) in [
            ("- Run:\n  ```\n  ls\n  ```\n- > Next", "• Run:\nls\n• Next"),
            ("[write](mailto:a@b.c) ![](https://b.c/a.png) <a@b.c>", "write (mailto:a@b.c) https://b.c/a.png a@b.c"),
            ("| | b |\n|-|-|\n| 1 | 2 |", " | b\n1 | 2"),
        ] {
            assert_eq!(Styled::of(markdown, false).text.trim_end(), wanted);
        }
    }

    #[test]
    fn only_pings_are_broken_up() {
        let text = "<!DOCTYPE html> git@group.io @heretic if (!channel) a();group() \
            | @Here <\\!channel> &lt;!everyone> <!subteam^S1> <&#33;here> &commat;channel";
        let safe = without_crowd_pings(text);
        assert_eq!((safe.find('|'), safe.matches(JOINER).count()), (text.find('|'), 6));
    }
}
