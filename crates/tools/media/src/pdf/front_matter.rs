//! What comes before the body: the title, and a report's table of contents.

use cosmic_text::{Align, Family};

use super::design::{Design, RULE, Template};
use super::pages::Heading;
use super::strip::{Area, Content, Strip};
use super::text::{TextStyle, Typesetter};

/// The title's font size, divided by this, is the gap above its rule.
const TITLE_RULE_GAP_DIVISOR: f32 = 2.5;
/// The space from the title's rule down, as a multiple of the size of running text.
const TITLE_RULE_HEIGHT_SCALE: f32 = 1.6;

/// With fewer entries there is no table of contents.
const MIN_ENTRIES: usize = 3;
const MAX_ENTRY_CHARS: usize = 200;
const GAP_ABOVE_CONTENTS: f32 = 36.0;
const GAP_ABOVE_ENTRY: f32 = 8.0;
const GAP_ABOVE_SUBENTRY: f32 = 1.0;
const SUBENTRY_INDENT: f32 = 14.0;
const PAGE_NUMBER_WIDTH: f32 = 40.0;

/// How a template sets its title.
struct TitleDesign {
    space_above: f32,
    /// Its size, as a multiple of that of running text.
    scale: f32,
    align: Option<Align>,
    /// The line below it.
    rule: Strip,
}

impl TitleDesign {
    fn of(design: &Design) -> Self {
        let width = design.content_width();
        match design.template {
            Template::Default => {
                Self { space_above: 0.0, scale: 2.3, align: None, rule: Strip::rule(width, 0.8, RULE) }
            }
            Template::Report => Self {
                space_above: design.content_height() * 0.16,
                scale: 2.9,
                align: None,
                rule: Strip::rule(width / 5.0, 4.0, design.accent),
            },
            Template::Letter => Self {
                space_above: 0.0,
                scale: 1.6,
                align: Some(Align::Center),
                rule: Strip::rule(width, 0.8, design.accent),
            },
        }
    }
}

impl Typesetter {
    pub fn title(&mut self, title: &str) -> Vec<Strip> {
        let TitleDesign { space_above, scale, align, mut rule } = TitleDesign::of(&self.design);
        let style = TextStyle { align, ..self.heading_style(scale) };
        rule.gap_above = style.font_size / TITLE_RULE_GAP_DIVISOR;
        rule.height = self.design.font_size * TITLE_RULE_HEIGHT_SCALE;

        let mut strips = vec![Strip::blank(space_above)];
        strips.extend(self.plain_lines(title, style, self.design.content_width()));
        strips.push(rule);
        strips
    }

    /// The two highest levels of headings, with the numbers of their pages. `body_pages` come after `pages_before`.
    pub fn contents(&mut self, headings: &[Heading], body_pages: &[Strip], pages_before: usize) -> Vec<Strip> {
        let top_level = headings.iter().map(|heading| heading.level).min().unwrap_or(1);

        let mut entries = Vec::new();
        for (page_index, page) in body_pages.iter().enumerate() {
            for element in &page.elements {
                if let Content::Anchor(index) = element.content
                    && let Some(heading) = headings.get(index)
                    && heading.level <= top_level + 1
                {
                    let page_number = pages_before + page_index + 1;
                    entries.push(self.contents_entry(heading, heading.level == top_level, page_number));
                }
            }
        }

        if entries.len() < MIN_ENTRIES {
            return Vec::new();
        }
        if let Some(first) = entries.first_mut() {
            first.gap_above = GAP_ABOVE_CONTENTS;
        }
        entries
    }

    /// The heading's text on the left and its page on the right, as a link to it.
    fn contents_entry(&mut self, heading: &Heading, is_top_level: bool, page_number: usize) -> Strip {
        let width = self.design.content_width();
        let indent = if is_top_level { 0.0 } else { SUBENTRY_INDENT };
        let gap_above = if is_top_level { GAP_ABOVE_ENTRY } else { GAP_ABOVE_SUBENTRY };

        let text_style = TextStyle { family: Family::SansSerif, is_bold: is_top_level, ..self.body_style() };
        let text: String = heading.text.chars().take(MAX_ENTRY_CHARS).collect();
        let text_lines = self.plain_lines(&text, text_style, width - indent - PAGE_NUMBER_WIDTH);

        let number_style = TextStyle { align: Some(Align::Right), ..text_style };
        let number_lines = self.plain_lines(&page_number.to_string(), number_style, width);

        let mut entry = Strip { gap_above, ..Strip::default() };
        entry.place(&Strip::stacked(&text_lines), indent, 0.0);
        entry.place(&Strip::stacked(&number_lines), 0.0, 0.0);
        entry.add(Area::of_size(width, entry.height), Content::Link(heading.anchor.as_str().into()));
        entry
    }
}
