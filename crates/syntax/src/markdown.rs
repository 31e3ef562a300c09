//! The headings of a Markdown text, each with its section.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use toolrack_api::{clip, on_one_line};

use crate::{Symbol, SymbolKind};

const MAX_HEADING_BYTES: usize = 200;

struct Heading {
    level: HeadingLevel,
    offset: usize,
    title: String,
}

pub(crate) fn headings(text: &str) -> Vec<Symbol> {
    let line_count = text.lines().count();
    let mut symbols: Vec<Symbol> = Vec::new();
    // The sections that have not ended, as indexes of `symbols`.
    let mut open: Vec<(HeadingLevel, usize)> = Vec::new();
    let mut line = 1;
    let mut counted_up_to = 0;

    for Heading { level, offset, title } in parse(text) {
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted_up_to..offset]).count();
        counted_up_to = offset;
        while let Some((_, index)) = open.pop_if(|(outer, _)| *outer >= level) {
            symbols[index].lines = symbols[index].name_line..=line - 1;
        }

        let name: String = clip(&on_one_line(&title), MAX_HEADING_BYTES).into();
        let symbol = Symbol {
            signature: format!("{} {name}", "#".repeat(level as usize)),
            name,
            containers: open.iter().map(|&(_, index)| symbols[index].name.clone()).collect(),
            kind: SymbolKind::Heading,
            lines: line..=line_count,
            name_line: line,
            name_range: offset..offset,
            depth: open.len(),
            is_local: false,
        };
        open.push((level, symbols.len()));
        symbols.push(symbol);
    }
    symbols
}

/// Its last line would read as a heading. The parser would also take the text between two rules further down for some.
fn end_of_front_matter(text: &str) -> usize {
    if !text.starts_with("---") {
        return 0;
    }
    match Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter().next() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => range.end,
        _ => 0,
    }
}

fn parse(text: &str) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut current = None;
    let start = end_of_front_matter(text);
    for (event, range) in Parser::new(&text[start..]).into_offset_iter() {
        match (event, &mut current) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                current = Some(Heading { level, offset: start + range.start, title: String::new() });
            }
            (Event::End(TagEnd::Heading(_)), _) => headings.extend(current.take()),
            (Event::Text(words) | Event::Code(words), Some(heading)) => heading.title.push_str(&words),
            (Event::SoftBreak, Some(heading)) => heading.title.push(' '),
            _ => {}
        }
    }
    headings
}
