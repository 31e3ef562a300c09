//! File names as diffs write them.

/// The name on a `---`, `+++` or `rename` line: unquoted, and without a timestamp. `None` for `/dev/null`.
pub(super) fn name(text: &str) -> Option<String> {
    let text = text.trim_start();
    let (name, stamp) = text.split_once('\t').unwrap_or((text, ""));
    // `diff -N` marks a missing file by the epoch, in any time zone.
    let is_missing = name.trim_end() == "/dev/null"
        || stamp.starts_with("1970-01-01 ") && stamp.contains(":00.000000000")
        || stamp.starts_with("1969-12-31 ");
    (!is_missing).then(|| unquoted(name.trim_end()))
}

/// Git quotes an unusual name as C would, with octal escapes for bytes.
fn unquoted(text: &str) -> String {
    let Some(inner) = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) else { return text.into() };
    let (mut bytes, mut rest) = (Vec::new(), inner.bytes().peekable());
    while let Some(byte) = rest.next() {
        bytes.push(match (byte == b'\\').then(|| rest.next()).flatten() {
            None => byte,
            Some(b'n') => b'\n',
            Some(b't') => b'\t',
            Some(b'r') => b'\r',
            Some(first @ b'0'..=b'3') => {
                let digits = std::iter::from_fn(|| rest.next_if(|digit| (b'0'..=b'7').contains(digit))).take(2);
                digits.fold(first - b'0', |value, digit| value * 8 + (digit - b'0'))
            }
            Some(other) => other,
        });
    }
    String::from_utf8_lossy(&bytes).into()
}

/// The two names of a `diff --git` line, which are told apart by being the same file.
pub(super) fn git_pair(text: &str) -> Option<(String, String)> {
    let text = text.trim();
    let (old, new) = text.split_at_checked(text.len() / 2)?;
    Some((unquoted(old), unquoted(new.strip_prefix(' ')?)))
}

/// Takes off `a/` and `b/`, or any two different first folders before the same rest, as `diff -r old new` gives.
pub(super) fn without_prefixes(old: Option<String>, new: Option<String>) -> (Option<String>, Option<String>) {
    fn parts(name: Option<&String>) -> Option<(&str, &str)> {
        name?.split_once('/').filter(|(first, _)| !first.is_empty())
    }
    match (parts(old.as_ref()), parts(new.as_ref())) {
        (Some((a, old)), Some((b, new))) if (a, b) == ("a", "b") || (a != b && old == new && a != "." && b != ".") => {
            (Some(old.into()), Some(new.into()))
        }
        (Some(("a", old)), _) if new.is_none() => (Some(old.into()), None),
        (_, Some(("b", new))) if old.is_none() => (None, Some(new.into())),
        _ => (old, new),
    }
}
