//! Telling a Markdown file's YAML front matter from its body.

use toolrack_api::util::Yaml;
use toolrack_api::{Result, bail};

const FENCE: &str = "---";
/// YAML's own mark for the end of a document.
const END_MARK: &str = "...";

pub(crate) struct Document<'a> {
    pub front_matter: Yaml,
    pub body: &'a str,
}

/// Without front matter, all is body. `text` has LF ends.
pub(crate) fn split(text: &str) -> Result<Document<'_>> {
    let text = skip_preamble(text);
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    if opening.trim_end() != FENCE {
        return Ok(Document { front_matter: Yaml::default(), body: text });
    }

    let mut line_start = opening.len();
    for line in lines {
        let line_end = line_start + line.len();
        if matches!(line.trim_end(), FENCE | END_MARK) {
            let front_matter = Yaml::parse(&text[opening.len()..line_start]);
            let body = text[line_end..].trim_start_matches('\n');
            return Ok(Document { front_matter, body });
        }
        line_start = line_end;
    }
    bail!(InvalidArguments, "its front matter has no closing ---")
}

/// Skips space, a byte-order mark, and a comment such as a licence if front matter follows it.
fn skip_preamble(text: &str) -> &str {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if let Some(comment) = text.strip_prefix("<!--")
        && let Some((_, after_comment)) = comment.split_once("-->")
        && after_comment.trim_start().starts_with(FENCE)
    {
        return after_comment.trim_start();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_as_people_write_them() {
        for (written, meant) in [
            ("description: Use when: shipping #12", "Use when: shipping #12"),
            ("description: >-\n  One\n\n  when: two\nlicense: MIT", "One when: two"),
            ("description: | # why\n  \"a\"\n  ---b", "\"a\" ---b"),
            ("description:\n  on the next\n  lines", "on the next lines"),
            ("description: \"say \\\"hi\\\"\\n\\u00e9\" # note", "say \"hi\" é"),
            ("description: 'it''s\n  long'", "it's long"),
            ("description: \"Quoted\" start", "\"Quoted\" start"),
            ("# note\nDescription : x\nmetadata:\n  description: inner", "x"),
            ("  name: a\n  description: all indented", "all indented"),
        ] {
            let text = format!("<!-- licence -->\n--- \n{written}\n---\n\nBody\n---\n");
            let document = split(&text).unwrap();
            assert_eq!(document.front_matter.text("description").as_deref(), Some(meant));
            assert_eq!(document.body, "Body\n---\n");
        }
        assert!(split("---\nname: a\n").is_err());

        let plain = split("# Title\ndescription: prose\n").unwrap();
        assert_eq!(plain.front_matter.text("description"), None);
        assert_eq!(plain.body, "# Title\ndescription: prose\n");
    }
}
