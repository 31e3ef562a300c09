//! Taking the credentials out of a program's settings, whose format may be INI, TOML, YAML or XML.
//!
//! It goes by the names of the settings. Comments go too, since old tokens are often kept in them. So do proxies: a command
//! has the sandbox's.

/// A setting whose name has one of these is left out.
const WORDS: &str = "pass pwd token secret _auth authident authorization key credential header cookie username";
/// How well-known tokens start. A line with one is left out, whatever its name.
const TOKEN_STARTS: [&str; 8] = ["ghp_", "gho_", "github_pat_", "glpat-", "npm_", "pypi-a", "xoxb-", "bearer "];
/// XML elements that are left out with all that they hold.
const XML_BLOCKS: [&str; 4] = ["servers", "proxies", "packageSourceCredentials", "apikeys"];

/// `text` without the `user:password@` and the query of each URL in it.
pub(crate) fn without_credentials_in_urls(text: &str) -> String {
    let mut parts = text.split("://");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for after_scheme in parts {
        let end = after_scheme.find(|c: char| c.is_whitespace() || "\"<>".contains(c)).unwrap_or(after_scheme.len());
        let (address, after) = after_scheme.split_at(end);
        // A password may hold any character, so all goes up to the last `@` that does not start a part of the path.
        let login_end = address.rmatch_indices('@').find(|(at, _)| !address[..*at].ends_with('/'));
        // The user of an ssh address is no secret, and the address needs it.
        let keeps_login = kept.ends_with("ssh") && login_end.is_some_and(|(at, _)| !address[..at].contains(':'));
        let address = if keeps_login { address } else { &address[login_end.map_or(0, |(at, _)| at + 1)..] };

        kept += "://";
        match address.split_once('?') {
            Some((before, query)) => {
                // What follows a separator starts the next address of a list.
                let next = query.find([',', '|', '\'']).unwrap_or(query.len());
                kept += before;
                kept += &query[next..];
            }
            None => kept += address,
        }
        kept += after;
    }
    kept
}

fn is_left_out(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_proxy = name.contains("proxy") && name != "goproxy" && name != "gonoproxy";
    // Bundler names a login after its host.
    let is_bundlers_login =
        name.starts_with("bundle_") && name.contains("__") && !name.contains("_mirror__") && !name.contains("_build__");
    let is_access_token = name.split(['.', '_', '-']).any(|part| part == "pat");
    is_proxy || is_bundlers_login || is_access_token || WORDS.split(' ').any(|word| name.contains(word))
}

/// The names that a line gives values to. There can be several, as in `{ user = "", token = "" }`.
///
/// A name for an address or a table is left out, since the user chose it: a scope may be called `@monkey`.
fn names_in(line: &str) -> Vec<&str> {
    const PADDING: [char; 4] = [' ', '\t', '"', '\''];
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.@".contains(c);
    let mut pairs = Vec::new();
    // Yarn writes `name "value"`.
    if let Some((name, value)) = line.trim().split_once(' ').filter(|(_, value)| !value.trim().starts_with(['=', ':']))
    {
        pairs.push((name.trim_matches(PADDING), value));
    }
    for (at, _) in line.match_indices(['=', ':']) {
        let before = line[..at].trim_end_matches(PADDING);
        let name = before.rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
        let is_host = before[..before.len() - name.len()].ends_with("//");
        if !is_host {
            pairs.push((name, &line[at + 1..]));
        }
    }

    pairs.retain(|(name, value)| {
        let value = value.trim_start_matches(PADDING);
        let is_address = value.starts_with("http://") || value.starts_with("https://");
        let is_chosen = name.starts_with('@') || name.contains("://") || is_address || value.starts_with('{');
        !is_chosen || (name.to_ascii_lowercase().ends_with("proxy") && !name.starts_with('@'))
    });
    pairs.into_iter().map(|(name, _)| name).collect()
}

/// Whether `line` starts a YAML table, whose name the user may have chosen.
fn starts_table(line: &str, next: Option<&str>) -> bool {
    line.trim_end().ends_with(':') && next.is_some_and(|next| next.contains(": ") || next.trim_end().ends_with(':'))
}

