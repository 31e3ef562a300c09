//! What the canvas shows, as a page for its frame.

use serde_json::Value;
use toolrack_api::Output;

const STYLE: &str = "<!doctype html><meta charset=utf-8><style>:root{color-scheme:light dark}\
    body{font:15px/1.5 system-ui,sans-serif;margin:16px}img,svg{max-width:100%;height:auto}pre{overflow:auto}\
    table{border-collapse:collapse}td,th{border:1px solid #8886;padding:4px 10px;text-align:left}</style>";

pub(crate) fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

pub(crate) fn page(body: &str) -> String {
    format!("{STYLE}{body}")
}

pub(crate) fn markdown(text: &str) -> String {
    use pulldown_cmark::{Options, Parser, html};
    let (mut body, options) =
        (String::new(), Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS);
    html::push_html(&mut body, Parser::new_ext(text, options));
    body
}

/// A JSON list of objects or of lists; or `{columns, rows}`. The first row is the heading.
fn json_rows(text: &str) -> Option<Vec<Vec<String>>> {
    let whole: Value = serde_json::from_str(text).ok()?;
    let (rows, cell) =
        (
            whole.get("rows").unwrap_or(&whole).as_array()?,
            |value: &Value| if value.is_null() { String::new() } else { value.text() },
        );
    let mut heading: Vec<String> =
        ["columns", "headers"].iter().filter_map(|key| whole[*key].as_array()).flatten().map(cell).collect();
    for key in rows.iter().filter_map(Value::as_object).flat_map(|row| row.keys()).take(10_000) {
        heading.extend((heading.len() < 200 && !heading.contains(key)).then(|| key.clone()));
    }
    let cells = |row: &Value| match row {
        Value::Array(cells) => cells.iter().map(cell).collect(),
        Value::Object(_) => heading.iter().map(|key| cell(&row[key])).collect(),
        single => vec![cell(single)],
    };
    Some(
        Some(heading.clone()).filter(|heading| !heading.is_empty()).into_iter().chain(rows.iter().map(cells)).collect(),
    )
}

/// The table as HTML, and the extension that fits how it is written: as Markdown, JSON, or separated values.
pub(crate) fn table(text: &str) -> (String, &'static str) {
    let mut lines = text.trim().lines();
    let (first, is_rule) =
        (lines.next().unwrap_or_default(), |line: &str| line.contains('|') && line.chars().all(|c| "|-: ".contains(c)));
    if lines.next().is_some_and(is_rule) {
        return (markdown(text), "md");
    }
    let separated = || {
        let delimiter =
            [b';', b'\t', b','].into_iter().max_by_key(|&mark| first.matches(mark as char).count()).unwrap_or(b',');
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.trim().as_bytes());
        (reader.into_records().flatten().map(|row| row.iter().map(Into::into).collect()).collect(), "csv")
    };
    let (rows, extension) = json_rows(text).map_or_else(separated, |rows| (rows, "json"));
    let row = |(at, cells): (usize, &Vec<String>)| {
        let tag = if at == 0 { "th" } else { "td" };
        format!("<tr>{}</tr>", cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell))).collect::<String>())
    };
    (format!("<table>{}</table>", rows.iter().enumerate().map(row).collect::<String>()), extension)
}
