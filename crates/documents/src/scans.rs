//! Reading by OCR the pages of a PDF that have no text of their own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use toolrack_api::exec::find_program;
use toolrack_api::fs::picture;
use toolrack_api::{Context, Result, bail, ocr};

use crate::page_picture;
use crate::pdf::{SCAN_MARK, UNDECODED_MARK};

/// After this no further page is begun.
const TIME_BUDGET: Duration = Duration::from_secs(10);

/// `text` with the words of each such page after its first line, or else with how to get them.
pub async fn with_their_text(text: &str, pdf: Arc<Vec<u8>>, cx: &Context) -> String {
    let started = Instant::now();
    let mut whole = String::new();
    for line in text.lines() {
        whole.push_str(line);
        match page_without_text(line) {
            None => {}
            Some(page) if started.elapsed() > TIME_BUDGET => whole += &format!("; pages=\"{page}-\" reads it by OCR"),
            Some(page) => match recognise(pdf.clone(), page, cx).await {
                Ok(words) if words.is_empty() => whole += "; OCR finds no words, and picture=true shows it",
                Ok(words) => whole += &format!("; read by OCR, which can err, and picture=true shows it\n{words}"),
                Err(error) => whole += &format!("; picture=true shows it. No OCR: {}", error.message),
            },
        }
        whole.push('\n');
    }
    whole
}

/// Whether a page of this PDF's text has none of its own.
pub fn has_any(text: &str) -> bool {
    text.lines().any(|line| page_without_text(line).is_some())
}

fn page_without_text(line: &str) -> Option<usize> {
    let heading = line.strip_suffix(SCAN_MARK).or_else(|| line.strip_suffix(UNDECODED_MARK))?;
    heading.strip_prefix("[page ")?.strip_suffix(']')?.parse().ok()
}

async fn recognise(pdf: Arc<Vec<u8>>, page: usize, cx: &Context) -> Result<String> {
    if find_program(ocr::PROGRAM).is_none() {
        bail!(Unavailable, "install tesseract-ocr");
    }
    let picture = cx.with_files(move |_| picture::for_ocr(&page_picture(&pdf, page)?)).await?;
    let lines: Vec<String> = ocr::read(cx, picture, None, false).await?.into_iter().map(|line| line.text).collect();
    Ok(lines.join("\n"))
}
