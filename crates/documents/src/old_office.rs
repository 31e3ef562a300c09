//! Word and PowerPoint files from before 2007, which are compound files.

use std::io::Cursor;

use cfb::CompoundFile;
use office_oxide::doc::DocDocument;
use office_oxide::ppt::{PptDocument, SlideText, TextRun, TextType};
use toolrack_types::{Error, Result, error};

use crate::{Parsed, Parts, marks};

pub(crate) const WORD_STREAM: &str = "/WordDocument";
pub(crate) const SLIDES_STREAM: &str = "/PowerPoint Document";
const INCOMPLETE_MARK: &str = "[the file is damaged, and some of its text is missing]\n";

pub(crate) fn has_stream(bytes: &[u8], path: &str) -> bool {
    CompoundFile::open(Cursor::new(bytes)).is_ok_and(|file| file.exists(path))
}

pub(crate) fn word_text(bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let mended = crate::old_word_pages::with_small_pages(bytes);
    let document = DocDocument::from_reader(Cursor::new(mended.as_deref().unwrap_or(bytes))).map_err(unreadable)?;
    // Powers and indexes are marked as in the other formats.
    let mut text = document.to_markdown();
    for (tag, mark) in [("<sup>", "^("), ("</sup>", ")"), ("<sub>", "_("), ("</sub>", ")")] {
        text = text.replace(tag, mark);
    }
    // The crate does not say which font these are from.
    text = text.replace(crate::symbols::is_private, "\u{fffd}");
    if !document.text_complete() {
        text.insert_str(0, INCOMPLETE_MARK);
    }
    Parsed::whole(&text, parts)
}

pub(crate) fn slides_text(bytes: &[u8], parts: &Parts) -> Result<Parsed> {
    let document = PptDocument::from_reader(Cursor::new(bytes)).map_err(unreadable)?;
    let slides = &document.slides;
    let mut parsed = parts.read_each("slide", slides.len(), |number| slide_text(&slides[number - 1]))?;
    if !document.text_complete() {
        parsed.text.push_str(INCOMPLETE_MARK);
    }
    Ok(parsed)
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    error!(Unsupported, "the document cannot be read: {:.200}", cause.to_string())
}

/// What follows `[slide N]`.
fn slide_text(slide: &SlideText) -> String {
    let mut text = String::new();
    let mut notes = String::new();
    for run in &slide.text_runs {
        let said = run_text(run);
        match run.text_type {
            _ if said.trim().is_empty() => {}
            TextType::Title | TextType::CenterTitle => {
                text += &format!("{}{}\n", marks::heading(1), said.replace('\n', " "));
            }
            TextType::Notes => notes += &format!("{said}\n"),
            _ => text += &format!("{said}\n"),
        }
    }
    for table in &slide.tables {
        for row in &table.rows {
            for cell in row {
                let lines: Vec<String> = cell.iter().map(run_text).collect();
                text += &marks::cell(&lines.join(" "));
            }
            text += "|\n";
        }
    }
    if !notes.is_empty() {
        text += &format!("[notes]\n{notes}");
    }

    let hidden = if slide.hidden { " (hidden)" } else { "" };
    format!("{hidden}\n{}", marks::without_blank_lines(&text))
}

fn run_text(run: &TextRun) -> String {
    let letters: Vec<char> = run.text.chars().collect();
    let mut text = String::new();
    let mut written = 0;
    for span in &run.char_formats {
        let is_raised = span.format.position.is_some_and(|shift| shift > 0);
        let end = span.end.min(letters.len());
        if is_raised && written <= span.start && span.start < end {
            text.extend(&letters[written..span.start]);
            text += &marks::raised(letters[span.start..end].iter().collect());
            written = end;
        }
    }
    text.extend(&letters[written..]);
    // These end a paragraph and a line.
    marks::finished(&text).replace(['\r', '\u{b}'], "\n")
}
