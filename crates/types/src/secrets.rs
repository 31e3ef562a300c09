//! Keeping the values of configured secrets out of results and logs.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// Variables that hold secrets even when no setting names them.
const ALWAYS: &[&str] = &[
    "TOOLRACK_TOKEN",
    "TAVILY_API_KEY",
    "BRAVE_API_KEY",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "OPENROUTER_API_KEY",
    "DEEPSEEK_API_KEY",
];
/// A shorter value is a placeholder, and replacing it would garble ordinary text.
const MIN_BYTES: usize = 6;
/// What tools put where they cut text.
const CUT: char = '…';

#[derive(Clone)]
struct Secret {
    value: String,
    mark: String,
}

impl Secret {
    /// A cut may run through a secret, and leave its start or its end.
    fn redact_beside_cuts(&self, text: &mut String) {
        let Self { value, mark } = self;
        for length in (MIN_BYTES..value.len()).rev() {
            let Some(start) = value.get(..length) else { continue };
            let end = &value[value.ceil_char_boundary(value.len() - length)..];
            if text.contains(start) || text.contains(end) {
                *text = text.replace(&format!("{start}{CUT}"), &format!("{mark}{CUT}"));
                *text = text.replace(&format!("{CUT}{end}"), &format!("{CUT}{mark}"));
            }
        }
    }
}

/// The values to keep out of results, logs and output files.
#[derive(Default)]
pub struct Secrets {
    /// The longest come first, since one may hold another.
    all: Mutex<Arc<Vec<Secret>>>,
}

impl Secrets {
    /// The values of these variables and of the usual ones, and the HTTP server's token.
    pub fn from_environment(variables: Vec<String>, own_token: Option<String>) -> Self {
        let mut values = Vec::new();
        for name in variables.iter().map(String::as_str).chain(ALWAYS.iter().copied()) {
            if let Ok(value) = std::env::var(name) {
                values.push((name, value));
            }
        }
        if let Some(token) = own_token {
            values.push(("TOOLRACK_TOKEN", token));
        }
        Self::new(values.into_iter())
    }

    fn new<'a>(values: impl Iterator<Item = (&'a str, String)>) -> Self {
        let secrets = Self::default();
        secrets.add(values);
        secrets
    }

    /// Redacts these values too from now on, each under its name.
    pub fn add<'a>(&self, values: impl Iterator<Item = (&'a str, String)>) {
        let mut new = Vec::new();
        for (name, value) in values {
            for form in forms_of(&value).into_iter().filter(|form| form.len() >= MIN_BYTES) {
                new.push(Secret { value: form, mark: format!("[redacted:{name}]") });
            }
        }
        self.extend(new);
    }

    /// Redacts all that `earlier` does too.
    pub fn add_those_of(&self, earlier: &Self) {
        self.extend(earlier.current().to_vec());
    }

    fn extend(&self, new: Vec<Secret>) {
        let mut all = crate::lock(&self.all);
        let all = Arc::make_mut(&mut all);
        all.extend(new);
        all.sort_by(|a, b| b.value.len().cmp(&a.value.len()).then_with(|| a.value.cmp(&b.value)));
        all.dedup_by(|later, earlier| later.value == earlier.value);
    }

    fn current(&self) -> Arc<Vec<Secret>> {
        crate::lock(&self.all).clone()
    }

    /// Redacts the next piece of a stream. An end that may be the start of a secret waits in `held` for the next piece.
    pub fn piece<'a>(&self, held: &mut Vec<u8>, piece: &'a [u8]) -> Cow<'a, [u8]> {
        if self.current().is_empty() {
            return piece.into();
        }
        let mut bytes = std::mem::take(held);
        bytes.extend_from_slice(piece);
        self.bytes(&mut bytes);
        let mut keep_from = bytes.len();
        for secret in self.current().iter() {
            let earliest = bytes.len().saturating_sub(secret.value.len() - 1);
            let start = (earliest..keep_from).find(|&at| secret.value.as_bytes().starts_with(&bytes[at..]));
            keep_from = start.unwrap_or(keep_from);
        }
        *held = bytes.split_off(keep_from);
        bytes.into()
    }

    /// Replaces each secret in bytes that need not be text.
    pub fn bytes(&self, bytes: &mut Vec<u8>) {
        for Secret { value, mark } in self.current().iter() {
            let mut redacted = Vec::new();
            let mut done = 0;
            for at in memchr::memmem::find_iter(bytes, value) {
                redacted.extend_from_slice(&bytes[done..at]);
                redacted.extend_from_slice(mark.as_bytes());
                done = at + value.len();
            }
            if done > 0 {
                redacted.extend_from_slice(&bytes[done..]);
                *bytes = redacted;
            }
        }
    }

    /// Replaces each secret, and what a cut has left of one.
    pub fn text(&self, text: &mut String) {
        redact_text(&self.current(), text);
    }

    /// Like `text`, for every key and string.
    pub fn json(&self, value: &mut Value) {
        let secrets = self.current();
        if !secrets.is_empty() {
            redact_json(&secrets, value);
        }
    }

    /// The mark in `new` that stands for a secret in `old`. Writing `new` over `old` would destroy that secret.
    pub fn mark_over_secret(&self, old: &str, new: &str) -> Option<String> {
        let endangered =
            |secret: &&Secret| new.contains(&secret.mark) && old.contains(&secret.value) && !old.contains(&secret.mark);
        self.current().iter().find(endangered).map(|secret| secret.mark.clone())
    }
}

