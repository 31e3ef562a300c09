//! Elements as Markdown or plain text. The recursion is bounded by the parser's limit on depth.

mod tables;

use std::collections::HashSet;

use ego_tree::NodeId;
use url::Url;

use crate::dom::{Node, attribute, heading_level, is_block, is_mute, name};

/// Lists and quotes deeper than this are not indented further, so that text cannot grow with the square of its depth.
const MAX_INDENTS: usize = 8;

pub(crate) struct Renderer<'a> {
    pub markdown: bool,
    pub base: &'a Url,
    pub dropped: &'a HashSet<NodeId>,
}

/// Ends the current line, and leaves `count` line breaks at the end.
pub(crate) fn break_lines(out: &mut String, count: usize) {
    let had = out.len() - out.trim_end_matches([' ', '\n']).len();
    let breaks = out[out.len() - had..].matches('\n').count().max(count).min(2);
    out.truncate(out.len() - had);
    out.extend(std::iter::repeat_n('\n', if out.is_empty() { 0 } else { breaks }));
}

fn push_words(out: &mut String, text: &str) {
    for c in text.chars().filter(|c| !matches!(c, '\u{200b}' | '\u{ad}' | '\u{feff}')) {
        if !c.is_whitespace() {
            out.push(c);
        } else if !out.ends_with([' ', '\n']) {
            out.push(' ');
        }
    }
}

fn indented(text: &str, first: &str, others: &str) -> String {
    let line = |(at, line): (usize, &str)| {
        format!(
            "{}{line}",
            if at == 0 {
                first
            } else if line.is_empty() {
                others.trim_end()
            } else {
                others
            }
        )
    };
    text.lines().enumerate().map(line).collect::<Vec<_>>().join("\n")
}

