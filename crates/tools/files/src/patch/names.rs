//! File names as diffs write them.

/// The name on a `---`, `+++` or `rename` line: unquoted, and without a timestamp. `None` for `/dev/null`.
pub(super) fn name(text: &str) -> Option<String> {
    let name = text.trim_start().split('\t').next().unwrap_or_default().trim_end();
    (name != "/dev/null").then(|| unquoted(name))
}

/// `diff -N` dates a missing file at the epoch, in the local time zone.
pub(super) fn is_missing(text: &str) -> bool {
    let stamp = text.split_once('\t').map_or("", |(_, stamp)| stamp);
    name(text).is_none() || stamp.starts_with("1970-01-01 ") || stamp.starts_with("1969-12-31 ")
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

/// The path that both names have below different first folders, such as `a/` and `b/`.
pub(super) fn common_rest(old: &str, new: &str) -> Option<String> {
    let ((a, old), (b, new)) = (old.split_once('/')?, new.split_once('/')?);
    (a != b && old == new && ![a, b].iter().any(|first| matches!(*first, "" | "."))).then(|| new.into())
}
