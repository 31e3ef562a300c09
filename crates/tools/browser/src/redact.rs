//! Taking credentials out of requests and responses. They are known by their names, and a JWT by its form.

use std::sync::LazyLock;

use regex_lite::Regex;

const MARK: &str = "[redacted]";

/// A name has a secret if it ends with one of these words, or is one of the short ones.
const SECRET_NAME: &str = concat!(
    r"(?:[\w.\-\[\]%]*(?:password|passwd|passphrase|passcode|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|",
    r"authorization|credentials?|cookie|session|session[_-]?id|sessid|signature|csrf|xsrf|assertion|verifier|samlresponse)",
    r"(?:[_-]?(?:confirm|confirmation|hash|\d))?(?:\]|%5D)?|(?:[\w.\-]*[_.-])?(?:pass|pwd|pw|pin|otp|auth|jwt|sid|sig|cvc|cvv))",
);

/// The first group of each stays, and the rest is the secret.
static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        // In JSON and in scripts.
        format!(r#"(?i)(["']{SECRET_NAME}["']\s*:\s*["'])(?:[^"\\]|\\.)+"#),
        format!(r#"(?i)("{SECRET_NAME}"\s*:\s*)\d+"#),
        // In a query or a form. Only there are `key` and `code` secrets.
        format!(r"(?i)((?:^|[?&#;])(?:{SECRET_NAME}|key|code)=)[^&\s]+"),
        // In a form with files.
        format!(r#"(?i)(name="{SECRET_NAME}"\r?\n\r?\n)[^\r\n]+"#),
        // In a page's hidden fields.
        format!(r#"(?i)(name=["']{SECRET_NAME}["'][^>]*\b(?:value|content)=["'])[^"']+"#),
        r"(://[^/\s:@]*:)[^/\s@]+@".into(),
        r"()\beyJ[\w-]{8,}\.[\w-]+\.[\w-]*".into(),
    ];
    patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});

static SECRET_HEADER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!(r"(?i)^(?:{SECRET_NAME}|.*-key)$")).ok());

/// For a URL or a body.
pub(crate) fn in_text(text: &str) -> String {
    let mut text = text.to_owned();
    for secret in SECRETS.iter() {
        text = secret.replace_all(&text, format!("${{1}}{MARK}")).into_owned();
    }
    text
}

pub(crate) fn header(name: &str, value: &str) -> String {
    let is_secret = SECRET_HEADER.as_ref().is_none_or(|pattern| pattern.is_match(name));
    if is_secret && !name.starts_with("access-control-") { MARK.into() } else { in_text(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_rest_stays() {
        for (text, wanted) in [
            (
                r#"{"accessToken": "a\"b", "code": "E12", "pin": 12}"#,
                r#"{"accessToken": "X", "code": "E12", "pin": X}"#,
            ),
            ("user%5Bpassword%5D=a+b&compass=north&code=12", "user%5Bpassword%5D=X&compass=north&code=X"),
            ("name=\"new_password\"\r\n\r\nmade up\r\n--", "name=\"new_password\"\r\n\r\nX\r\n--"),
            ("<meta name='csrf-token' content='abc'>", "<meta name='csrf-token' content='X'>"),
            ("https://me:abc@example.com/?q=1", "https://me:Xexample.com/?q=1"),
            ("is eyJhbGciOiJub25lIn0.e30.c2ln.", "is X."),
        ] {
            assert_eq!(in_text(text).replace(MARK, "X"), wanted);
        }
        assert_eq!(header("set-cookie", "a=b"), MARK);
        assert_eq!(header("access-control-allow-credentials", "true"), "true");
    }
}
