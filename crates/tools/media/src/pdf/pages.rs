//! Strips onto pages, with the title, a report's contents, and page numbers.

use cosmic_text::{Align, Family};

use super::Pictures;
use super::blocks::rule;
use super::markdown::{Kind, Markdown, plain, words};
use super::strip::{Ink, Mark, Strip};
use super::template::{Design, MUTED, RULE, Template};
use super::text::{Look, Setter};

const MIN_CONTENTS: usize = 3;

pub(super) struct Heading {
    pub level: usize,
    pub text: String,
    /// The link that leads to it, as GitHub spells those.
    pub anchor: String,
}

pub(super) struct LaidOut {
    pub title: Option<String>,
    pub headings: Vec<Heading>,
    /// Their marks are placed from the corner inside the margins.
    pub pages: Vec<Strip>,
}

fn anchor(heading: &str) -> String {
    let kept = heading.trim().to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
    format!("#{}", kept.replace(' ', "-"))
}

fn paginate(strips: &[Strip], design: &Design) -> Vec<Strip> {
    let (mut pages, mut page) = (Vec::new(), Strip::default());
    for group in strips.split_inclusive(|strip| !strip.keeps_with_next) {
        let whole: f32 = group.iter().map(|strip| strip.gap + strip.height).sum();
        for (at, strip) in group.iter().enumerate() {
            let needed = if at == 0 && whole < design.depth() * 0.9 { whole } else { strip.gap + strip.height };
            if page.height > 0.0 && page.height + needed > design.depth() {
                pages.push(std::mem::replace(&mut page, strip.head.as_deref().cloned().unwrap_or_default()));
            }
            page.place(strip, 0.0, if page.height > 0.0 { page.height + strip.gap } else { 0.0 });
        }
    }
    pages.push(page);
    pages
}

impl Setter {
    fn title(&mut self, title: &str) -> Vec<Strip> {
        let (design, measure) = (self.design, self.design.measure());
        let (above, scale, align, line) = match design.template {
            Template::Default => (0.0, 2.3, None, rule(measure, 0.8, RULE)),
            Template::Report => (design.depth() * 0.16, 2.9, None, rule(measure / 5.0, 4.0, design.accent)),
            Template::Letter => (0.0, 1.6, Some(Align::Center), rule(measure, 0.8, design.accent)),
        };
        let mut strips = vec![Strip::blank(above)];
        strips.extend(self.lines(&plain(title), Look { align, ..self.heading_look(design.size * scale) }, measure));
        strips.push(Strip { gap: design.size * scale / 2.5, height: design.size * 1.6, ..line });
        strips
    }

    /// The two highest levels of headings, with their pages in `body`, which comes after `before` pages.
    fn contents(&mut self, headings: &[Heading], body: &[Strip], before: usize) -> Vec<Strip> {
        let (measure, top) = (self.design.measure(), headings.iter().map(|heading| heading.level).min().unwrap_or(1));
        let (mut strips, look) = (Vec::new(), Look { family: Family::SansSerif, ..self.body() });
        for (page, mark) in body.iter().enumerate().flat_map(|(at, page)| page.marks.iter().map(move |mark| (at, mark)))
        {
            let Ink::Anchor(number) = mark.ink else { continue };
            let Some(heading) = headings.get(number).filter(|heading| heading.level <= top + 1) else { continue };
            let (indent, gap) = if heading.level == top { (0.0, 8.0) } else { (14.0, 1.0) };
            let (look, mut entry) = (Look { is_bold: heading.level == top, ..look }, Strip { gap, ..Strip::default() });
            let name = self.lines(&plain(&format!("{:.200}", heading.text)), look, measure - indent - 40.0);
            let page = self.lines(
                &plain(&(before + page + 1).to_string()),
                Look { align: Some(Align::Right), ..look },
                measure,
            );
            entry.place(&Strip::stacked(&name), indent, 0.0);
            entry.place(&Strip::stacked(&page), 0.0, 0.0);
            entry.marks.push(Mark::new([0.0, 0.0, measure, entry.height], Ink::Link((*heading.anchor).into())));
            strips.push(entry);
        }
        if strips.len() < MIN_CONTENTS {
            return Vec::new();
        }
        strips[0].gap = 36.0;
        strips
    }

    fn add_furniture(&mut self, pages: &mut [Strip], running_title: Option<&str>) {
        let (design, count, measure) = (self.design, pages.len(), self.design.measure());
        let small = Look { size: 8.5, family: Family::SansSerif, colour: MUTED, ..self.body() };
        let header = running_title.map(|title| self.lines(&plain(title), small, measure));
        // A cover has no number, nor has a letter's first page.
        let unnumbered = usize::from(header.is_some() || design.template == Template::Letter);
        for (at, page) in pages.iter_mut().enumerate().skip(unnumbered) {
            let centred = Look { align: Some(Align::Center), ..small };
            let number = self.lines(&plain(&format!("{} / {count}", at + 1)), centred, measure);
            page.place(&Strip::stacked(&number), 0.0, design.depth() + design.margin * 0.35);
            if let Some(line) = header.as_ref().and_then(|lines| lines.first()) {
                page.place(line, 0.0, -design.margin * 0.3 - 15.0);
                page.place(&rule(measure, 0.5, RULE), 0.0, -design.margin * 0.3);
            }
        }
    }
}

pub(super) fn lay_out(
    setter: &mut Setter,
    markdown: Markdown,
    mut title: Option<String>,
    pictures: &Pictures,
) -> LaidOut {
    let (design, mut blocks) = (setter.design, &markdown.blocks[..]);
    // A first heading that repeats the title is dropped. With no title, a report takes it as one.
    if let [first, rest @ ..] = blocks
        && let (Kind::Heading(1), text, false) = (&first.kind, words(&first.spans), rest.is_empty())
        && title.as_ref().map_or(design.template == Template::Report, |title| title.trim() == text)
    {
        (title, blocks) = (Some(text), rest);
    }
    let title = title.map(|title| title.replace(char::is_control, " "));
    let (mut body, mut headings) = (Vec::new(), Vec::new());
    for (at, block) in blocks.iter().enumerate() {
        let mut strips = setter.strips(block, blocks[..at].last(), pictures);
        if let (&Kind::Heading(level), Some(first)) = (&block.kind, strips.first_mut()) {
            let text = words(&block.spans);
            first.marks.push(Mark::new([0.0; 4], Ink::Anchor(headings.len())));
            headings.push(Heading { level, anchor: anchor(&text), text });
        }
        body.extend(strips);
    }
    let opening = title.as_deref().map(|title| setter.title(title)).unwrap_or_default();
    let cover_title = title.as_deref().filter(|_| design.template == Template::Report);
    let mut pages = if cover_title.is_some() {
        let body = paginate(&body, &design);
        let mut cover =
            |before| paginate(&[opening.clone(), setter.contents(&headings, &body, before)].concat(), &design);
        let length = cover(1).len();
        cover(length).into_iter().chain(body).collect()
    } else {
        body.splice(..0, opening);
        paginate(&body, &design)
    };
    setter.add_furniture(&mut pages, cover_title);
    LaidOut { title, headings, pages }
}
