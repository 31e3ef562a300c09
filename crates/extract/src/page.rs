//! A page as Markdown or plain text.

use std::collections::HashSet;

use toolrack_types::Result;
use url::Url;

use crate::content::{Content, main_content};
use crate::dom::{Node, attribute, name, parse_html, text_of};
use crate::render::Renderer;

/// The form of the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// With headings, lists, code, tables and absolute links.
    Markdown,
    /// The words alone.
    Text,
}

/// How much of a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// Without navigation and the like.
    Main,
    /// All of it, hidden parts included.
    Full,
}

/// What a page says.
#[derive(Debug)]
pub struct Page {
    /// Its title, if it has one.
    pub title: Option<String>,
    /// Its text.
    pub content: String,
}

fn single_line(node: Node) -> String {
    text_of(node).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Converts the page that was found at `url`.
pub fn read_page(html: &str, url: &Url, format: Format, part: Part) -> Result<Page> {
    let parsed = parse_html(html)?;
    let page = parsed.tree.root();
    let first = |tag: &'static str| {
        page.descendants().filter(move |node| name(*node) == tag && !node.ancestors().any(|above| name(above) == "svg"))
    };
    let title = first("title").chain(first("h1")).map(single_line).find(|title| !title.is_empty());
    let base = first("base").find_map(|base| url.join(attribute(base, "href")?).ok()).unwrap_or_else(|| url.clone());

    let main = (part == Part::Main).then(|| main_content(page, html)).flatten();
    let part = if main.is_some() { Part::Main } else { Part::Full };
    let Content { root, mut dropped } = main.unwrap_or(Content { root: page, dropped: HashSet::new() });
    // An article's heading is seldom inside its text. Markdown opens with it; plain text leaves it to the title.
    let repeats_title = |heading: &Node| {
        Some(single_line(*heading))
            .is_some_and(|text| text.len() > 3 && title.as_ref().is_some_and(|title| title.contains(&text)))
    };
    let heading = first("h1")
        .filter(repeats_title)
        .max_by_key(|heading| single_line(*heading).len())
        .filter(|_| part == Part::Main);
    let is_shown = |heading: &Node| {
        heading.ancestors().any(|above| above == root)
            && !heading.ancestors().chain([*heading]).any(|above| dropped.contains(&above.id()))
    };
    let opening = heading
        .filter(|heading| format == Format::Markdown && !is_shown(heading))
        .map(|heading| format!("# {}\n\n", single_line(heading)));
    dropped.extend(
        heading
            .filter(|heading| format == Format::Text && !root.ancestors().chain([root]).any(|above| above == *heading))
            .map(|heading| heading.id()),
    );
    let content = opening.unwrap_or_default()
        + &Renderer { markdown: format == Format::Markdown, base: &base, dropped: &dropped }.document(root);
    Ok(Page { title, content })
}
