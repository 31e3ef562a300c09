//! Refusing JSON that would take far more memory than its text does.

use memchr::memchr2;
use toolrack_types::{Result, bail};

/// A parsed value takes a few hundred bytes on its way to a tool, and its text may have two.
const MAX_VALUES: usize = 200_000;

/// Call it before untrusted JSON is parsed. It fails if that has over 200,000 values.
pub fn check_json_size(json: &[u8]) -> Result<()> {
    if json.len() <= MAX_VALUES {
        return Ok(());
    }
    let mut values = 0;
    let mut rest = json;
    while let Some((byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'"' => rest = after_string(rest),
            b',' | b'[' | b'{' => values += 1,
            _ => {}
        }
        if values > MAX_VALUES {
            bail!(TooLarge, "the JSON has over {MAX_VALUES} values; send less in one call, or put the data in a file");
        }
    }
    Ok(())
}

/// `text` starts inside a string.
fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = memchr2(b'"', b'\\', text) {
        if text[at] == b'"' {
            return &text[at + 1..];
        }
        text = text.get(at + 2..).unwrap_or_default();
    }
    &[]
}
