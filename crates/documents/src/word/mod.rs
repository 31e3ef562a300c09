//! The text of a Word document, with its headings, lists, tables and notes marked as in Markdown.
//!
//! A document is a ZIP archive of XML files. This module unpacks them, and `render` turns them into text.

mod lists;
mod render;
mod xml;

use std::io::{Cursor, Read};

use roxmltree::Document;
use toolrack_types::{Result, bail};
use zip::ZipArchive;

use self::render::Renderer;
use crate::damaged;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// The files whose text follows the body.
const NOTE_FILES: [&str; 3] = ["footnotes", "endnotes", "comments"];

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// `None` if the archive is no Word document.
pub(crate) fn text(bytes: &[u8]) -> Result<Option<String>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;

    let usual_body = unpack(&mut archive, "document")?;
    // Word on the web writes this name.
    let web_body = unpack(&mut archive, "document2")?;
    let Some(body) = usual_body.or(web_body) else {
        return Ok(None);
    };

    // The text can be read without these two, so damage to them is no error.
    let styles_xml = unpack_or_empty(&mut archive, "styles");
    let numbering_xml = unpack_or_empty(&mut archive, "numbering");
    let styles = Document::parse(&styles_xml).ok();
    let numbering = Document::parse(&numbering_xml).ok();
    let mut renderer = Renderer::new(styles.as_ref(), numbering.as_ref());

    let mut text = render_file(&mut renderer, &body)?;
    for name in NOTE_FILES {
        if let Some(notes) = unpack(&mut archive, name)? {
            text.push_str(&render_file(&mut renderer, &notes)?);
        }
    }
    Ok(Some(without_blank_lines(&text)))
}

/// The XML in `word/NAME.xml`, or `None` if the archive has no such file.
fn unpack(archive: &mut Archive, name: &str) -> Result<Option<String>> {
    let Ok(file) = archive.by_name(&format!("word/{name}.xml")) else {
        return Ok(None);
    };

    let mut xml = String::new();
    let size = file.take(MAX_FILE_BYTES).read_to_string(&mut xml).map_err(damaged)?;
    if size as u64 == MAX_FILE_BYTES {
        bail!(TooLarge, "the document unpacks to over 64 MiB");
    }
    Ok(Some(xml))
}

fn unpack_or_empty(archive: &mut Archive, name: &str) -> String {
    match unpack(archive, name) {
        Ok(Some(xml)) => xml,
        Ok(None) | Err(_) => String::new(),
    }
}

fn render_file(renderer: &mut Renderer, xml: &str) -> Result<String> {
    let document = Document::parse(xml).map_err(damaged)?;
    Ok(renderer.render(document.root_element()))
}

fn without_blank_lines(text: &str) -> String {
    let mut kept = String::new();
    for line in text.lines() {
        if !line.trim().is_empty() {
            kept.push_str(line);
            kept.push('\n');
        }
    }
    kept
}
