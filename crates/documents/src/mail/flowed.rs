//! `format=flowed`: a line that ends in a space was broken only for sending, and goes on in the next.

const SIGNATURE_MARK: &str = "-- ";

/// `space_was_added` is the mail's `delsp`: the break may then lie within a word or a number.
pub(super) fn joined(text: &str, space_was_added: bool) -> String {
    let mut whole = String::new();
    // The quote marks of the line before, if that goes on.
    let mut open_quote = None;
    for line in text.lines() {
        let (quote, words) = line.split_at(line.len() - line.trim_start_matches('>').len());
        let mut words = words.strip_prefix(' ').unwrap_or(words);
        if open_quote != Some(quote) {
            whole.push('\n');
            whole.push_str(quote);
            if !quote.is_empty() {
                whole.push(' ');
            }
        }

        let goes_on = words.ends_with(' ') && words != SIGNATURE_MARK;
        open_quote = goes_on.then_some(quote);
        if goes_on && space_was_added {
            words = &words[..words.len() - 1];
        }
        whole.push_str(words);
    }
    whole
}
