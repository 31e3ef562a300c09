//! Phrases that results and errors share.

/// The most line numbers that one message lists.
pub(crate) const MAX_LISTED_LINES: usize = 20;

/// "1 line", "2 lines", "2 matches".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    if count == 1 {
        return format!("1 {noun}");
    }
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{plural}")
}

/// Lines counted from 0, as "3, 7, 9" counted from 1.
pub(crate) fn line_numbers(lines: impl IntoIterator<Item = usize>) -> String {
    let mut listed = Vec::new();
    for line in lines {
        if listed.len() == MAX_LISTED_LINES {
            listed.push("and more".to_owned());
            break;
        }
        listed.push((line + 1).to_string());
    }
    listed.dedup();
    listed.join(", ")
}
