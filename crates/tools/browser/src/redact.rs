//! Taking credentials out of requests and responses. They are known by their names, and a JWT by its form.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

const MARK: &str = "[redacted]";

/// A name has a secret if it ends with one of these words, or is one of the short ones.
const SECRET_NAME: &str = concat!(
    r"(?:[\w.\-\[\]%]*(?:password|passwd|passphrase|passcode|secret|tokens?|(?:api|access|private|secret)[_-]?key|",
    r"authorization|credentials?|cookie|session|session[_-]?id|sessid|signature|csrf|xsrf|assertion|verifier|samlresponse)",
    r"(?:[_-]?(?:confirm|confirmation|hash|\d))?(?:\]|%5D)?|(?:[\w.\-]*[_.-])?(?:pass|pwd|pw|pin|otp|auth|jwt|sid|sig|cvc|cvv))",
);

/// What may stand between a name and its secret, as in `["a"]` or `{"value": "a"}`.
const NESTING: &str = r#"(?:\[\s*|\{\s*"?value"?\s*:\s*)?"#;
const MAX_TYPED_PASSWORDS: usize = 200;

/// The first group of each stays, and the rest is the secret.
static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        // In JSON, also inside a string, and in scripts, GraphQL and logged objects.
        format!(r#"(?i)((?:^|\W){SECRET_NAME}\\"\s*:\s*\\"|\W{SECRET_NAME}\s*:\s*\\")[^"\\]+"#),
        format!(r#"(?i)((?:^|\W){SECRET_NAME}["']?\s*:\s*{NESTING}["'])(?:[^"\\]|\\.)+"#),
        format!(r#"(?i)("{SECRET_NAME}"\s*:\s*)\d+"#),
        format!(r#"(?i)("name"\s*:\s*"{SECRET_NAME}"\s*,\s*"value"\s*:\s*")(?:[^"\\]|\\.)+"#),
        // In a query or a form. Only there are `key` and `code` secrets, unless they are short.
        format!(r"(?i)((?:^|[?&#;]){SECRET_NAME}=)[^&#\s]+"),
        r"(?i)((?:^|[?&#;])(?:key|code)=)[^&#\s]{6,}".into(),
        // In XML.
        format!(r"(?i)(<(?:\w+:)?{SECRET_NAME}(?:\s[^>]*)?>)[^<\s][^<]*"),
        // In a form with files.
        format!(r#"(?i)(name="{SECRET_NAME}"\r?\n\r?\n)[^\r\n]+"#),
        // In a page's hidden fields.
        format!(r#"(?i)(name=["']?{SECRET_NAME}["'\s][^>]*?\b(?:value|content)=["']?)[^"'\s>]+"#),
        r"(://[^/\s:@]*:)[^/\s@]+@".into(),
        r"()\beyJ[\w-]{8,}\.[\w-]+\.[\w-]*".into(),
    ];
    patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});

/// A name and then a word, as a log has them. The word may as well be a remark or a count.
static LOGGED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(&format!(
        r"(?i)((?:^|\s)(?:(?:bearer|basic)\s+|{SECRET_NAME}(?:=|:\s+(?:(?:bearer|basic)\s+)?)))([^\s,;]+)"
    ))
    .ok()
});
/// The start of a list or an object of secrets, and what is in it.
static COLLECTED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?i)("[\w.-]*(?:token|credential|secret)s?"\s*:\s*[\[{])([^\]}]+)"#).ok());
/// A string of JSON, with the colon that makes it a key.
static STRING: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"(\s*:)?"#).ok());

static SECRET_HEADER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!(r"(?i)^(?:{SECRET_NAME}|.*-key)$")).ok());

/// For a URL or a body.
pub(crate) fn in_text(text: &str) -> String {
    let mut text = text.to_owned();
    // Most addresses have nothing of the kind.
    if !text.contains(['=', '"', '\'', '@', ' ', '<']) && !text.contains("eyJ") {
        return text;
    }
    // This comes first, since the bracket of a mark would end a list.
    text = in_collections(&text);
    for secret in SECRETS.iter() {
        text = secret.replace_all(&text, format!("${{1}}{MARK}")).into_owned();
    }
    in_log_lines(&text)
}

fn in_collections(text: &str) -> String {
    let (Some(collected), Some(string)) = (&*COLLECTED, &*STRING) else { return text.into() };
    let hide_value = |found: &Captures| {
        let is_key = found.get(1).is_some();
        if is_key { found[0].to_owned() } else { format!("\"{MARK}\"") }
    };
    let hide_values = |found: &Captures| format!("{}{}", &found[1], string.replace_all(&found[2], hide_value));
    collected.replace_all(text, hide_values).into_owned()
}

fn in_log_lines(text: &str) -> String {
    let Some(logged) = &*LOGGED else { return text.into() };
    let hide_word = |found: &Captures| {
        let word = if looks_random(&found[2]) { MARK } else { &found[2] };
        format!("{}{word}", &found[1])
    };
    logged.replace_all(text, hide_word).into_owned()
}

