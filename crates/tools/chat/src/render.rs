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

fn entity(tag: &Tag) -> Option<Value> {
    let kind = match tag {
        Tag::Strong | Tag::Heading { .. } | Tag::TableHead => "bold",
        Tag::Emphasis => "italic",
        Tag::Strikethrough => "strikethrough",
        Tag::CodeBlock(_) => "pre",
        Tag::BlockQuote(_) => "blockquote",
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if dest_url.starts_with("http") => {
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
                        }
                        Tag::TableCell if at > 0 && !styled.text.ends_with('\n') => styled.text.push_str(" | "),
                        _ => {}
                    }
                    open.push((styled.text.len(), entity(&tag)));
                }
                Event::End(tag) => {
                    if let Some((start, Some(style))) = open.pop() {
                        let address = style["url"].as_str().filter(|url| spells_links && styled.text[start..] != **url);
                        styled.text.extend(address.map(|url| format!(" ({url})")));
                        styled.styles.push((start..styled.text.trim_end().len(), style));
                    }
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

/// Slack reads Markdown itself. A block of code that is cut is closed and opened again.
pub(crate) fn for_slack(markdown: &str, most: usize) -> Vec<String> {
    let mut text = markdown.replace("<!", &format!("<{JOINER}!"));
    for crowd in ["channel", "here", "everyone", "group"] {
        text = text.replace(&format!("@{crowd}"), &format!("@{JOINER}{crowd}"));
    }
    let mut is_in_code = false;
    let part = |piece: Range<usize>| {
        let opening = if is_in_code { "```\n" } else { "" };
        is_in_code ^= text[piece.clone()].lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1;
        format!("{opening}{}{}", &text[piece], if is_in_code { "\n```" } else { "" })
    };
    pieces(&text, most - 8).into_iter().map(part).collect()
}
