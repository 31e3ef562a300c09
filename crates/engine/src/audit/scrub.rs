//! A command as the audit log keeps it: without here-documents, and without what looks like a credential.

use std::sync::LazyLock;

use regex_lite::Regex;

use toolrack_api::clip;

const MARK: &str = "[omitted]";
/// The end of a name that a secret goes by.
const NAME: &str = r"(?:token|secret|password|passwd|passphrase|pwd|[-_.]pass|[-_.]pat|(?:[-_.]|api|access)key|auth|credentials?|[?&](?:sig|key)|signature)";
/// One word, quoted or not. One that starts with `$` only names a secret, and stays.
const VALUE: &str = r#"(?:"[^"$][^"]*"?|'[^']+'?|[^\s"'$;&|<>()=\\][^\s"';&|<>()]*)"#;

/// In each, the first group stays and the rest of the match is left out.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        // A password in a URL, and a token that stands in place of the user.
        r"(://[^\s/:@]*:)[^\s/]+(?P<kept>@)".to_owned(),
        r"(https?://)[^\s/:@]{16,}(?P<kept>@)".to_owned(),
        // Headers.
        r#"(?i)((?:authorization|cookie)\\?["']?\s*[:=]\s*\\?["']?(?:(?:bearer|basic|token) )?)[^"'\n]+"#.to_owned(),
        r"(?i)(\bbearer )[\w.~+/=-]{8,}".to_owned(),
        // NAME=value, "name": "value", and --name value.
        format!(r#"(?i)({NAME}\\?["']?[ \t]*[:=][ \t]*\\?){VALUE}"#),
        format!(r"(?i)((?:\s--?|_)[\w-]*{NAME}[ \t]+){VALUE}"),
        // Short options that take a password.
        format!(r#"(\s(?:-u|--user|--proxy-user)[ =]?["']?[\w.@-]*[a-zA-Z][\w.@-]*:){VALUE}"#),
        format!(r"(\b(?:mysql\w*|mariadb\S*)\s(?:[^\n;|&]*\s)?-p){VALUE}"),
        format!(r"(\b(?:sshpass|login|mongosh)\s(?:[^\n;|&]*?\s)??-p ?){VALUE}"),
        format!(r"(\bredis-cli\s(?:[^\n;|&]*\s)?-a ){VALUE}"),
        // What is piped into a login.
        format!(r"(\b(?:echo|printf) (?:-n )?){VALUE}(?P<kept>\s*\|[^\n;|&]*(?:--password-stdin|--with-token|sudo -S))"),
        // Here-strings, of bash and of PowerShell.
        format!(r"(<<<\s*){VALUE}"),
        r#"(?s)(@["']\r?\n).*?(?P<kept>\n["']@|$)"#.to_owned(),
        // Tokens and keys that say what they are.
        r"(\b)(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|xapp-|npm_|pypi-|hf_|AIza|eyJ)[\w.-]*[0-9A-Z][\w.-]{10,}".to_owned(),
        r"(\b)(?:A[KS]IA[0-9A-Z]{16}|(?:bot)?[0-9]{8,}:[\w-]{30,})".to_owned(),
        r"(hooks\.slack\.com/|/api/webhooks/)[\w/-]+".to_owned(),
        r"(?s)(PRIVATE KEY-----).+?(?P<kept>-----END[A-Z ]+-----|$)".to_owned(),
    ];
    patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});

/// `command` for the log, in about `max_bytes` or less.
pub(super) fn scrubbed(command: &str, max_bytes: usize) -> String {
    // It is cut with room to spare at first, so that the last cut cannot leave half a secret unrecognised.
    let mut text = clip(&without_here_documents(command), max_bytes * 2).into_owned();
    // A command of bare words, such as `git status`, can hold no secret, and need not pay for compiling the patterns.
    let is_bare_words = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ');
    if !is_bare_words {
        for pattern in PATTERNS.iter() {
            text = pattern.replace_all(&text, format!("${{1}}{MARK}${{kept}}")).into_owned();
        }
    }
    clip(&text, max_bytes).into()
}

/// The words that end the here-documents which `line` starts.
fn delimiters(line: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (at, _) in line.match_indices("<<") {
        let rest = line[at + 2..].trim_start_matches('-').trim_start();
        let unquoted = rest.trim_start_matches(['\'', '"', '\\']);
        let is_quoted = unquoted.len() < rest.len();
        let is_end = |c: char| "'\"\\\r\n".contains(c) || (!is_quoted && " \t;&|<>()".contains(c));
        let word = unquoted.split(is_end).next().unwrap_or_default();
        // `1 << 2` and `a << b` are shifts.
        let is_shift = word.starts_with(|c: char| c.is_ascii_digit() || c == '=')
            || (line[at + 2..].starts_with(' ') && !is_quoted && word.len() == 1 && word != word.to_uppercase());
        if !word.is_empty() && !is_shift && !line[at + 2..].starts_with('<') {
            found.push(word.to_owned());
        }
    }
    found
}

