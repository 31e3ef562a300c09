//! Markdown to PDF. Blocks are cut into strips, strips are stacked on pages, and pages are painted.

mod blocks;
mod markdown;
mod pages;
mod paint;
mod strip;
mod table;
mod template;
mod text;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use markdown::Markdown;
pub(crate) use template::{PageSize, Template};
use toolrack_api::fs::picture::Fitted;
use toolrack_api::util::limited;
use toolrack_api::{Result, bail, error};

const TIME: Duration = Duration::from_secs(50);
const MEMORY_BYTES: u64 = 2 << 30;

/// By what the Markdown calls them.
type Pictures = BTreeMap<String, Fitted>;

pub(crate) struct Made {
    pub bytes: Vec<u8>,
    pub pages: usize,
    /// The characters that no font has.
    pub missing: String,
}

fn typeset(markdown: Markdown, title: Option<String>, design: template::Design, pictures: &Pictures) -> Result<Made> {
    let mut setter = text::Setter::new(design)?;
    let laid_out = pages::lay_out(&mut setter, markdown, title, pictures);
    let bytes = paint::paint(&mut setter, &laid_out, pictures)?;
    Ok(Made { bytes, pages: laid_out.pages.len(), missing: setter.missing.iter().collect() })
}

/// It runs in a fork, since any font on the machine may be damaged.
pub(crate) fn make(
    markdown: Markdown,
    title: Option<String>,
    template: Template,
    size: PageSize,
    pictures: &Pictures,
) -> Result<Made> {
    let work = || match typeset(markdown, title, template.design(size), pictures) {
        Ok(made) => [format!("{}\0{}\0", made.pages, made.missing).into(), made.bytes].concat(),
        Err(error) => format!("\0{}", error.message).into(),
    };
    let output =
        limited(TIME, MEMORY_BYTES, work).map_err(|cause| error!(Failed, "cannot start typesetting: {cause}"))?;
    let output = output.ok_or_else(|| error!(Failed, "typesetting failed or took over {TIME:?}; split the content"))?;
    let mut fields = output.splitn(3, |&byte| byte == 0);
    let [pages, said] = [(); 2].map(|()| String::from_utf8_lossy(fields.next().unwrap_or_default()));
    match (pages.parse(), fields.next()) {
        (Ok(pages), Some(bytes)) => Ok(Made { bytes: bytes.into(), pages, missing: said.into() }),
        _ => bail!(Unavailable, "{said}"),
    }
}
