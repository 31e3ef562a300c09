//! `screenshot`: a picture of the viewport, or of the whole page.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use toolrack_api::fs::OutputFile;
use toolrack_api::{Context, Error, Image, Result, bail};

use crate::cdp::page::{CaptureScreenshot, Clip, GetLayoutMetrics};
use crate::output::{ActionData, BrowserOutput};
use crate::page::Page;

/// Models refuse a picture with a side of over 8,000 pixels, and cannot read one that is scaled down from more.
const MAX_PICTURE_SIDE: f64 = 6000.0;
/// A JPEG is only taken if the PNG is too large for a model.
const FORMATS: [&str; 2] = ["png", "jpeg"];

impl Page<'_> {
    pub async fn screenshot(&self, full_page: bool, cx: &Context) -> Result<BrowserOutput> {
        let mut clip = None;
        let mut remark = "";
        if full_page {
            let size = self.call(GetLayoutMetrics {}).await?.css_content_size;
            let width = size.width.unwrap_or(1.0);
            let height = size.height.unwrap_or(1.0);
            if width > MAX_PICTURE_SIDE || height > MAX_PICTURE_SIDE {
                remark = "; it ends at 6,000 px, so scroll for the rest";
            }
            clip = Some(top_left_of_page(width, height));
        }

        for format in FORMATS {
            let bytes = self.capture(format, clip).await?;
            let Some(image) = Image::of(&bytes) else { continue };
            let path = save(bytes, format, cx).await?;

            let page = self.info().await;
            let text = format!("{}\n[saved as {path}{remark}]", page.heading());
            return Ok(BrowserOutput::new(text, ActionData::Screenshot { page, path }).with_image(image));
        }
        bail!(TooLarge, "the picture is too large; leave out full_page")
    }

    /// Without `clip`, it captures the viewport.
    async fn capture(&self, format: &str, clip: Option<Clip>) -> Result<Vec<u8>> {
        let capture_beyond_viewport = if clip.is_some() { Some(true) } else { None };
        let capture = CaptureScreenshot { format, optimize_for_speed: true, clip, capture_beyond_viewport };
        let screenshot = self.call(capture).await?;
        Ok(BASE64_STANDARD.decode(screenshot.data).unwrap_or_default())
    }
}

/// As much of a page of this size as a picture may show.
fn top_left_of_page(width: f64, height: f64) -> Clip {
    Clip { x: 0.0, y: 0.0, width: width.min(MAX_PICTURE_SIDE), height: height.min(MAX_PICTURE_SIDE), scale: 1.0 }
}

/// Returns the file's path.
async fn save(bytes: Vec<u8>, extension: &'static str, cx: &Context) -> Result<String> {
    cx.with_files(move |files| match OutputFile::save(files.scope().roots(), extension, &bytes) {
        Ok(file) => Ok(file.describe()),
        Err(cause) => Err(Error::io("the screenshot", &cause)),
    })
    .await
}