fn without_comment(line: &str) -> &str {
    for (at, _) in line.match_indices(['#', ';']) {
        let before = &line[..at];
        let is_quoted = before.matches('"').count() % 2 == 1 || before.matches('\'').count() % 2 == 1;
        if before.ends_with([' ', '\t']) && !is_quoted {
            return before.trim_end();
        }
    }
    line
}

fn is_secret_line(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    let has_token = TOKEN_STARTS.iter().any(|start| {
        lower.match_indices(start).any(|(at, _)| {
            let rest = &lower[at + start.len()..];
            rest.chars().take_while(|c| c.is_alphanumeric() || "_-".contains(*c)).count() >= 20
        })
    });
    // In .npmrc, a line that starts with // belongs to the login at one registry.
    has_token || line.trim_start().starts_with("//") || names_in(line).into_iter().any(is_left_out)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// How many more brackets a line opens than it closes.
fn open_brackets(line: &str) -> isize {
    line.matches(['[', '{']).count() as isize - line.matches([']', '}']).count() as isize
}

pub(super) fn clean_lines(text: &str) -> String {
    let text = without_credentials_in_urls(text);
    let mut kept = String::new();
    let mut is_in_secret_section = false;
    let mut lines = text.lines().peekable();

    while let Some(line) = lines.next() {
        let trimmed = line.trim();
        let section =
            trimmed.strip_prefix('[').and_then(|rest| rest.trim_start_matches('[').split([' ', '.', ']']).next());
        if let Some(section) = section {
            is_in_secret_section = is_left_out(section);
        }
        if is_in_secret_section || trimmed.starts_with(['#', ';', '!']) {
            continue;
        }
        let is_heading = (section.is_some() && trimmed.ends_with(']')) || starts_table(line, lines.peek().copied());
        if is_heading || !is_secret_line(without_comment(line)) {
            kept += without_comment(line);
            kept.push('\n');
            continue;
        }

        // The value may go on: after a backslash, inside brackets or triple quotes, or on lines that are indented further.
        let mut depth = open_brackets(line);
        let mut is_quoted = has_odd_triple_quotes(line);
        let mut previous = line;
        while let Some(next) =
            lines.next_if(|next| depth > 0 || is_quoted || previous.ends_with('\\') || indent(next) > indent(line))
        {
            depth += open_brackets(next);
            is_quoted ^= has_odd_triple_quotes(next);
            previous = next;
        }
    }
    kept
}

/// Whether all that is missing from `cleaned` is comments with no sign of a credential in them.
pub(super) fn differs_only_in_plain_comments(original: &str, cleaned: &str) -> bool {
    const LONGEST_WORD: usize = 15;
    let is_plain = |comment: &str| {
        let has_long_word = comment.split(|c: char| !c.is_alphanumeric()).any(|word| word.len() > LONGEST_WORD);
        !has_long_word && !comment.contains(['=', '@']) && !is_left_out(comment)
    };

    let mut kept = cleaned.lines().peekable();
    original.lines().all(|line| match kept.next_if(|kept| *kept == line || *kept == without_comment(line)) {
        Some(kept) => is_plain(&line[kept.len()..]),
        None => line.trim_start().starts_with(['#', ';']) && is_plain(line),
    })
}

fn has_odd_triple_quotes(line: &str) -> bool {
    (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1
}

pub(super) fn clean_xml(text: &str) -> String {
    let mut text = without_spans(&without_credentials_in_urls(text), "<!--", "-->");
    for name in XML_BLOCKS {
        text = without_spans(&text, &format!("<{name}>"), &format!("</{name}>"));
    }

    // Each piece is a tag with the text that follows it.
    let mut pieces = text.split('<');
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    let mut is_in_secret = false;
    for piece in pieces {
        let (tag, after) = piece.split_once('>').unwrap_or((piece, ""));
        if !tag.starts_with("![CDATA[") {
            // NuGet writes `<add key="NAME" value="VALUE" />`.
            let name = tag.strip_prefix("add key=\"").unwrap_or(tag).split([' ', '"']).next().unwrap_or_default();
            is_in_secret = !tag.starts_with('/') && is_left_out(name);
        }
        if !is_in_secret {
            kept += &format!("<{tag}>{after}");
        } else if !tag.ends_with('/') && !tag.starts_with('!') {
            kept += &format!("<{tag}>");
        }
    }
    kept
}

fn without_spans(mut text: &str, start: &str, end: &str) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = text.split_once(start) {
        kept += before;
        text = rest.split_once(end).map_or("", |(_, after)| after);
    }
    kept + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_settings_stay() {
        for (text, kept) in [
            ("registry=https://a.test/\n//a.test/:_authToken=X\n_auth = X\n; X\n", "registry=https://a.test/\n"),
            ("@a:registry=https://token.test:8/\nhttps-proxy=http://p\n", "@a:registry=https://token.test:8/\n"),
            (
                "[global]\nextra-index-url =\n  https://me:X@key.test/a\n",
                "[global]\nextra-index-url =\n  https://key.test/a\n",
            ),
            (
                "[user]\n\tname = Mickey\n\temail = a@b\n[credential]\n\thelper = X\n",
                "[user]\n\tname = Mickey\n\temail = a@b\n",
            ),
            (
                "[url \"https://X@a.test/\"]\n\tinsteadOf = ssh://git@a.test/\n",
                "[url \"https://a.test/\"]\n\tinsteadOf = ssh://git@a.test/\n",
            ),
            ("[http]\n\textraHeader = A: X\n[alias]\n\tx = !GH_TOKEN=X gh\n\ty = z\n", "[http]\n[alias]\n\ty = z\n"),
            ("[a]\nb = { url = \"u\", token = \"X\" }\nkeys = [\n\"X\",\n]\nc = 1\n", "[a]\nc = 1\n"),
            ("a:\n  npmAuthToken: >\n    X\n  b: 1\n\"_authToken\" \"X\"\n", "a:\n  b: 1\n"),
            ("signing.password=X\\\nX\nGOPROXY=https://a.test\n", "GOPROXY=https://a.test\n"),
            (
                "a = https://me:X'X@a.test # X\nnexusPwd=X\ngpr.pat=X\nb = \"c #d\"\n",
                "a = https://a.test\nb = \"c #d\"\n",
            ),
            (
                "@monkey:registry=https://a.test\n[source.rsproxy]\n",
                "@monkey:registry=https://a.test\n[source.rsproxy]\n",
            ),
            ("monkey:\n  a: b\nnpmAuthToken:\n  X\n", "monkey:\n  a: b\n"),
            ("BUNDLE_A__TEST: \"me:X\"\nBUNDLE_JOBS: 2\nx = ghp_0123456789abcdefghijX\n", "BUNDLE_JOBS: 2\n"),
        ] {
            assert_eq!(clean_lines(text), kept);
        }
    }

    #[test]
    fn a_file_with_harmless_comments_can_be_shown_as_it_is() {
        for (text, is_harmless) in [
            ("# faster builds\njobs = 2 # two cores\n", true),
            ("# my old token\njobs = 2\n", false),
            ("jobs = 2 # 0123456789abcdef0123\n", false),
            ("a = https://me:X@a.test\n", false),
        ] {
            assert_eq!(differs_only_in_plain_comments(text, &clean_lines(text)), is_harmless, "{text}");
        }
    }

    #[test]
    fn xml_stays_well_formed() {
        let text = "<s><!-- X --><servers><a>X</a></servers><url>https://me:X@a.test</url><db.password><![CDATA[X]]>\
                    </db.password><add key=\"ClearTextPassword\" value=\"X\" /><add key=\"a\" value=\"b\" /></s>";
        let kept = "<s><url>https://a.test</url><db.password></db.password><add key=\"a\" value=\"b\" /></s>";
        assert_eq!(clean_xml(text), kept);
    }
}
