//! Keys as a US keyboard reports them.

use serde_json::{Value, json};
use toolrack_api::{Result, error};

/// Each with its virtual key code.
const NAMED: [(&str, u32); 14] = [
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
const SHIFT: u32 = 8;

/// The parameters of `Input.dispatchKeyEvent`, less the type.
pub(crate) fn of_char(c: char, modifiers: u32) -> Value {
    let (upper, shown) = (c.to_ascii_uppercase(), if modifiers & SHIFT == 0 { c } else { c.to_ascii_uppercase() });
    let (key, code, number) = match c {
        '\n' => ("Enter".into(), "Enter".into(), 13),
        ' ' => (" ".into(), "Space".into(), 32),
        _ if c.is_ascii_alphabetic() => (shown.to_string(), format!("Key{upper}"), upper as u32),
        _ if c.is_ascii_digit() => (c.to_string(), format!("Digit{c}"), c as u32),
        _ => (c.to_string(), String::new(), 0),
    };
    let text = if modifiers & !SHIFT == 0 { shown.to_string().replace('\n', "\r") } else { String::new() };
    json!({ "key": key, "code": code, "windowsVirtualKeyCode": number, "text": text, "modifiers": modifiers })
}

/// Such as `Enter`, `a` or `Control+Shift+Tab`.
pub(crate) fn of_combination(combination: &str) -> Result<Value> {
    let unknown = || {
        error!(
            InvalidArguments,
            "{combination:.40} is no key; write one such as Enter, Tab, Escape, ArrowDown, F5 or Control+a"
        )
    };
    let (held, key) = combination
        .strip_suffix('+')
        .map(|held| (held, "+"))
        .or(combination.rsplit_once('+'))
        .unwrap_or(("", combination));
    let bit = |name: &str| match &*name.trim().to_lowercase() {
        "" => Some(0),
        "alt" | "option" => Some(1),
        "control" | "ctrl" => Some(2),
        "meta" | "cmd" | "command" => Some(4),
        "shift" => Some(SHIFT),
        _ => None,
    };
    let (modifiers, lower) = (
        held.split('+').try_fold(0, |all, name| Some(all | bit(name)?)).ok_or_else(unknown)?,
        key.trim().to_lowercase(),
    );
    let is_meant = |name: &str| {
        [name, name.trim_start_matches("Arrow")].iter().any(|name| name.to_lowercase() == lower)
            || (lower == "esc" && name == "Escape")
    };
    let function =
        lower.strip_prefix('f').and_then(|number| number.parse().ok()).filter(|number| (1..=12).contains(number));
    let named = NAMED.iter().find(|(name, _)| is_meant(name)).map(|&(name, number)| (name.to_owned(), number));
    match (&*lower, key.parse::<char>(), named.or(function.map(|number: u32| (format!("F{number}"), 111 + number)))) {
        ("enter" | "return", ..) => Ok(of_char('\n', modifiers)),
        ("space", ..) => Ok(of_char(' ', modifiers)),
        (_, Ok(c), _) => Ok(of_char(c, modifiers)),
        (.., Some((name, number))) => {
            Ok(json!({ "key": name, "code": name, "windowsVirtualKeyCode": number, "modifiers": modifiers }))
        }
        _ => Err(unknown()),
    }
}