fn redact_text(secrets: &[Secret], text: &mut String) {
    if text.len() < MIN_BYTES {
        return;
    }
    let has_cut = text.contains(CUT);
    for secret in secrets {
        if text.len() >= secret.value.len() && memchr::memmem::find(text.as_bytes(), secret.value.as_bytes()).is_some()
        {
            *text = text.replace(&secret.value, &secret.mark);
        }
        if has_cut {
            secret.redact_beside_cuts(text);
        }
    }
}

fn redact_json(secrets: &[Secret], value: &mut Value) {
    match value {
        Value::String(text) => redact_text(secrets, text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact_json(secrets, item)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| redact_json(secrets, member));

            // A key cannot be changed in its place, and few hold a secret.
            let may_hold_one = |key: &String| key.contains(CUT) || secrets.iter().any(|one| key.contains(&one.value));
            if members.keys().any(may_hold_one) {
                for (mut key, member) in std::mem::take(members) {
                    redact_text(secrets, &mut key);
                    members.insert(key, member);
                }
            }
        }
        _ => {}
    }
}

/// All the ways in which a secret may show up in text.
fn forms_of(value: &str) -> Vec<String> {
    let quoted = Value::from(value.trim()).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let mut forms = vec![value.trim().to_owned(), in_json.to_owned()];
    // Tools number and split lines, so each line of a key must be known by itself too.
    forms.extend(value.lines().map(|line| line.trim().to_owned()));
    if value.len() >= MIN_BYTES {
        forms.extend(encodings_of(value.trim()));
    }
    forms
}

/// The forms in which a server may echo a secret: in base64, in a URL, and in JSON that escapes its slashes.
fn encodings_of(secret: &str) -> [String; 3] {
    const IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    [
        crate::base64(secret.as_bytes()).trim_end_matches('=').into(),
        utf8_percent_encode(secret, IN_URL).to_string(),
        secret.replace('/', "\\/"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(text: &str) -> String {
        let values = [("KEY", "sk-0123456789"), ("PEM", "first-line\nsecond\"line"), ("SHORT", "x")];
        let mut text = text.to_owned();
        Secrets::new(values.into_iter().map(|(name, value)| (name, value.into()))).text(&mut text);
        text
    }

    #[test]
    fn a_stream_may_be_split_anywhere() {
        let secrets = Secrets::new([("KEY", "sk-0123456789".to_owned())].into_iter());
        let stream = b"\xff sk-sk-0123456789 sk-0";
        for at in 0..stream.len() {
            let mut held = Vec::new();
            let mut out = secrets.piece(&mut held, &stream[..at]).into_owned();
            out.extend_from_slice(&secrets.piece(&mut held, &stream[at..]));
            assert_eq!([out, held].concat(), b"\xff sk-[redacted:KEY] sk-0", "split at {at}");
        }
    }

    #[test]
    fn keys_and_nested_strings_keep_their_order() {
        let secrets = Secrets::new([("KEY", "sk-0123456789".to_owned())].into_iter());
        let mut value = serde_json::json!({ "b": ["sk-0123456789"], "sk-0123456789": 1, "a": { "sk-01234…": 2 } });
        secrets.json(&mut value);
        assert_eq!(value.to_string(), r#"{"b":["[redacted:KEY]"],"[redacted:KEY]":1,"a":{"[redacted:KEY]…":2}}"#);
    }

    #[test]
    fn whole_cut_escaped_and_split_secrets() {
        assert_eq!(redacted("x=sk-0123456789;"), "x=[redacted:KEY];");
        assert_eq!(redacted("x=sk-01234… …3456789;"), "x=[redacted:KEY]… …[redacted:KEY];");
        assert_eq!(redacted(r#""first-line\nsecond\"line""#), "\"[redacted:PEM]\"");
        assert_eq!(redacted("1\tfirst-line\n2\tsecond\"line"), "1\t[redacted:PEM]\n2\t[redacted:PEM]");
    }
}
