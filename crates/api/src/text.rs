//! Small things that several tools do to text.

use std::borrow::Cow;

/// `text`, cut to about `bytes` with a mark if it is longer.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]).into() }
}

/// The words of `text`, with one space between.
pub fn on_one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// The argument that says the most about a call, on one short line.
pub fn subject_of(arguments: &serde_json::Value) -> String {
    const TELLING: [&str; 9] =
        ["command", "pattern", "query", "url", "path", "description", "name", "prompt", "question"];
    // The call only passes these on.
    if arguments["name"].is_string() && arguments["arguments"].is_object() {
        return subject_of(&arguments["arguments"]);
    }
    let telling = TELLING.iter().find_map(|key| arguments[*key].as_str());
    let first_text = || arguments.as_object()?.values().find_map(serde_json::Value::as_str);
    clip(telling.or_else(first_text).unwrap_or_default().trim(), 100).replace('\n', " ")
}

/// Markdown without its comments. One that never ends is text.
pub fn without_comments(mut markdown: &str) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = markdown.split_once("<!--")
        && let Some((_, after)) = rest.split_once("-->")
    {
        kept.push_str(before);
        markdown = after;
    }
    kept + markdown
}
