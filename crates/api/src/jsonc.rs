//! JSON with comments and trailing commas, which VS Code, Cursor and Zed allow.

/// `text` as plain JSON. Spaces take the place of what is dropped, so that errors have the right line and column.
pub fn to_plain_json(text: &str) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    // Where the last comma is in `plain`, while only spaces and comments have followed it.
    let mut pending_comma = None;

    let mut rest = text.as_bytes();
    while let Some((token, after)) = split_token(rest) {
        rest = after;
        if token.starts_with(b"//") || token.starts_with(b"/*") {
            plain.extend(token.iter().map(|&byte| if byte == b'\n' { byte } else { b' ' }));
            continue;
        }

        match token {
            b"," => pending_comma = Some(plain.len()),
            b"}" | b"]" => {
                if let Some(position) = pending_comma.take() {
                    plain[position] = b' ';
                }
            }
            [byte] if byte.is_ascii_whitespace() => {}
            _ => pending_comma = None,
        }
        plain.extend_from_slice(token);
    }
    plain
}

/// Splits off a comment, a string, or else one byte. One that is not closed runs to the end.
fn split_token(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = match text {
        [] => return None,
        [b'/', b'/', body @ ..] => "//".len() + length_through(body, b"\n"),
        [b'/', b'*', body @ ..] => "/*".len() + length_through(body, b"*/"),
        [b'"', body @ ..] => 1 + length_through_closing_quote(body),
        _ => 1,
    };
    text.split_at_checked(length)
}

fn length_through(text: &[u8], terminator: &[u8]) -> usize {
    match text.windows(terminator.len()).position(|window| window == terminator) {
        Some(position) => position + terminator.len(),
        None => text.len(),
    }
}

fn length_through_closing_quote(text: &[u8]) -> usize {
    let mut is_escaped = false;
    for (position, &byte) in text.iter().enumerate() {
        if is_escaped {
            is_escaped = false;
        } else if byte == b'\\' {
            is_escaped = true;
        } else if byte == b'"' {
            return position + 1;
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_trailing_commas_become_spaces() {
        for (written, plain) in [
            ("[1, /* a\nb */ ]", "[1      \n     ]"),
            ("[1, // a\n2]", "[1,     \n2]"),
            (r#"["a\"//,]", 1]"#, r#"["a\"//,]", 1]"#),
            ("1 /*/", "1    "),
        ] {
            assert_eq!(String::from_utf8(to_plain_json(written)).unwrap(), plain);
        }
    }
}
