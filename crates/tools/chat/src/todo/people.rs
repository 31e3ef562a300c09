//! Naming the people whom an item concerns.

use crate::contacts::{Contact, contacts_named};

/// Names that are contacts become links, and people whom the text does not name are added to it.
pub(crate) fn link_people(text: &mut String, people: &[String], contacts: &[Contact]) {
    for name in people {
        let name = name.trim();
        if name.is_empty() {
            continue;
        }

        let link = match contacts_named(name, contacts)[..] {
            [contact] => format!("[{name}]({})", contact.id()),
            _ => name.to_owned(),
        };
        let Some(start) = find_whole_word(text, name) else {
            text.push_str(&format!(" ({link})"));
            continue;
        };
        let is_linked_already = text[..start].ends_with('[');
        if !is_linked_already {
            text.replace_range(start..start + name.len(), &link);
        }
    }
}

fn find_whole_word(text: &str, word: &str) -> Option<usize> {
    for (start, _) in text.match_indices(word) {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        if !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric) {
            return Some(start);
        }
    }
    None
}