/// Enough backticks to enclose `code`.
fn fence(code: &str, least: usize) -> String {
    "`".repeat(code.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn language(pre: Node<'_>) -> &str {
    let nearby = [pre].into_iter().chain(pre.children().take(3)).chain(pre.ancestors().take(2));
    let mut classes = nearby.filter_map(|node| attribute(node, "class")).flat_map(str::split_whitespace);
    let named = classes.find_map(|class| {
        ["language-", "lang-", "highlight-source-", "highlight-"].iter().find_map(|start| class.strip_prefix(start))
    });
    named
        .filter(|name| *name != "default" && name.chars().all(|c| c.is_ascii_alphanumeric() || "+#-".contains(c)))
        .unwrap_or_default()
}

impl Renderer<'_> {
    pub fn document(&self, root: Node) -> String {
        let mut out = String::new();
        self.node(root, &mut out);
        out.trim_start_matches([' ', '\n']).trim_end().into()
    }

    pub fn shows(&self, node: Node) -> bool {
        !is_mute(name(node)) && !self.dropped.contains(&node.id())
    }

    fn children(&self, node: Node, out: &mut String) {
        node.children().for_each(|child| self.node(child, out));
    }

    /// What is in `node`, without the space around it.
    pub fn inside(&self, node: Node) -> String {
        let mut inner = String::new();
        self.children(node, &mut inner);
        inner.trim().into()
    }

    fn node(&self, node: Node, out: &mut String) {
        let tag = name(node);
        match tag {
            _ if !self.shows(node) => {}
            "" => match node.value().as_text() {
                Some(text) => push_words(out, text),
                None => self.children(node, out),
            },
            "br" => break_lines(out, 1 + usize::from(out.ends_with('\n'))),
            "pre" => self.block(out, &self.preformatted(node)),
            "table" if let Some(table) = self.table(node) => self.block(out, &table),
            "li" => self.item(node, out),
            "ul" | "ol" => {
                break_lines(out, if node.parent().is_some_and(|parent| name(parent) == "li") { 1 } else { 2 });
                self.list(node, out);
                break_lines(out, 2);
            }
            "dt" | "tr" => {
                break_lines(out, 1);
                self.children(node, out);
                break_lines(out, 1);
            }
            _ if self.markdown && self.marked_up(node, tag, out) => {}
            _ if is_block(tag) => {
                break_lines(out, 2);
                self.children(node, out);
                break_lines(out, 2);
            }
            _ => self.children(node, out),
        }
    }

    fn block(&self, out: &mut String, text: &str) {
        break_lines(out, 2);
        out.push_str(text);
        break_lines(out, 2);
    }

    /// False if the element has no Markdown of its own.
    fn marked_up(&self, node: Node, tag: &str, out: &mut String) -> bool {
        match tag {
            "a" => self.inline(node, out, |text| self.link(node, text)),
            "b" | "strong" => {
                self.inline(node, out, |text| if text.contains('\n') { text.into() } else { format!("**{text}**") })
            }
            "i" | "em" => {
                self.inline(node, out, |text| if text.contains('\n') { text.into() } else { format!("*{text}*") })
            }
            "del" | "s" => self.inline(node, out, |text| format!("~~{text}~~")),
            "sup" => {
                self.inline(node, out, |text| if text.starts_with('[') { text.into() } else { format!("^{text}") })
            }
            "code" | "kbd" | "samp" | "tt" if !node.descendants().any(|inner| name(inner) == "pre") => {
                Renderer { markdown: false, ..*self }.inline(node, out, |code| {
                    let (fence, gap) = (fence(code, 1), if code.contains('`') { " " } else { "" });
                    format!("{fence}{gap}{code}{gap}{fence}")
                });
            }
            "img" => {
                let alt = attribute(node, "alt")
                    .map(|alt| alt.split_whitespace().collect::<Vec<_>>().join(" "))
                    .filter(|alt| !alt.is_empty());
                let source = ["data-src", "src"].iter().find_map(|key| self.absolute(attribute(node, key)?));
                out.extend(alt.zip(source).map(|(alt, source)| format!("![{alt}]({source})")));
            }
            "input"
                if attribute(node, "type") == Some("checkbox")
                    && node.parent().is_some_and(|parent| name(parent) == "li") =>
            {
                out.push_str(if attribute(node, "checked").is_some() { "[x] " } else { "[ ] " });
            }
            "hr" => self.block(out, "---"),
            "blockquote" if self.may_indent(node) => self.block(out, &indented(&self.inside(node), "> ", "> ")),
            _ => {
                let Some(level) = heading_level(tag) else { return false };
                let text = self.inside(node).split_whitespace().collect::<Vec<_>>().join(" ");
                self.block(out, &if text.is_empty() { text } else { format!("{} {text}", "#".repeat(level)) });
            }
        }
        true
    }

    /// Marks up what is in `node`, leaving the space around it outside the marks.
    fn inline(&self, node: Node, out: &mut String, mark: impl Fn(&str) -> String) {
        let mut inner = String::new();
        self.children(node, &mut inner);
        let (text, is_blocky) = (inner.trim(), inner.ends_with('\n'));
        if is_blocky {
            break_lines(out, 2)
        } else {
            push_words(out, &inner[..inner.len() - inner.trim_start().len()])
        }
        out.extend((!text.is_empty()).then(|| mark(text)));
        if is_blocky { break_lines(out, 2) } else { push_words(out, &inner[inner.trim_end().len()..]) }
    }

    fn absolute(&self, reference: &str) -> Option<String> {
        let url = self
            .base
            .join(reference.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https" | "mailto" | "ftp"))?;
        let is_balanced = url.as_str().matches('(').count() == url.as_str().matches(')').count();
        Some(if is_balanced { url.into() } else { url.as_str().replace('(', "%28").replace(')', "%29") })
    }

    fn link(&self, node: Node, text: &str) -> String {
        match attribute(node, "href").filter(|href| !href.starts_with('#')).and_then(|href| self.absolute(href)) {
            None if matches!(text, "#" | "¶" | "§") => String::new(),
            None => text.into(),
            Some(url) if url == text => url,
            // A link around a whole card goes on the card's heading, or else on its first line.
            Some(url) => {
                let mut lines: Vec<String> = text.lines().map(Into::into).collect();
                let at = lines.iter().position(|line| line.starts_with('#') && line.contains("# ")).unwrap_or(0);
                if let Some(line) = lines.get_mut(at) {
                    let (marks, words) =
                        line.split_at(line.find("# ").filter(|_| line.starts_with('#')).map_or(0, |space| space + 2));
                    *line = format!("{marks}[{words}]({url})");
                }
                lines.join("\n")
            }
        }
    }

    fn may_indent(&self, node: Node) -> bool {
        node.ancestors().filter(|above| matches!(name(*above), "li" | "blockquote")).count() < MAX_INDENTS
    }

    fn list(&self, list: Node, out: &mut String) {
        let mut number = attribute(list, "start").and_then(|start| start.parse::<u32>().ok()).map_or(1, u64::from);
        for child in list.children().filter(|child| self.shows(*child)) {
            if name(child) == "li" && name(list) == "ol" && self.markdown {
                self.marked_item(child, &format!("{number}. "), out);
                number += 1;
            } else {
                self.node(child, out);
            }
        }
    }

    fn item(&self, item: Node, out: &mut String) {
        self.marked_item(item, if self.markdown { "- " } else { "" }, out);
    }

    fn marked_item(&self, item: Node, mark: &str, out: &mut String) {
        let indent = if self.may_indent(item) { " ".repeat(mark.len()) } else { String::new() };
        break_lines(out, 1);
        out.push_str(&indented(&self.inside(item), mark, &indent));
        break_lines(out, 1);
    }

    fn preformatted(&self, pre: Node) -> String {
        let mut code = String::new();
        self.verbatim(pre, &mut code);
        let (code, fence) = (code.trim_start_matches('\n').trim_end(), fence(&code, 3));
        if self.markdown && !code.is_empty() {
            format!("{fence}{}\n{code}\n{fence}", language(pre))
        } else {
            code.into()
        }
    }

    fn verbatim(&self, node: Node, code: &mut String) {
        let is_numbering = |node: Node| {
            attribute(node, "class").is_some_and(|class| class.contains("lineno") || class == "line-number")
        };
        for child in
            node.children().filter(|child| self.shows(*child) && name(*child) != "button" && !is_numbering(*child))
        {
            code.extend(child.value().as_text().map(|text| &**text));
            self.verbatim(child, code);
            // Highlighters put each line in an element of its own.
            code.extend((name(child) == "br" || (is_block(name(child)) && !code.ends_with('\n'))).then_some('\n'));
        }
    }
}
