//! The text of a PDF. The parser runs isolated, since a small file can make it crash, spin or fill the memory.

use std::time::Duration;

use toolrack_host::{Result, bail, error, isolated};

const TIME: Duration = Duration::from_secs(10);
const MEMORY_BYTES: u64 = 512 << 20;

fn pages(bytes: &[u8]) -> std::result::Result<String, String> {
    let pages = pdf_extract::extract_text_from_mem_by_pages(bytes).map_err(|cause| cause.to_string())?;
    let tidy =
        |page: &str| page.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n").replace("\n\n\n", "\n\n");
    let numbered = pages
        .iter()
        .enumerate()
        .filter(|(_, page)| !page.trim().is_empty())
        .map(|(at, page)| format!("[page {}]\n{}", at + 1, tidy(page)));
    Ok(numbered.collect::<Vec<_>>().join("\n\n"))
}

/// Each page's text, after a line with its number.
pub fn pdf_text(bytes: &[u8]) -> Result<String> {
    let work = || pages(bytes).map_or_else(|cause| format!("!{cause}"), |text| format!("={text}")).into_bytes();
    let output =
        isolated(TIME, MEMORY_BYTES, work).map_err(|cause| error!(Failed, "cannot start the PDF reader: {cause}"))?;
    match String::from_utf8_lossy(&output.unwrap_or_default()).split_at_checked(1) {
        Some(("=", "")) => bail!(Unsupported, "the PDF has no text that can be read; it may be a scan"),
        Some(("=", text)) => Ok(text.into()),
        Some((_, cause)) => bail!(Unsupported, "the PDF is damaged or encrypted: {cause:.200}"),
        None => bail!(Unsupported, "the PDF is damaged, or takes more than {TIME:?} or 512 MiB to read"),
    }
}
