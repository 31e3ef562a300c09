//! How the numbers of lists and powers are written, in pages and documents alike.

/// What is raised after a number to make an ordinal of it, in English and French.
const ORDINAL_ENDINGS: [&str; 9] = ["st", "nd", "rd", "th", "e", "er", "re", "ère", "ème"];
const MAX_LETTERED: usize = 26 * 26;
const MAX_ROMAN: usize = 3999;
const ROMAN: [(usize, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];

/// An item's number in the system whose first is `first`: `a`, `A`, `i` or `I`. Any other gives digits.
pub fn numeral(number: usize, first: &str) -> String {
    let text = match (first, number) {
        ("a" | "A", 1..=MAX_LETTERED) => in_letters(number),
        ("i" | "I", 1..=MAX_ROMAN) => in_roman(number),
        _ => number.to_string(),
    };
    if matches!(first, "A" | "I") { text.to_uppercase() } else { text }
}

/// After `z` come `aa` and `ab`.
fn in_letters(number: usize) -> String {
    let mut text = if number > 26 { in_letters((number - 1) / 26) } else { String::new() };
    text.push(char::from(b'a' + ((number - 1) % 26) as u8));
    text
}

fn in_roman(mut number: usize) -> String {
    let mut text = String::new();
    for (value, letters) in ROMAN {
        text += &letters.repeat(number / value);
        number %= value;
    }
    text
}

/// Whether `raised` text would change the number, bracket or variable that `before` ends with, if it stood on the line.
pub fn is_power(before: &str, raised: &str) -> bool {
    let follows_value = before.ends_with(char::is_numeric) || before.ends_with(')');
    let unsigned = raised.trim_start_matches(['-', '−', '–', '+', '(']);
    let mut last_letters = before.chars().rev().map(char::is_alphabetic);
    let follows_variable = last_letters.next() == Some(true) && last_letters.next() != Some(true);
    // Other raised letters shorten a word, as in `No`.
    let is_exponent = unsigned.len() < raised.len() || matches!(raised.trim_end(), "n" | "x" | "k" | "p" | "i" | "t");
    (follows_value || (follows_variable && is_exponent))
        && unsigned.starts_with(char::is_alphanumeric)
        && !ORDINAL_ENDINGS.contains(&raised.trim_end())
}

/// Such as `^3`, `^-6` or `^(n+1)`.
pub fn power(raised: &str) -> String {
    let has_terms = raised.chars().skip(1).any(|c| "+-−–*/×".contains(c));
    if has_terms { format!("^({raised})") } else { format!("^{raised}") }
}

/// False for a sum or the like, whose power must not seem to be that of its last term.
pub fn is_one_term(text: &str) -> bool {
    let is_bracketed = text.starts_with(['(', '[']) && text.ends_with([')', ']']) && !text[1..].contains(['(', '[']);
    let is_one_sign = text.chars().count() == 1;
    is_bracketed || is_one_sign || text.chars().all(|c| c.is_alphanumeric() || c == '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numerals_go_beyond_the_first_few() {
        let wanted =
            [(2, "a", "b"), (26, "A", "Z"), (28, "a", "ab"), (1994, "I", "MCMXCIV"), (0, "i", "0"), (7, "", "7")];
        for (number, first, text) in wanted {
            assert_eq!(numeral(number, first), text);
        }
    }
}
