//! `workspace_dir/`, `file_cache_dir/` and `file_state_dir/` at the start of a word, turned into real paths.

use tree_sitter::Node;

use super::bash::quote;
use super::bash::syntax::{children, node_text, parse};

/// Each name with its folder.
pub type Names<'a> = &'a [(&'a str, String)];

/// A word that starts with the name of a folder, such as `--out=workspace_dir/build`.
struct NamedPath<'a> {
    /// What stands before the name: `--out=`, or nothing.
    option: &'a str,
    /// The real path that the name stands for.
    folder: &'a str,
    /// What follows the name, with forward slashes: `/build`.
    rest: String,
}

impl<'a> NamedPath<'a> {
    fn parse(word: &'a str, names: Names<'a>) -> Option<Self> {
        let (option, path) = split_after_option(word);
        for (name, folder) in names {
            let Some(rest) = path.strip_prefix(name) else { continue };
            if rest.starts_with('/') {
                return Some(Self { option, folder, rest: rest.to_owned() });
            }
            if rest.starts_with('\\') {
                return Some(Self { option, folder, rest: rest.replace("\\\\", "/").replace('\\', "/") });
            }
        }
        None
    }

    /// The word with `folder` in place of the name. The caller quotes that to suit where the word stands.
    fn with_folder(&self, folder: &str) -> String {
        format!("{}{folder}{}", self.option, self.rest)
    }
}

/// Splits `option=value` after the `=`. Any other word is all value.
fn split_after_option(word: &str) -> (&str, &str) {
    let is_name_character = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    match word.split_once('=') {
        Some((name, _)) if name.chars().all(is_name_character) => word.split_at(name.len() + 1),
        _ => ("", word),
    }
}

/// Expands the names in one argument of a program.
pub fn expand_in_argument(word: &str, names: Names) -> String {
    match NamedPath::parse(word, names) {
        Some(path) => path.with_folder(path.folder),
        None => word.to_owned(),
    }
}

/// Expands the names in bash text. Here-documents and comments stay as they are.
pub fn expand_in_bash(text: &str, names: Names) -> String {
    if !names.iter().any(|(name, _)| text.contains(name)) {
        return text.to_owned();
    }
    let Some(tree) = parse(text) else { return text.to_owned() };

    let mut expanded = String::new();
    let mut copied_up_to = 0;
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        if is_data(node, text) {
            continue;
        }
        let Some(replacement) = expand_node(node, text, names) else {
            pending.extend(children(node).into_iter().rev());
            continue;
        };
        expanded.push_str(&text[copied_up_to..node.start_byte()]);
        expanded.push_str(&replacement);
        copied_up_to = node.end_byte();
    }
    expanded + &text[copied_up_to..]
}

/// Whether a name in this node is only text, and not a path.
fn is_data(node: Node, text: &str) -> bool {
    match node.kind() {
        "heredoc_body" => true,
        // A name in quotes with nothing after its slash is a search or a message about that name.
        "raw_string" | "string_content" => match node_text(node, text).split_once('/') {
            Some((_, after_slash)) => after_slash.is_empty() || after_slash.starts_with([' ', '\'']),
            None => false,
        },
        _ => false,
    }
}

/// What replaces the node, if it starts a word with the name of a folder.
fn expand_node(node: Node, text: &str, names: Names) -> Option<String> {
    let source = node_text(node, text);
    let before = &text[..node.start_byte()];
    let continues_a_word = before.ends_with(|c: char| c.is_alphanumeric() || matches!(c, '"' | '\'' | '}'));

    match node.kind() {
        "word" if !continues_a_word => {
            let path = NamedPath::parse(source, names)?;
            Some(path.with_folder(&quote(path.folder)))
        }
        "raw_string" => {
            let after_opening_quote = source.get(1..)?;
            let path = NamedPath::parse(after_opening_quote, names)?;
            let escaped = path.folder.replace('\'', r"'\''");
            Some(format!("'{}", path.with_folder(&escaped)))
        }
        "string_content" if before.ends_with('"') => {
            // The double quotes are closed before the folder, and opened again after it.
            let path = NamedPath::parse(source, names)?;
            Some(path.with_folder(&format!("\"{}\"", quote(path.folder))))
        }
        _ => None,
    }
}

/// Expands the names in PowerShell text.
pub fn expand_in_powershell(text: &str, names: Names) -> String {
    let mut expanded = String::new();
    let mut open_quote = None;

    for piece in text.split_inclusive([' ', '\t', '\n', '\'', '"', '(', ')', ';', '|', ',']) {
        match NamedPath::parse(piece, names) {
            Some(path) => expanded.push_str(&path.with_folder(&escape_for_powershell(path.folder, open_quote))),
            None => expanded.push_str(piece),
        }

        if let Some(quote @ ('\'' | '"')) = piece.chars().last() {
            if open_quote.is_none() {
                open_quote = Some(quote);
            } else if open_quote == Some(quote) {
                open_quote = None;
            }
        }
    }
    expanded
}

fn escape_for_powershell(folder: &str, open_quote: Option<char>) -> String {
    if open_quote == Some('\'') {
        return folder.replace('\'', "''");
    }

    let mut escaped = String::new();
    for c in folder.chars() {
        if !c.is_alphanumeric() && !matches!(c, '/' | '.' | '_' | '-') {
            escaped.push('`');
        }
        escaped.push(c);
    }
    escaped
}
