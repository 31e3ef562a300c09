//! `workspace_dir/`, `file_cache_dir/` and `file_state_dir/` at the start of a word, turned into real paths.

use super::bash::parse;
use super::words::{children, source};

/// Each name with its folder.
pub type Names<'a> = &'a [(&'a str, String)];

/// `text` as one word of bash.
pub(super) fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "/._-+=:,@%".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// What stands before the name (nothing, or `option=`), the folder, and the rest with forward slashes.
fn split<'a>(word: &'a str, names: Names<'a>) -> Option<(&'a str, &'a str, String)> {
    let option = word.find('=').filter(|&at| word[..at].chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)));
    let (lead, word) = word.split_at(option.map_or(0, |at| at + 1));
    names.iter().find_map(|(name, folder)| {
        let rest = word.strip_prefix(name)?;
        let with_slashes = rest.starts_with('\\').then(|| rest.replace("\\\\", "/").replace('\\', "/"));
        with_slashes.or_else(|| rest.starts_with('/').then(|| rest.into())).map(|rest| (lead, folder.as_str(), rest))
    })
}

/// For one argument of a program.
pub fn expand_in_argument(word: &str, names: Names) -> String {
    split(word, names).map_or(word.into(), |(lead, folder, rest)| format!("{lead}{folder}{rest}"))
}

/// For bash text. Here-documents and comments stay as they are.
pub fn expand_in_bash(text: &str, names: Names) -> String {
    let Some(tree) = names.iter().any(|(name, _)| text.contains(name)).then(|| parse(text)).flatten() else {
        return text.into();
    };
    let (mut out, mut done, mut pending) = (String::new(), 0, vec![tree.root_node()]);
    while let Some(node) = pending.pop() {
        let (whole, before) = (source(node, text), &text[..node.start_byte()]);
        let expanded = match node.kind() {
            // A bare name in quotes is a search or a message about it.
            "raw_string" | "string_content"
                if whole.split_once('/').is_some_and(|(_, rest)| rest.is_empty() || rest.starts_with([' ', '\''])) =>
            {
                continue;
            }
            "word" if !before.ends_with(|c: char| c.is_alphanumeric() || "\"'}".contains(c)) => {
                split(whole, names).map(|(lead, folder, rest)| format!("{lead}{}{rest}", quoted(folder)))
            }
            "raw_string" => split(&whole[1..], names)
                .map(|(lead, folder, rest)| format!("'{lead}{}{rest}", folder.replace('\'', r"'\''"))),
            "string_content" if before.ends_with('"') => {
                split(whole, names).map(|(lead, folder, rest)| format!("{lead}\"{}\"{rest}", quoted(folder)))
            }
            "heredoc_body" => continue,
            _ => None,
        };
        match expanded {
            Some(expanded) => {
                out.extend([&text[done..node.start_byte()], &expanded]);
                done = node.end_byte();
            }
            None => pending.extend(children(node).into_iter().rev()),
        }
    }
    out + &text[done..]
}

/// For PowerShell text.
pub fn expand_in_powershell(text: &str, names: Names) -> String {
    let (mut out, mut quote) = (String::new(), None);
    for piece in text.split_inclusive([' ', '\t', '\n', '\'', '"', '(', ')', ';', '|', ',']) {
        match split(piece, names) {
            Some((lead, folder, rest)) if quote == Some('\'') => out.extend([lead, &folder.replace('\'', "''"), &rest]),
            Some((lead, folder, rest)) => {
                let escaped = folder
                    .chars()
                    .flat_map(|c| (!c.is_alphanumeric() && !"/._-".contains(c)).then_some('`').into_iter().chain([c]));
                out.extend([lead, &escaped.collect::<String>(), &rest]);
            }
            None => out.push_str(piece),
        }
        if let Some(mark) =
            piece.chars().last().filter(|&last| "'\"".contains(last) && quote.is_none_or(|open| open == last))
        {
            quote = quote.xor(Some(mark));
        }
    }
    out
}
