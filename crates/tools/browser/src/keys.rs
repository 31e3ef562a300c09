//! Keys as a US keyboard reports them.

use toolrack_api::{Result, error};

use crate::cdp::input::Key;

/// Each with its virtual key code.
const NAMED_KEYS: [(&str, u32); 14] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Insert", 45),
    ("Delete", 46),
];
const ENTER_KEY_CODE: u32 = 13;
const SPACE_KEY_CODE: u32 = 32;
/// The codes of F2 to F12 follow it.
const F1_KEY_CODE: u32 = 112;

// The bits of `Key::modifiers`.
pub(crate) const NO_MODIFIERS: u32 = 0;
const ALT: u32 = 1;
const CONTROL: u32 = 2;
const META: u32 = 4;
const SHIFT: u32 = 8;

/// The key that types `character`.
pub(crate) fn for_char(character: char, modifiers: u32) -> Key {
    let uppercase = character.to_ascii_uppercase();
    let typed = if modifiers & SHIFT == 0 { character } else { uppercase };

    let (code, windows_virtual_key_code) = match character {
        '\n' => ("Enter".to_owned(), ENTER_KEY_CODE),
        ' ' => ("Space".to_owned(), SPACE_KEY_CODE),
        'a'..='z' | 'A'..='Z' => (format!("Key{uppercase}"), u32::from(uppercase)),
        '0'..='9' => (format!("Digit{character}"), u32::from(character)),
        _ => (String::new(), 0),
    };
    let key = if character == '\n' { "Enter".to_owned() } else { typed.to_string() };

    let is_shortcut = modifiers & !SHIFT != 0;
    let text = match typed {
        _ if is_shortcut => String::new(),
        '\n' => "\r".to_owned(),
        _ => typed.to_string(),
    };
    Key { key, code, windows_virtual_key_code, text: Some(text), modifiers }
}

/// Reads a combination such as `Enter`, `a` or `Control+Shift+Tab`.
pub(crate) fn parse_combination(combination: &str) -> Result<Key> {
    let (modifier_names, key_name) = split_combination(combination);
    if let Some(modifiers) = parse_modifiers(modifier_names)
        && let Some(key) = parse_key(key_name, modifiers)
    {
        return Ok(key);
    }

    let examples = "Enter, Tab, Escape, ArrowDown, F5 or Control+a";
    Err(error!(InvalidArguments, "{combination:.40} is no key; write one such as {examples}"))
}

/// Splits the modifiers from the last key, which may be `+` itself.
fn split_combination(combination: &str) -> (&str, &str) {
    match combination.strip_suffix('+') {
        Some(modifiers) => (modifiers, "+"),
        None => combination.rsplit_once('+').unwrap_or(("", combination)),
    }
}

pub(crate) fn parse_modifiers(names: &str) -> Option<u32> {
    let mut modifiers = NO_MODIFIERS;
    for name in names.split('+') {
        modifiers |= match name.trim().to_lowercase().as_str() {
            "" => NO_MODIFIERS,
            "alt" | "option" => ALT,
            "control" | "ctrl" => CONTROL,
            "meta" | "cmd" | "command" => META,
            "shift" => SHIFT,
            _ => return None,
        };
    }
    Some(modifiers)
}

fn parse_key(name: &str, modifiers: u32) -> Option<Key> {
    if let Ok(character) = name.parse() {
        return Some(for_char(character, modifiers));
    }

    match name.trim().to_lowercase().as_str() {
        "enter" | "return" => Some(for_char('\n', modifiers)),
        "space" => Some(for_char(' ', modifiers)),
        "esc" => named_key("escape", modifiers),
        other => named_key(other, modifiers).or_else(|| function_key(other, modifiers)),
    }
}

/// An arrow key can also be named by its direction alone.
fn named_key(wanted: &str, modifiers: u32) -> Option<Key> {
    for (name, key_code) in NAMED_KEYS {
        let short_name = name.trim_start_matches("Arrow");
        if name.eq_ignore_ascii_case(wanted) || short_name.eq_ignore_ascii_case(wanted) {
            return Some(key_without_text(name.to_owned(), key_code, modifiers));
        }
    }
    None
}

fn function_key(lowercase_name: &str, modifiers: u32) -> Option<Key> {
    let number: u32 = lowercase_name.strip_prefix('f')?.parse().ok()?;
    if !(1..=12).contains(&number) {
        return None;
    }
    Some(key_without_text(format!("F{number}"), F1_KEY_CODE + number - 1, modifiers))
}

fn key_without_text(name: String, windows_virtual_key_code: u32, modifiers: u32) -> Key {
    Key { key: name.clone(), code: name, windows_virtual_key_code, text: None, modifiers }
}
