//! Links and images in Markdown, with absolute URLs.

use super::Renderer;
use crate::dom::{Node, attribute, collapse_whitespace};

/// The texts of a heading's link to itself.
const PERMALINK_SIGNS: [&str; 3] = ["#", "¶", "§"];

impl Renderer<'_> {
    /// `text` is what is in the link, already rendered.
    pub(super) fn render_link(&self, link: Node, text: &str) -> String {
        match self.link_target(link) {
            Some(url) if url == text => url,
            Some(url) => link_one_line(text, &url),
            None if PERMALINK_SIGNS.contains(&text) => String::new(),
            None => text.into(),
        }
    }

    /// Writes nothing for an image without a description.
    pub(super) fn write_image(&self, image: Node, out: &mut String) {
        let description = collapse_whitespace(attribute(image, "alt").unwrap_or_default());
        if description.is_empty() {
            return;
        }

        // An image that loads lazily has only a placeholder in `src`.
        for key in ["data-src", "src"] {
            if let Some(source) = attribute(image, key)
                && let Some(url) = self.absolute_url(source)
            {
                out.push_str(&format!("![{description}]({url})"));
                return;
            }
        }
        out.push_str(&format!("[picture {description}]"));
    }

    /// `None` for a link within the page, or one that cannot be followed.
    fn link_target(&self, link: Node) -> Option<String> {
        let href = attribute(link, "href")?;
        if href.starts_with('#') {
            return None;
        }
        self.absolute_url(href)
    }

    fn absolute_url(&self, reference: &str) -> Option<String> {
        let url = self.base_url.join(reference.trim()).ok()?;
        if !matches!(url.scheme(), "http" | "https" | "mailto" | "ftp") {
            return None;
        }

        // An unbalanced parenthesis would end the Markdown link in the wrong place.
        let url = String::from(url);
        if url.matches('(').count() == url.matches(')').count() {
            Some(url)
        } else {
            Some(url.replace('(', "%28").replace(')', "%29"))
        }
    }
}

/// A link around a whole card goes on the card's heading, or else on its first line.
fn link_one_line(text: &str, url: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let heading_index = lines.iter().position(|line| heading_marks_length(line).is_some());

    if let Some(line) = lines.get_mut(heading_index.unwrap_or(0)) {
        let (marks, words) = line.split_at(heading_marks_length(line).unwrap_or(0));
        *line = format!("{marks}[{words}]({url})");
    }
    lines.join("\n")
}

/// The length of the `## ` that opens `line`, or `None` if it is no heading.
fn heading_marks_length(line: &str) -> Option<usize> {
    const LAST_MARK: &str = "# ";
    if !line.starts_with('#') {
        return None;
    }
    Some(line.find(LAST_MARK)? + LAST_MARK.len())
}
