//! Path patterns as people write them, turned into the one spelling that paths are matched in.
//!
//! A deny pattern that matches nothing guards nothing, and nobody notices. So each is understood, or else refused.

use globset::GlobBuilder;

const HOME_VARIABLES: [&str; 4] = ["$HOME", "${HOME}", "%USERPROFILE%", "$env:USERPROFILE"];
/// Before one of these a backslash is an escape. Anywhere else it parts folders, as on Windows.
const ESCAPABLE: &str = "[]{}!# ";

/// `text` with slashes, without `.` parts, and with `~` for the home folder. Fails if it could match nothing.
pub fn plain_pattern(text: &str) -> Result<String, String> {
    let refuse = |why: &str| Err(format!("the pattern {text:?} can match nothing: {why}"));
    let mut pattern = with_slashes(text.trim().trim_start_matches('\u{feff}'));
    if let Some(path) = pattern.strip_prefix("file://") {
        if path.contains('%') || !path.starts_with('/') {
            return refuse("write a path, not a URL");
        }
        pattern = path.into();
    }

    let mut parts: Vec<&str> = pattern.split('/').collect();
    let first = parts[0];
    let drive = first.to_ascii_uppercase();
    if HOME_VARIABLES.contains(&first) {
        parts[0] = "~";
    } else if first == "workspace_dir" || first == "${workspaceFolder}" {
        parts[0] = ".";
    } else if is_variable(first) {
        return refuse("variables are not expanded; write the path, or start with ~/");
    } else if first.starts_with('~') && first != "~" && parts.len() > 1 {
        return refuse("only ~/ means a home folder; write another user's in full");
    } else if matches!(first.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic()) {
        if !cfg!(windows) {
            return refuse("this system has no drive letters");
        }
        parts[0] = &drive;
    }
    if parts.contains(&"..") {
        return refuse("paths are matched without ..; write an absolute path, or start with ~/");
    }
    if ['"', '\''].iter().any(|&quote| pattern.starts_with(quote) && pattern.ends_with(quote)) {
        return refuse("leave out the inner quotes");
    }
    if pattern.is_empty() || pattern.contains(char::is_control) {
        return refuse(
            "it is empty or holds a control character; in TOML, put a path with backslashes in 'single quotes'",
        );
    }

    let mut plain = parts[0].to_owned();
    for part in parts[1..].iter().filter(|part| !matches!(**part, "" | ".")) {
        plain.push('/');
        plain.push_str(part);
    }
    if plain == "." || plain == "~" || plain.is_empty() {
        plain.push_str("/**");
    } else if pattern.ends_with('/') {
        plain.push('/');
    }
    match GlobBuilder::new(&plain).backslash_escape(true).build() {
        Ok(_) => Ok(plain),
        Err(error) => Err(error.to_string()),
    }
}

fn with_slashes(text: &str) -> String {
    let mut slashed = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let is_escape = !cfg!(windows) && after.starts_with(|next| ESCAPABLE.contains(next));
        slashed.push_str(before);
        slashed.push(if is_escape { '\\' } else { '/' });
        rest = after;
    }
    slashed + rest
}

/// `$NAME`, `${NAME}` or `%NAME%`. A name such as `$id.tsx` is a file's.
fn is_variable(part: &str) -> bool {
    let is_upper = |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    part.starts_with("${")
        || part.starts_with("$env:")
        || part.strip_prefix('$').is_some_and(is_upper)
        || (part.len() > 2 && part.starts_with('%') && part.ends_with('%'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_are_understood() {
        for (written, plain) in [
            (r".\k.pem", "./k.pem"),
            (r"secrets\*.pem", "secrets/*.pem"),
            (r"secrets\\keys\", "secrets/keys/"),
            (" a//b/./c ", "a/b/c"),
            ("$HOME/.x", "~/.x"),
            (r"%USERPROFILE%\.x", "~/.x"),
            ("workspace_dir/x", "./x"),
            ("file:///etc/x", "/etc/x"),
            ("~", "~/**"),
            ("./", "./**"),
            ("$id.tsx", "$id.tsx"),
            ("~$draft.docx", "~$draft.docx"),
        ] {
            assert_eq!(plain_pattern(written).as_deref(), Ok(plain));
        }
    }

    #[test]
    fn what_can_match_nothing_is_refused() {
        for written in ["", " ", "../x", "a/../b", "$APPDATA/x", "%TEMP%/x", "~bob/x", "\"x\"", "a\tb", "["] {
            assert!(plain_pattern(written).is_err(), "{written}");
        }
        assert_eq!(plain_pattern(r"c:\keys").ok(), cfg!(windows).then(|| "C:/keys".into()));
    }
}