/// This goes by lines and not by the grammar, since a here-document may stand inside the quotes of `bash -c`.
fn without_here_documents(command: &str) -> String {
    let mut kept = String::new();
    let mut lines = command.split_inclusive('\n');
    while let Some(line) = lines.next() {
        kept.push_str(line);
        if !line.ends_with('\n') {
            break;
        }
        for delimiter in delimiters(line) {
            let mut left_out = 0;
            let mut last = "";
            for line in lines.by_ref() {
                let rest = line.trim_start_matches('\t').strip_prefix(&delimiter);
                if rest.is_some_and(|rest| rest.trim_end().is_empty() || rest.starts_with(['\'', '"', ')'])) {
                    last = line;
                    break;
                }
                left_out += line.len();
            }
            kept.push_str(&format!("[{left_out} bytes omitted]\n{last}"));
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_command_stays() {
        for (command, logged) in [
            ("cat > f <<'END'\nhunter2\nEND\nls", "cat > f <<'END'\n[8 bytes omitted]\nEND\nls"),
            ("cat <<-A <<B\n\tx\n\tA\ny\nB", "cat <<-A <<B\n[3 bytes omitted]\n\tA\n[2 bytes omitted]\nB"),
            ("sh -c 'cat << eof\nx\neof'; ls", "sh -c 'cat << eof\n[2 bytes omitted]\neof'; ls"),
            ("cat <<E\nnever ended", "cat <<E\n[11 bytes omitted]\n"),
            ("cat <<< 'a b' | wc", "cat <<< [omitted] | wc"),
            ("@'\nx\n'@ > f", "@'\n[omitted]\n'@ > f"),
            ("git clone https://me:p@ss@host/r", "git clone https://me:[omitted]@host/r"),
            ("psql postgres://me:pw@db/x", "psql postgres://me:[omitted]@db/x"),
            ("git push https://abcdefghijklmnopqrst@host/r", "git push https://[omitted]@host/r"),
            ("curl -H 'Authorization: Bearer abc' u", "curl -H 'Authorization: Bearer [omitted]' u"),
            ("curl -H \"X-Api-Key: abc\" u", "curl -H \"X-Api-Key: [omitted]\" u"),
            ("curl 'u?a=1&access_token=abc&b=2'", "curl 'u?a=1&access_token=[omitted]&b=2'"),
            ("curl -d '{\"password\": \"a b\"}' u", "curl -d '{\"password\": [omitted]}' u"),
            ("curl -u me:pw u", "curl -u me:[omitted] u"),
            ("PGPASSWORD=pw MY_KEY='a b' psql", "PGPASSWORD=[omitted] MY_KEY=[omitted] psql"),
            ("tool --token abc --api-key=def run", "tool --token [omitted] --api-key=[omitted] run"),
            ("tool --api-key abc", "tool --api-key [omitted]"),
            ("aws configure set aws_secret_access_key abc", "aws configure set aws_secret_access_key [omitted]"),
            ("mysql -u me -ppw db", "mysql -u me -p[omitted] db"),
            ("sshpass -p pw ssh -p 22 host", "sshpass -p [omitted] ssh -p 22 host"),
            ("echo pw | docker login --password-stdin", "echo [omitted] | docker login --password-stdin"),
            ("use ghp_0123456789abcdefghij now", "use [omitted] now"),
            (
                "echo '-----BEGIN PRIVATE KEY-----\nx\n-----END PRIVATE KEY-----'",
                "echo '-----BEGIN PRIVATE KEY-----[omitted]-----END PRIVATE KEY-----'",
            ),
        ] {
            assert_eq!(scrubbed(command, 4000), logged);
        }
    }

    #[test]
    fn ordinary_commands_stay_whole() {
        for command in [
            "echo $((1 << 2))\nls",
            "git checkout 0123456789abcdef0123456789abcdef01234567",
            "mkdir -p a/b && grep -rn token src",
            "curl --token \"$TOKEN\" https://example.com:8080/a@b",
            "docker run -u 1000:1000 -p 80:80 image",
            "git clone ssh://git@host/r && pip install sk-learn",
        ] {
            assert_eq!(scrubbed(command, 4000), command);
        }
    }
}
