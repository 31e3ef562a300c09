//! The text of a Word document, with its headings, lists, tables and notes marked as in Markdown.

mod lists;
mod render;

use toolrack_types::Result;

use self::render::Renderer;
use crate::drawings::Drawings;
use crate::package::Package;
use crate::{marks, xml};

const USUAL_BODY: &str = "word/document.xml";
/// The parts whose text follows the body.
const NOTES: [&str; 3] = ["footnotes", "endnotes", "comments"];

/// `None` if the package is no Word document.
pub(crate) fn body_part(package: &Package, main_part: Option<&str>) -> Option<String> {
    // Word on the web writes another name.
    let named = main_part.filter(|path| path.starts_with("word/"));
    named.into_iter().chain([USUAL_BODY, "word/document2.xml"]).find(|path| package.has(path)).map(String::from)
}

pub(crate) fn text(package: &mut Package, body: &str) -> Result<String> {
    let styles_xml = package.text_or_empty("word/styles.xml");
    let numbering_xml = package.text_or_empty("word/numbering.xml");
    let styles = xml::parse(&styles_xml).ok();
    let numbering = xml::parse(&numbering_xml).ok();
    let mut renderer = Renderer::new(styles.as_ref(), numbering.as_ref());

    let mut text = margin(package, &mut renderer, body, "header")?;
    text += &render_part(package, &mut renderer, body)?;
    text += &margin(package, &mut renderer, body, "footer")?;
    for name in NOTES {
        text += &render_part(package, &mut renderer, &format!("word/{name}.xml"))?;
    }
    Ok(marks::finished(&text))
}

/// A line for each header, or each footer, that differs from the others.
fn margin(package: &mut Package, renderer: &mut Renderer, body: &str, kind: &str) -> Result<String> {
    let mut lines = Vec::new();
    for part in package.relationships(body).of_kind(kind) {
        let text = marks::finished(&render_part(package, renderer, part)?);
        let line = format!("[{kind}] {}\n", text.split_whitespace().collect::<Vec<_>>().join(" "));
        if text.contains(char::is_alphanumeric) && !lines.contains(&line) {
            lines.push(line);
        }
    }
    Ok(lines.concat())
}

/// Empty if there is no such part.
fn render_part(package: &mut Package, renderer: &mut Renderer, part: &str) -> Result<String> {
    let Some(text) = package.text(part)? else { return Ok(String::new()) };
    renderer.links = package.relationships(part);
    renderer.drawings = Drawings::read(package, &renderer.links);
    Ok(renderer.render(xml::parse(&text)?.root_element()))
}
