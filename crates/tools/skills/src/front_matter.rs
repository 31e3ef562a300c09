//! The top-level text fields of YAML front matter. Real files are often not valid YAML (`description: Use when: x`),
//! and valid ones lose text to it (`issue #12`), so this reads them as their authors meant them.

use std::collections::HashMap;

/// The fields, and the text after them. Without front matter, all is text. `text` has LF ends.
pub(crate) fn split(text: &str) -> Result<(HashMap<String, String>, &str), &'static str> {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let after_comment = text.strip_prefix("<!--").and_then(|rest| Some(rest.split_once("-->")?.1.trim_start()));
    let text = after_comment.filter(|rest| rest.starts_with("---")).unwrap_or(text);
    let mut lines = text.split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else { return Ok((HashMap::new(), text)) };
    let (mut read, mut fields, mut open_indent) = (opening.len(), Vec::<(&str, &str, Vec<&str>)>::new(), None);
    for line in lines {
        read += line.len();
        let line = line.trim_end();
        if matches!(line, "---" | "...") {
            let fields = fields.into_iter().map(|(key, first, rest)| (key.to_lowercase(), scalar(first, &rest)));
            return Ok((fields.collect(), text[read..].trim_start_matches('\n')));
        }
        let (bare, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let field = bare.split_once(':').map(|(key, value)| (key.trim_end().trim_matches(['"', '\'']), value.trim()));
        match field.filter(|(key, _)| is_key(key) && indent <= *open_indent.get_or_insert(indent)) {
            Some((key, value)) => fields.push((key, value, Vec::new())),
            None if line.starts_with('#') => {}
            None => fields.last_mut().into_iter().for_each(|(.., rest)| rest.push(bare)),
        }
    }
    Err("its front matter has no closing ---")
}

/// A value on one line, whether it was written plain, quoted or as a block.
fn scalar(first: &str, rest: &[&str]) -> String {
    let indicator = first.split(" #").next().unwrap_or_default().trim_end();
    let is_block =
        indicator.starts_with(['|', '>']) && indicator[1..].chars().all(|c| c.is_ascii_digit() || "+-".contains(c));
    let lines = [first].into_iter().filter(|_| !is_block).chain(rest.iter().copied());
    let joined = lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    let quoted = |quote: char| {
        let (inner, after) = joined.strip_prefix(quote)?.rsplit_once(quote)?;
        (!is_block && (after.is_empty() || after.starts_with(" #"))).then_some(inner)
    };
    match (quoted('"'), quoted('\'')) {
        (Some(inner), _) => {
            serde_json::from_str::<String>(&format!("\"{inner}\"")).unwrap_or(inner.into()).replace('\n', " ")
        }
        (_, Some(inner)) => inner.replace("''", "'"),
        _ => joined,
    }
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
            let (fields, body) = split(&text).unwrap();
            assert_eq!((&*fields["description"], body), (meant, "Body\n---\n"));
        }
        assert!(split("---\nname: a\n").is_err());
        assert_eq!(split("# Title\n").unwrap(), (HashMap::new(), "# Title\n"));
    }
}
