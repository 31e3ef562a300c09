//! Strips onto pages, with their headers and numbers.

use cosmic_text::{Align, Family};

use super::Pictures;
use super::design::{Design, MUTED, RULE, Template};
use super::markdown::{Block, BlockKind, Markdown, text_of};
use super::strip::{Area, Content, Strip};
use super::text::{TextStyle, Typesetter};

/// Strips that keep together are split after all if they take this share of a page.
const MAX_UNSPLIT_SHARE: f32 = 0.9;

const MARGIN_FONT_SIZE: f32 = 8.5;
/// How far into the bottom margin the page number is, as a share of the margin.
const PAGE_NUMBER_OFFSET: f32 = 0.35;
/// How far into the top margin the header's rule is, as a share of the margin.
const HEADER_RULE_OFFSET: f32 = 0.3;
const HEADER_RULE_THICKNESS: f32 = 0.5;
/// From the top of the header's text to its rule.
const HEADER_HEIGHT: f32 = 15.0;

/// A document that is ready to be drawn.
pub(super) struct Layout {
    pub title: Option<String>,
    pub headings: Vec<Heading>,
    /// Each is one strip, whose corner is that inside the margins.
    pub pages: Vec<Strip>,
}

pub(super) struct Heading {
    pub level: usize,
    pub text: String,
    /// The link that leads to it, as GitHub spells those.
    pub anchor: String,
}

impl Heading {
    fn new(level: usize, text: String) -> Self {
        let mut name = text.trim().to_lowercase();
        name.retain(|c| c.is_alphanumeric() || " -_".contains(c));
        let anchor = format!("#{}", name.replace(' ', "-"));
        Self { level, text, anchor }
    }
}

/// The blocks as strips, before they are on pages.
#[derive(Default)]
struct Body {
    strips: Vec<Strip>,
    headings: Vec<Heading>,
}

impl Typesetter {
    pub fn lay_out(&mut self, markdown: &Markdown, title: Option<String>, pictures: &Pictures) -> Layout {
        let (title, blocks) = split_off_title(title, &markdown.blocks, self.design.template);
        let title = title.map(|title| title.replace(char::is_control, " "));
        let Body { mut strips, headings } = self.body(blocks, pictures);

        if let Some(text) = &title
            && self.design.template == Template::Report
        {
            let pages = self.pages_with_cover(text, &strips, &headings);
            return Layout { title, headings, pages };
        }

        if let Some(text) = &title {
            strips.splice(..0, self.title(text));
        }
        let mut pages = paginate(&strips, &self.design);
        // A letter's first page has no number.
        let unnumbered = if self.design.template == Template::Letter { 1 } else { 0 };
        self.add_page_numbers(&mut pages, unnumbered);
        Layout { title, headings, pages }
    }

    fn body(&mut self, blocks: &[Block], pictures: &Pictures) -> Body {
        let mut body = Body::default();
        let mut previous = None;
        for block in blocks {
            let mut strips = self.block(block, previous, pictures);
            if let BlockKind::Heading { level } = block.kind
                && let Some(first) = strips.first_mut()
            {
                first.add(Area::default(), Content::Anchor(body.headings.len()));
                body.headings.push(Heading::new(level, text_of(&block.spans)));
            }
            body.strips.extend(strips);
            previous = Some(block);
        }
        body
    }

    /// A report's pages. Its first has the title and the contents, and no number or header.
    fn pages_with_cover(&mut self, title: &str, body: &[Strip], headings: &[Heading]) -> Vec<Strip> {
        let body_pages = paginate(body, &self.design);
        // The page numbers in the contents depend on how long the cover is, so it is set twice.
        let cover_length = self.cover(title, headings, &body_pages, 1).len();
        let mut pages = self.cover(title, headings, &body_pages, cover_length);
        pages.extend(body_pages);

        self.add_page_numbers(&mut pages, 1);
        self.add_headers(&mut pages, title);
        pages
    }

    fn cover(&mut self, title: &str, headings: &[Heading], body_pages: &[Strip], cover_length: usize) -> Vec<Strip> {
        let mut strips = self.title(title);
        strips.extend(self.contents(headings, body_pages, cover_length));
        paginate(&strips, &self.design)
    }

    fn margin_style(&self) -> TextStyle {
        TextStyle { font_size: MARGIN_FONT_SIZE, family: Family::SansSerif, colour: MUTED, ..self.body_style() }
    }

    /// The first `unnumbered` pages count, but show no number.
    fn add_page_numbers(&mut self, pages: &mut [Strip], unnumbered: usize) {
        let style = TextStyle { align: Some(Align::Center), ..self.margin_style() };
        let width = self.design.content_width();
        let y = self.design.content_height() + self.design.margin * PAGE_NUMBER_OFFSET;

        let count = pages.len();
        for (index, page) in pages.iter_mut().enumerate().skip(unnumbered) {
            let lines = self.plain_lines(&format!("{} / {count}", index + 1), style, width);
            page.place(&Strip::stacked(&lines), 0.0, y);
        }
    }

    /// Puts the first line of the title above every page but the first.
    fn add_headers(&mut self, pages: &mut [Strip], title: &str) {
        let width = self.design.content_width();
        let lines = self.plain_lines(title, self.margin_style(), width);
        let Some(first_line) = lines.first() else { return };

        let rule = Strip::rule(width, HEADER_RULE_THICKNESS, RULE);
        let rule_y = -self.design.margin * HEADER_RULE_OFFSET;
        for page in pages.iter_mut().skip(1) {
            page.place(first_line, 0.0, rule_y - HEADER_HEIGHT);
            page.place(&rule, 0.0, rule_y);
        }
    }
}

/// The title, and the blocks below it.
///
/// A first heading that repeats the title is dropped. With no title, a report takes that heading as one.
fn split_off_title(title: Option<String>, blocks: &[Block], template: Template) -> (Option<String>, &[Block]) {
    let Some((first, rest)) = blocks.split_first() else { return (title, blocks) };
    if rest.is_empty() || !matches!(first.kind, BlockKind::Heading { level: 1 }) {
        return (title, blocks);
    }

    let heading = text_of(&first.spans);
    let is_title = match &title {
        Some(title) => title.trim() == heading,
        None => template == Template::Report,
    };
    if is_title { (Some(heading), rest) } else { (title, blocks) }
}

fn paginate(strips: &[Strip], design: &Design) -> Vec<Strip> {
    let page_height = design.content_height();
    let mut pages = Vec::new();
    let mut page = Strip::default();

    for group in strips.split_inclusive(|strip| !strip.keeps_with_next) {
        let group_height: f32 = group.iter().map(|strip| strip.gap_above + strip.height).sum();
        let keeps_together = group_height < page_height * MAX_UNSPLIT_SHARE;

        for (index, strip) in group.iter().enumerate() {
            let needed = if index == 0 && keeps_together { group_height } else { strip.gap_above + strip.height };
            if page.height > 0.0 && page.height + needed > page_height {
                pages.push(page);
                page = match &strip.table_header {
                    Some(header) => Strip::clone(header),
                    None => Strip::default(),
                };
            }

            let y = if page.height > 0.0 { page.height + strip.gap_above } else { 0.0 };
            page.place(strip, 0.0, y);
        }
    }
    pages.push(page);
    pages
}
