//! Redirections and here-documents.

use std::rc::Rc;

use tree_sitter::Node;

use super::syntax::{children, children_in_field, children_of_kind, named_children, node_text};
use crate::shell::analysis::{Analysis, Input};

/// Writing to these changes no file.
const HARMLESS_TARGETS: &[&str] = &["/dev/null", "/dev/stdout", "/dev/stderr"];
const QUOTES: [char; 2] = ['\'', '"'];

impl Analysis<'_> {
    /// What a redirection feeds to stdin. `None` if it is not about stdin.
    pub(super) fn redirected_input(&self, redirect: Node, text: &str) -> Option<Input> {
        let source = named_children(redirect).into_iter().rfind(|child| child.kind() != "heredoc_end")?;
        match redirect.kind() {
            "heredoc_redirect" => Some(Input::from_text(node_text(source, text).to_owned())),
            "file_redirect" if !node_text(redirect, text).starts_with('<') => None,
            _ => {
                let word = self.word_value(source, text);
                Some(Input { text: word.text, downloaded: word.downloaded })
            }
        }
    }

    /// `> file`, `< file`, `2>&1` and their like.
    pub(super) fn analyse_file_redirect(&mut self, node: Node, text: &str) {
        let Some(destination) = node.child_by_field_name("destination") else { return };
        let target = self.word_value(destination, text);
        let operator = children(node).into_iter().find(|child| !child.is_named());
        let operator = operator.map_or("", |operator| operator.kind());

        let target_is_number = target.text.trim_end_matches('-').chars().all(|c| c.is_ascii_digit());
        let target_is_descriptor = operator.ends_with('&') && target_is_number;
        // Bash itself opens a connection for these paths.
        let target_is_network = target.text.starts_with("/dev/tcp") || target.text.starts_with("/dev/udp");

        if operator.contains('>') && !target_is_descriptor && !target.is_one_of(HARMLESS_TARGETS) {
            self.mark_opaque("it redirects into a file");
            self.note_write(&target.text);
        } else if target_is_network || !target.literal {
            self.mark_opaque("it may read from the network");
        }
        self.script.redirects.push(target);
    }

    /// Analyses the substitutions in a here-document, since the grammar finds only some of them.
    pub(super) fn analyse_heredoc(&mut self, node: Node, text: &str, input: &Rc<Input>) {
        let text_of = |kind| children_of_kind(node, kind).first().map_or("", |&child| node_text(child, text));

        // With a quoted delimiter, bash expands nothing in the body.
        if text_of("heredoc_start").contains(['\'', '"', '\\']) {
            return;
        }
        let body = text_of("heredoc_body");
        if body.contains(['`', '$', '\\']) {
            self.mark_opaque("its here-document has substitutions");
        }

        let body = body.replace("\\`", "").replace("\\$", "");
        for in_backticks in body.split('`').skip(1).step_by(2) {
            self.analyse_nested_bash(in_backticks, input);
        }
        for after_opening in body.split("$(").skip(1) {
            let in_brackets = after_opening.split(')').next().unwrap_or_default();
            self.analyse_nested_bash(in_brackets, input);
        }
    }
}

/// The redirections that apply to `node`.
pub(super) fn redirects_of(node: Node) -> Vec<Node> {
    let mut redirects = match node.kind() {
        "command" | "redirected_statement" => children_in_field(node, "redirect"),
        _ => Vec::new(),
    };
    // The grammar does not always put a here-string in that field.
    for here_string in children_of_kind(node, "herestring_redirect") {
        if !redirects.contains(&here_string) {
            redirects.push(here_string);
        }
    }
    redirects
}

/// The arguments of a command that the grammar has put under one of its redirections.
pub(super) fn arguments_under(redirect: Node) -> Vec<Node> {
    let after_target = children_in_field(redirect, "destination").into_iter().skip(1);
    after_target.chain(children_in_field(redirect, "argument")).collect()
}

/// Bash text, taken apart by `extract_quoted_heredocs`.
pub(super) struct ExtractedHeredocs {
    /// The text without the here-documents.
    pub commands: String,
    /// Their bodies, one after another.
    pub bodies: String,
}

/// Takes the here-documents with a quoted delimiter out of the text. `None` if there is no body to take out.
pub(super) fn extract_quoted_heredocs(text: &str) -> Option<ExtractedHeredocs> {
    let mut commands = String::new();
    let mut bodies = String::new();

    let mut lines = text.split_inclusive('\n');
    while let Some(line) = lines.next() {
        let Some(start) = HeredocStart::find(line) else {
            commands.push_str(line);
            continue;
        };
        commands.push_str(start.before);
        commands.push_str(start.after);
        bodies.extend(lines.by_ref().take_while(|line| line.trim() != start.delimiter));
    }

    if bodies.is_empty() {
        return None;
    }
    Some(ExtractedHeredocs { commands, bodies })
}

/// A line of the form `before <<'delimiter' after`.
struct HeredocStart<'a> {
    before: &'a str,
    delimiter: &'a str,
    after: &'a str,
}

impl<'a> HeredocStart<'a> {
    fn find(line: &'a str) -> Option<Self> {
        let (before, rest) = line.split_once("<<")?;

        // In a comment or in quotes, `<<` starts no here-document.
        let has_open_quote = QUOTES.iter().any(|&quote| before.matches(quote).count() % 2 == 1);
        if before.contains('#') || has_open_quote {
            return None;
        }

        let from_delimiter = rest.trim_start_matches(['-', ' ']).strip_prefix(QUOTES)?;
        let (delimiter, after) = from_delimiter.split_once(QUOTES)?;
        Some(Self { before, delimiter, after })
    }
}
