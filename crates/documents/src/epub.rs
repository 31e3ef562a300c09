//! The text of an e-book, whose chapters are web pages.

use toolrack_types::{Result, bail};

use crate::package::{Package, beside};
use crate::xml::{self, all, attribute};
use crate::{Parsed, Parts, damaged, marks};

pub(crate) const CONTAINER: &str = "META-INF/container.xml";

pub(crate) fn text(package: &mut Package, parts: &Parts) -> Result<Parsed> {
    if package.has("META-INF/rights.xml") || package.has("META-INF/license.lcpl") {
        bail!(Unsupported, "the e-book is locked by DRM");
    }
    let Contents { chapters, styles } = contents(package)?;
    parts.read_each("chapter", chapters.len(), |number| {
        // The styles tell which text is struck through or raised.
        let page =
            package.needed_text(&chapters[number - 1]).map(|page| format!("{}<style>{styles}</style>", as_html(&page)));
        match page.and_then(|page| toolrack_extract::whole_text(&page)) {
            Ok(text) => format!("\n{}", marks::without_blank_lines(&text)),
            Err(error) => format!(" cannot be read: {}", error.message),
        }
    })
}

struct Contents {
    /// Their paths, in reading order.
    chapters: Vec<String>,
    /// All of its style sheets.
    styles: String,
}

fn contents(package: &mut Package) -> Result<Contents> {
    let container = package.needed_text(CONTAINER)?;
    let container = xml::parse(&container)?;
    let Some(path) = all(container.root(), "rootfile").find_map(|file| attribute(file, "full-path")) else {
        return Err(damaged("it names no contents"));
    };

    let contents = package.needed_text(path)?;
    let contents = xml::parse(&contents)?;
    let mut chapters = Vec::new();
    for reference in all(contents.root(), "itemref") {
        let item = all(contents.root(), "item").find(|item| attribute(*item, "id") == attribute(reference, "idref"));
        chapters.extend(item.and_then(|item| attribute(item, "href")).map(|href| beside(path, href)));
    }
    let mut styles = String::new();
    for item in all(contents.root(), "item").filter(|item| attribute(*item, "media-type") == Some("text/css")) {
        styles += &package.text_or_empty(&beside(path, attribute(item, "href").unwrap_or_default())).replace('<', " ");
    }
    Ok(Contents { chapters, styles })
}

/// To an HTML parser, XHTML's `<title/>` or `<script/>` never ends, and swallows the page. So each gets its end tag.
fn as_html(xhtml: &str) -> String {
    let mut html = String::new();
    for piece in xhtml.split_inclusive('>') {
        html.push_str(piece);
        if let Some((_, tag)) = piece.strip_suffix("/>").and_then(|start| start.rsplit_once('<'))
            && let Some(name) = tag.split_whitespace().next().filter(|name| *name != "br")
        {
            html.push_str(&format!("</{name}>"));
        }
    }
    html
}
