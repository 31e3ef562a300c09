//! Refusing JSON that would take far more memory than its text does.

use memchr::memchr3;
use toolrack_types::{Result, bail};

/// A parsed value takes a few hundred bytes on its way to a tool, and its text may have two.
const MAX_VALUES: usize = 200_000;

/// Call it before untrusted JSON is parsed. It fails if that has over 200,000 values.
pub fn check_json_size(json: &[u8]) -> Result<()> {
    if json.len() <= MAX_VALUES {
        return Ok(());
    }
    if JsonValues::of(json).count() > MAX_VALUES {
        bail!(TooLarge, "the JSON has over {MAX_VALUES} values; send less in one call, or put the data in a file");
    }
    Ok(())
}

/// Counts the values of JSON without parsing it. The text may come in pieces.
#[derive(Default)]
pub struct JsonValues {
    count: usize,
    in_string: bool,
    after_backslash: bool,
}

impl JsonValues {
    /// Those of a whole text.
    pub fn of(json: &[u8]) -> Self {
        let mut values = Self::default();
        values.feed(json);
        values
    }

    /// How many there have been so far.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Takes the next piece.
    pub fn feed(&mut self, mut piece: &[u8]) {
        while let Some((&byte, rest)) = piece.split_first() {
            piece = rest;
            if self.after_backslash {
                self.after_backslash = false;
            } else if self.in_string {
                self.after_backslash = byte == b'\\';
                // No string goes on past its line.
                self.in_string = byte != b'"' && byte != b'\n';
            } else if byte == b'"' {
                self.in_string = true;
            } else if matches!(byte, b',' | b'[' | b'{') {
                self.count += 1;
            }

            if self.in_string && !self.after_backslash {
                let plain_bytes = memchr3(b'"', b'\\', b'\n', piece).unwrap_or(piece.len());
                piece = &piece[plain_bytes..];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_do_not_count_wherever_the_text_is_split() {
        let json = br#"{"a,[": [1, "x\",{", "\\", 2]}"#;
        for at in 0..json.len() {
            let mut values = JsonValues::of(&json[..at]);
            values.feed(&json[at..]);
            assert_eq!(values.count(), 5, "split at {at}");
        }
    }
}
