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

/// A picture is mostly drawn for paper, with black text and no background.
pub(crate) fn page_on_white(body: &str) -> String {
    format!("{STYLE}<style>:root{{color-scheme:light;background:#fff}}</style>{body}")
}

pub(crate) fn markdown(text: &str) -> String {
    use pulldown_cmark::{Options, Parser, html};
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut body = String::new();
    html::push_html(&mut body, Parser::new_ext(text, options));
    body
}

/// The first row is the heading.
type Rows = Vec<Vec<String>>;

fn cell(value: &Value) -> String {
    if value.is_null() { String::new() } else { value.text() }
}

/// The columns that the table names, and then the keys of its rows.
fn heading_of(whole: &Value, rows: &[Value]) -> Vec<String> {
    const MAX_COLUMNS: usize = 200;
    const MAX_KEYS_LOOKED_AT: usize = 10_000;
    let mut heading = Vec::new();
    for key in ["columns", "headers"] {
        if let Some(names) = whole[key].as_array() {
            heading.extend(names.iter().map(cell));
        }
    }
    let keys = rows.iter().filter_map(Value::as_object).flat_map(|row| row.keys());
    for key in keys.take(MAX_KEYS_LOOKED_AT) {
        if heading.len() < MAX_COLUMNS && !heading.contains(key) {
            heading.push(key.clone());
        }
    }
    heading
}

/// Reads a JSON list of objects or of lists, or `{columns, rows}`.
fn json_rows(text: &str) -> Option<Rows> {
    let whole: Value = serde_json::from_str(text).ok()?;
    let written = whole.get("rows").unwrap_or(&whole).as_array()?;
    let heading = heading_of(&whole, written);
    let mut rows = Vec::new();
    if !heading.is_empty() {
        rows.push(heading.clone());
    }
    for row in written {
        rows.push(match row {
            Value::Array(cells) => cells.iter().map(cell).collect(),
            Value::Object(_) => heading.iter().map(|key| cell(&row[key])).collect(),
            single => vec![cell(single)],
        });
    }
    Some(rows)
}

/// The separator is the one that the first line has most of.
fn separated_rows(text: &str) -> Rows {
    let first_line = text.lines().next().unwrap_or_default();
    let delimiter = [b';', b'\t', b','].into_iter().max_by_key(|&mark| first_line.matches(mark as char).count());
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter.unwrap_or(b','))
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    reader.into_records().flatten().map(|row| row.iter().map(String::from).collect()).collect()
}

fn html_table(rows: &Rows) -> String {
    let mut html = String::from("<table>");
    for (number, row) in rows.iter().enumerate() {
        let tag = if number == 0 { "th" } else { "td" };
        html += "<tr>";
        for cell in row {
            html += &format!("<{tag}>{}</{tag}>", escaped(cell));
        }
        html += "</tr>";
    }
    html + "</table>"
}

/// The table as HTML, and the extension that fits how it is written: as Markdown, JSON, or separated values.
pub(crate) fn table(text: &str) -> (String, &'static str) {
    let second_line = text.trim().lines().nth(1).unwrap_or_default();
    if second_line.contains('|') && second_line.chars().all(|c| "|-: ".contains(c)) {
        return (markdown(text), "md");
    }
    match json_rows(text) {
        Some(rows) => (html_table(&rows), "json"),
        None => (html_table(&separated_rows(text.trim())), "csv"),
    }
}
