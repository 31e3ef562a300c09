//! A lenient reader for the flat YAML that people write by hand.

/// Lines of `key: value`, read as their authors meant them. Reading never fails, and the case of a key does not matter.
///
/// A strict parser would not do. Real files are often not valid YAML (`description: Use when: x`), and valid ones lose
/// text to it (`issue #12`). Only the caller knows whether a field is a sentence or data, so it chooses between
/// [`text`](Self::text) and [`values`](Self::values).
///
/// ```
/// use toolrack_api::util::Yaml;
///
/// let yaml = Yaml::parse("about: Use when: fixing #12\nids: [7, 8] # both are groups");
/// assert_eq!(yaml.text("about").as_deref(), Some("Use when: fixing #12"));
/// assert_eq!(yaml.values("ids"), ["7", "8"]);
/// ```
#[derive(Debug, Clone, Default)]
pub struct Yaml {
    lines: Vec<Line>,
}

#[derive(Debug, Clone)]
struct Line {
    /// Without the space around it.
    text: String,
    indent: usize,
    /// What it says, if it has the form `key: value`.
    field: Option<Field>,
}

#[derive(Debug, Clone)]
struct Field {
    /// In lower case.
    key: String,
    value: String,
    /// It is indented no further than the first field.
    is_top_level: bool,
}

impl Yaml {
    /// Reads `text`, which has no `---` around it.
    pub fn parse(text: &str) -> Self {
        let mut lines = Vec::new();
        let mut first_field_indent = None;
        for line in text.lines() {
            let line = line.trim_end();
            let text = line.trim_start();
            let indent = line.len() - text.len();

            let mut field = None;
            if let Some((key, value)) = split_field(text) {
                let is_top_level = indent <= *first_field_indent.get_or_insert(indent);
                field = Some(Field { key: key.to_lowercase(), value: value.into(), is_top_level });
            }
            lines.push(Line { text: text.into(), indent, field });
        }
        Self { lines }
    }

    /// A top-level field as one line of prose, whether it was written plain, quoted or as a block.
    ///
    /// A `#` inside it starts no comment. If the key comes twice, the last counts. `key` is in lower case.
    pub fn text(&self, key: &str) -> Option<String> {
        let start = self.lines.iter().rposition(|line| line.top_level_field().is_some_and(|field| field.key == key))?;
        let mut lines = self.lines.iter().skip(start);
        let first = &lines.next()?.top_level_field()?.value;
        let is_block = is_block_indicator(first);

        let mut words = Vec::new();
        if !is_block {
            words.extend(first.split_whitespace());
        }
        for line in lines.take_while(|line| line.top_level_field().is_none()) {
            if !line.is_top_level_comment() {
                words.extend(line.text.split_whitespace());
            }
        }

        let joined = words.join(" ");
        if is_block {
            return Some(joined);
        }
        Some(unquote_text(&joined).unwrap_or(joined))
    }

    /// A field as data: its one value, or the items of its list, whether that is `[a, b]` or lines of `- a`.
    ///
    /// Comments and nulls are left out. The key counts at any depth, and each time that it comes. It is in lower case.
    pub fn values(&self, key: &str) -> Vec<&str> {
        let mut values = Vec::new();
        let mut is_under_key = false;
        for line in &self.lines {
            if let Some(item) = line.text.strip_prefix("- ") {
                if is_under_key {
                    values.extend(scalars(item));
                }
            } else if let Some(field) = &line.field
                && field.key == key
            {
                is_under_key = true;
                values.extend(scalars(&field.value));
            } else if line.text.contains(':') {
                // Even a key that is commented out ends the list, or its items would join this one.
                is_under_key = false;
            }
        }
        values
    }

    /// The first of a field's [`values`](Self::values).
    pub fn value(&self, key: &str) -> Option<&str> {
        self.values(key).first().copied()
    }
}

impl Line {
    fn top_level_field(&self) -> Option<&Field> {
        self.field.as_ref().filter(|field| field.is_top_level)
    }

    /// An indented `#` may be part of a block.
    fn is_top_level_comment(&self) -> bool {
        self.indent == 0 && self.text.starts_with('#')
    }
}

/// The key and the value of `key: value`.
fn split_field(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    if is_key { Some((key, value.trim())) } else { None }
}

fn before_comment(value: &str) -> &str {
    match value.split_once(" #") {
        Some((before, _comment)) => before,
        None => value,
    }
}

/// Whether `value` only says that a block follows, as `|` and `>-` do.
fn is_block_indicator(value: &str) -> bool {
    let Some(options) = before_comment(value).trim_end().strip_prefix(['|', '>']) else { return false };
    options.chars().all(|c| c.is_ascii_digit() || c == '+' || c == '-')
}

/// What `text` stands for, if the whole of it is in quotes.
fn unquote_text(text: &str) -> Option<String> {
    if let Some(inner) = between_outer_quotes(text, '"') {
        // YAML's usual escapes are those of JSON.
        let unescaped: String = serde_json::from_str(&format!("\"{inner}\"")).unwrap_or_else(|_| inner.into());
        return Some(unescaped.replace('\n', " "));
    }
    let inner = between_outer_quotes(text, '\'')?;
    Some(inner.replace("''", "'"))
}

/// Only a comment may follow the last quote: `"Quoted" start` merely begins with one.
fn between_outer_quotes(text: &str, quote: char) -> Option<&str> {
    let (inner, after) = text.strip_prefix(quote)?.rsplit_once(quote)?;
    if after.is_empty() || after.starts_with(" #") { Some(inner) } else { None }
}

/// The items of `[a, b]`, or else the one value.
fn scalars(value: &str) -> Vec<&str> {
    if let Some(list) = value.strip_prefix('[')
        && let Some((items, _after)) = list.split_once(']')
    {
        return items.split(',').filter_map(scalar).collect();
    }
    Vec::from_iter(scalar(value))
}

/// One value without its quotes or its comment, unless it is empty or null.
fn scalar(written: &str) -> Option<&str> {
    let written = written.trim();
    let value = match first_quoted(written) {
        Some(quoted) => quoted,
        None => {
            let plain = before_comment(written);
            if plain.starts_with('#') || matches!(plain, "null" | "~") {
                return None;
            }
            plain
        }
    };

    let value = value.trim();
    if value.is_empty() { None } else { Some(value) }
}

/// What lies between the quote that `text` starts with and the next of its kind.
fn first_quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let (inner, _after) = text.strip_prefix(quote)?.split_once(quote)?;
    Some(inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_as_people_write_them() {
        let cases: [(&str, &[&str]); 8] = [
            ("yaml\r\nid: tg:@name # or tg:ID\r\n", &["tg:@name"]),
            ("id: \"a # b\" # the \"note\"", &["a # b"]),
            ("id: [1, '2', null] # three", &["1", "2"]),
            ("id: # groups\n  - -5\n\n- -7\nother:\n  - 9", &["-5", "-7"]),
            ("id: 1\n# other:\n  - 9", &["1"]),
            ("contact:\n  id: 1\nID: 2", &["1", "2"]),
            ("id: ~", &[]),
            ("other: 1", &[]),
        ];
        for (written, meant) in cases {
            assert_eq!(Yaml::parse(written).values("id"), meant, "{written}");
        }
    }

    #[test]
    fn text_is_that_of_the_last_top_level_field() {
        let yaml = Yaml::parse("about: old\nabout: new\n# note\n  text\nmore:\n  about: inner\n  deep: x");
        assert_eq!(yaml.text("about").as_deref(), Some("new text"));
        assert_eq!(yaml.text("deep"), None);
    }
}
