//! Markdown to PDF, in four steps.
//!
//! 1. `parser.rs` turns the text into a flat list of blocks, which `markdown.rs` defines.
//! 2. `blocks.rs` turns each block into *strips*. A strip is a slice of the page's width that is never split, such as
//!    one line of text. `text.rs` and `table.rs` help with that.
//! 3. `pages.rs` stacks the strips on pages, and `front_matter.rs` makes the title and the contents.
//! 4. `paint.rs` draws the pages.
//!
//! Lengths are in points, and y grows downwards.

mod blocks;
mod design;
mod front_matter;
mod markdown;
mod pages;
mod paint;
mod parser;
mod strip;
mod table;
mod text;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use design::{Design, PageSize, Template};
pub(crate) use markdown::Markdown;
use toolrack_api::fs::picture::Fitted;
use toolrack_api::util::limited;
use toolrack_api::{Result, bail, error};

const TIMEOUT: Duration = Duration::from_secs(50);
const MAX_MEMORY_BYTES: u64 = 2 << 30;

/// By their links in the Markdown.
pub(crate) type Pictures = BTreeMap<String, Fitted>;

pub(crate) struct Pdf {
    pub bytes: Vec<u8>,
    pub pages: usize,
    /// Those that no font has.
    pub missing_characters: String,
}

/// It runs in a fork, since any font on the machine may be damaged.
pub(crate) fn render(markdown: &Markdown, title: Option<String>, design: Design, pictures: &Pictures) -> Result<Pdf> {
    let work = || encode_outcome(typeset(markdown, title, design, pictures));
    match limited(TIMEOUT, MAX_MEMORY_BYTES, work) {
        Ok(Some(output)) => decode_outcome(&output),
        Ok(None) => bail!(Failed, "typesetting failed or took over {TIMEOUT:?}; split the content"),
        Err(cause) => Err(error!(Failed, "cannot start typesetting: {cause}").with_source(cause)),
    }
}

fn typeset(markdown: &Markdown, title: Option<String>, design: Design, pictures: &Pictures) -> Result<Pdf> {
    let mut typesetter = text::Typesetter::new(design)?;
    let layout = typesetter.lay_out(markdown, title, pictures);
    let bytes = paint::paint(&mut typesetter, &layout, pictures)?;
    let missing_characters = typesetter.missing_characters.iter().collect();
    Ok(Pdf { bytes, pages: layout.pages.len(), missing_characters })
}

/// What the fork sends back: `PAGES NUL MISSING NUL BYTES`, or `NUL MESSAGE` for an error.
fn encode_outcome(outcome: Result<Pdf>) -> Vec<u8> {
    match outcome {
        Ok(pdf) => {
            let mut output = format!("{}\0{}\0", pdf.pages, pdf.missing_characters).into_bytes();
            output.extend(pdf.bytes);
            output
        }
        Err(error) => format!("\0{}", error.message).into_bytes(),
    }
}

fn decode_outcome(output: &[u8]) -> Result<Pdf> {
    let mut fields = output.splitn(3, |&byte| byte == 0);
    let pages = String::from_utf8_lossy(fields.next().unwrap_or_default());
    let text = String::from_utf8_lossy(fields.next().unwrap_or_default());

    if let Ok(pages) = pages.parse()
        && let Some(bytes) = fields.next()
    {
        return Ok(Pdf { bytes: bytes.into(), pages, missing_characters: text.into() });
    }
    bail!(Unavailable, "{text}")
}
