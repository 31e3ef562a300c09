//! The text of an e-book, whose chapters are web pages.

use std::collections::HashMap;

use toolrack_types::{Result, bail};

use crate::package::{Package, beside};
use crate::xml::{self, all, attribute};
use crate::{Parsed, Parts, damaged, marks};

pub(crate) const CONTAINER: &str = "META-INF/container.xml";

pub(crate) fn text(package: &mut Package, parts: &Parts) -> Result<Parsed> {
    let has_licence = package.has("META-INF/rights.xml") || package.has("META-INF/license.lcpl");
    if has_licence && package.has("META-INF/encryption.xml") {
        bail!(Unsupported, "the e-book is locked by DRM");
    }
    let Contents { chapters, sheets } = contents(package)?;
    parts.read_each("chapter", chapters.len(), |number| match chapter_text(package, &chapters[number - 1], &sheets) {
        Ok(text) => format!("\n{}", marks::without_blank_lines(&text)),
        Err(error) => format!(" cannot be read: {}", error.message),
    })
}

/// The style sheets by their paths.
type Sheets = HashMap<String, String>;

struct Contents {
    /// Their paths, in reading order.
    chapters: Vec<String>,
    sheets: Sheets,
}

fn chapter_text(package: &mut Package, path: &str, sheets: &Sheets) -> Result<String> {
    let page = package.needed_text(path)?;
    // The styles tell which text is struck through or raised.
    let styles = styles_of(path, &page, sheets).replace('<', " ");
    let text = toolrack_extract::whole_text(&format!("{}<style>{styles}</style>", as_html(&page)))?;

    let has_picture = page.contains("<img") || page.contains("<svg");
    Ok(if text.is_empty() && has_picture { "[only pictures]".into() } else { text })
}

/// The sheets that a chapter names, and those that they import. Another chapter's may give its classes other styles.
fn styles_of(path: &str, page: &str, sheets: &Sheets) -> String {
    let mut used: Vec<&String> = Vec::new();
    let mut to_search = vec![(path, page)];
    while let Some((path, source)) = to_search.pop() {
        for reference in source.split(['"', '\'', '(', ')']).filter(|piece| piece.ends_with(".css")) {
            if let Some((path, sheet)) = sheets.get_key_value(&beside(path, reference.trim()))
                && !used.contains(&path)
            {
                used.push(path);
                to_search.push((path, sheet));
            }
        }
    }
    used.into_iter().map(|path| sheets[path].as_str()).collect()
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
    let mut sheets = Sheets::new();
    for item in all(contents.root(), "item").filter(|item| attribute(*item, "media-type") == Some("text/css")) {
        let path = beside(path, attribute(item, "href").unwrap_or_default());
        let sheet = package.text_or_empty(&path);
        sheets.insert(path, sheet);
    }
    Ok(Contents { chapters, sheets })
}

/// Rewrites what an HTML parser would misread.
fn as_html(xhtml: &str) -> String {
    let mut html = String::new();
    for piece in without_cdata(xhtml).split_inclusive('>') {
        let Some((text, tag)) = piece.rsplit_once('<') else {
            html.push_str(piece);
            continue;
        };
        let (opening, tag) = match tag.strip_prefix('/') {
            Some(rest) => ("</", rest),
            None => ("<", tag),
        };
        let tag = without_prefix(tag);
        html.extend([text, opening, tag]);

        // `<title/>` or `<script/>` would never end, and swallow the page.
        if let Some(name) = tag.strip_suffix("/>").and_then(|tag| tag.split_whitespace().next())
            && name != "br"
        {
            html.push_str(&format!("</{name}>"));
        }
    }
    html
}

/// `m:mfrac>` is MathML's `mfrac>`.
fn without_prefix(tag: &str) -> &str {
    match tag.split_once(':') {
        Some((prefix, rest)) if prefix.chars().all(|letter| letter.is_ascii_alphanumeric()) => rest,
        _ => tag,
    }
}

fn without_cdata(xhtml: &str) -> String {
    let mut pieces = xhtml.split("<![CDATA[");
    let mut markup = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (text, rest) = piece.split_once("]]>").unwrap_or((piece, ""));
        markup += &text.replace('&', "&amp;").replace('<', "&lt;");
        markup += rest;
    }
    markup
}