fn looks_random(word: &str) -> bool {
    word.len() >= 8
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(char::is_alphabetic)
        && !word.contains(MARK)
}

/// What has been typed into password fields, which a page may send under any name.
#[derive(Default)]
pub(crate) struct TypedPasswords(Vec<String>);

impl TypedPasswords {
    pub fn add(&mut self, password: &str) {
        let in_form: String = url::form_urlencoded::byte_serialize(password.as_bytes()).collect();
        // As a script's `encodeURIComponent` writes it.
        let mut in_address = in_form.replace('+', "%20");
        for sign in ["!", "'", "(", ")", "~"] {
            in_address = in_address.replace(&format!("%{:02X}", sign.as_bytes()[0]), sign);
        }
        let quoted = serde_json::Value::from(password).to_string();
        let in_json = quoted[1..quoted.len() - 1].to_owned();
        for spelling in [password.to_owned(), in_json, in_form.replace('+', "%20"), in_address, in_form] {
            if !self.0.contains(&spelling) && self.0.len() < MAX_TYPED_PASSWORDS {
                self.0.push(spelling);
            }
        }
    }

    /// For an address, or a title that may be one. Only its query is searched, since a password may be a usual word.
    pub fn in_address(&self, address: &str) -> String {
        let address = in_text(address);
        let Some((place, query)) = address.split_once('?') else { return address };
        let mut shown = Vec::new();
        for parameter in query.split('&') {
            // A title has some of the signs decoded, and others not.
            let (name, value) = url::form_urlencoded::parse(parameter.as_bytes()).next().unwrap_or_default();
            let is_secret = self.0.iter().any(|password| value.contains(password));
            shown.push(if is_secret { format!("{name}={MARK}") } else { parameter.to_owned() });
        }
        self.hide_in(&mut shown);
        format!("{place}?{}", shown.join("&"))
    }

    pub fn hide_in(&self, texts: &mut [String]) {
        for text in texts {
            for password in &self.0 {
                *text = text.replace(password, MARK);
            }
        }
    }
}

/// `a=[redacted]; Path=/` for `a=b; Path=/`. Of a request's cookies, all values go.
fn cookies(value: &str, is_setting: bool) -> String {
    let mut shown = Vec::new();
    for line in value.lines() {
        for (index, part) in line.split(';').enumerate() {
            let is_attribute = is_setting && index > 0;
            let name = part.split_once('=').map_or("", |(name, _)| name.trim());
            shown.push(if is_attribute { part.trim().to_owned() } else { format!("{name}={MARK}") });
        }
    }
    shown.join("; ")
}

pub(crate) fn header(name: &str, value: &str) -> String {
    if name == "cookie" || name == "set-cookie" {
        return cookies(value, name == "set-cookie");
    }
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
            (
                "user%5Bpassword%5D=a+b&compass=north&code=123456&key=en",
                "user%5Bpassword%5D=X&compass=north&code=X&key=en",
            ),
            (
                r#"{"q": "login(password:\"a\") {\"token\":\"b\"}"}"#,
                r#"{"q": "login(password:\"X\") {\"token\":\"X\"}"}"#,
            ),
            (
                r#"{password: "a", tokens: ["b"], pin: {value: "c"}}"#,
                r#"{password: "X", tokens: ["X"], pin: {value: "X"}}"#,
            ),
            ("ok token=made-up-1 then password: made-up-2, pass: 12", "ok token=X then password: X, pass: 12"),
            ("Authorization: Bearer made-up-3, Bearer undefined", "Authorization: Bearer X, Bearer undefined"),
            ("<a:Password>b</a:Password>", "<a:Password>X</a:Password>"),
            (r#"{"secretKey":"a","tokens":["b","c"]}"#, r#"{"secretKey":"X","tokens":["X","X"]}"#),
            (r#"{"token":{"access":"d","age":1}}"#, r#"{"token":{"access":"X","age":1}}"#),
            ("<input name=csrf_token value=abc>", "<input name=csrf_token value=X>"),
            ("name=\"new_password\"\r\n\r\nmade up\r\n--", "name=\"new_password\"\r\n\r\nX\r\n--"),
            ("<meta name='csrf-token' content='abc'>", "<meta name='csrf-token' content='X'>"),
            ("https://me:abc@example.com/?q=1", "https://me:Xexample.com/?q=1"),
            ("is eyJhbGciOiJub25lIn0.e30.c2ln.", "is X."),
        ] {
            assert_eq!(in_text(text).replace(MARK, "X"), wanted);
        }
        assert_eq!(header("set-cookie", "a=b; Path=/").replace(MARK, "X"), "a=X; Path=/");
        assert_eq!(header("access-control-allow-credentials", "true"), "true");
    }
}
