//! A page as Markdown or plain text.

use toolrack_types::Result;
use url::Url;

use crate::content::{Content, main_content};
use crate::dom::{Node, attribute, is_inside, self_and_ancestors, single_line_text, tag_name};
use crate::parse::parse_html;
use crate::render::{Renderer, Styles};

/// A shorter heading may be part of the title by chance.
const MIN_HEADLINE_BYTES: usize = 4;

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
    /// Whether the choice of its main content has dropped much that is not navigation.
    pub leaves_much_out: bool,
}

/// Converts the page that was found at `url`.
pub fn read_page(html: &str, url: &Url, format: Format, part: Part) -> Result<Page> {
    let parsed = parse_html(html)?;
    let document = parsed.tree.root();
    let title = find_title(document);
    let base_url = find_base_url(document, url);

    let main = match part {
        Part::Main => main_content(document, html),
        Part::Full => None,
    };
    if let Some(text) = main.as_ref().and_then(|main| main.undrawn_text.clone()) {
        return Ok(Page { title, content: text, leaves_much_out: false });
    }
    let headline = match (&main, &title) {
        (Some(_), Some(title)) => find_headline(document, title),
        _ => None,
    };
    let mut content = main.unwrap_or_else(|| Content::all_of(document));

    // An article's headline is seldom inside its text. Markdown opens with it; plain text leaves it to the title.
    let mut text = String::new();
    if let Some(headline) = headline {
        if format == Format::Markdown && !content.includes(headline) {
            text = format!("# {}\n\n", single_line_text(headline));
        }
        let holds_the_content = self_and_ancestors(content.root).any(|node| node == headline);
        if format == Format::Text && !holds_the_content {
            content.dropped.insert(headline.id());
        }
    }

    let styles = Styles::of(document);
    let renderer = Renderer {
        markdown: format == Format::Markdown,
        base_url: &base_url,
        dropped: &content.dropped,
        styles: &styles,
    };
    text.push_str(&renderer.render(content.root));
    Ok(Page { title, content: text, leaves_much_out: content.leaves_much_out })
}

/// All of a page that has no address, such as a mail's or a book's, as Markdown.
pub fn whole_text(html: &str) -> Result<String> {
    let nowhere = Url::parse("about:blank").map_err(|cause| toolrack_types::error!(Failed, "{cause}"))?;
    Ok(read_page(html, &nowhere, Format::Markdown, Part::Full)?.content)
}

/// The elements with this tag. Those in an SVG picture are left out, since it can have a `title` of its own.
fn elements<'a>(document: Node<'a>, tag: &'static str) -> impl Iterator<Item = Node<'a>> {
    document.descendants().filter(move |node| tag_name(*node) == tag && !is_inside(*node, "svg"))
}

fn find_title(document: Node) -> Option<String> {
    let candidates = elements(document, "title").chain(elements(document, "h1"));
    candidates.map(single_line_text).find(|title| !title.is_empty())
}

/// The URL that the page's links are relative to.
fn find_base_url(document: Node, page_url: &Url) -> Url {
    for base in elements(document, "base") {
        if let Some(href) = attribute(base, "href")
            && let Ok(url) = page_url.join(href)
        {
            return url;
        }
    }
    page_url.clone()
}

/// The longest `h1` that the title repeats.
fn find_headline<'a>(document: Node<'a>, title: &str) -> Option<Node<'a>> {
    let mut headline = None;
    let mut length_to_reach = MIN_HEADLINE_BYTES;
    for heading in elements(document, "h1") {
        let text = single_line_text(heading);
        if text.len() >= length_to_reach && title.contains(&text) {
            headline = Some(heading);
            length_to_reach = text.len();
        }
    }
    headline
}
