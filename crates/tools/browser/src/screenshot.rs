//! `screenshot`: a picture of the window, of one element or of the whole page; and the window's size.

use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use tokio::time::Instant;
use toolrack_api::fs::OutputFile;
use toolrack_api::{Context, Error, Image, Result, bail};

use crate::args::{Args, PreparedAction};
use crate::cdp::emulation::{ClearDeviceMetricsOverride, SetDeviceMetricsOverride};
use crate::cdp::page::{CaptureScreenshot, Clip, GetLayoutMetrics};
use crate::element::Target;
use crate::output::{ActionData, BrowserOutput};
use crate::page::Page;

/// Models refuse a picture with a side of over 8,000 pixels, and cannot read one that is scaled down from more.
const MAX_PICTURE_SIDE: f64 = 6000.0;
const WINDOW_SIDES: RangeInclusive<u32> = 100..=6000;
/// A JPEG is only taken if the PNG is too large for a model.
const FORMATS: [&str; 2] = ["png", "jpeg"];

impl Page<'_> {
    pub async fn resize(&self, args: &Args) -> Result<()> {
        match (args.width, args.height) {
            (Some(width), Some(height)) if WINDOW_SIDES.contains(&width) && WINDOW_SIDES.contains(&height) => {
                self.update_tab(|tab| tab.size = Some((width, height)));
                self.set_window_size(Some((width, height))).await
            }
            _ => bail!(InvalidArguments, "resize needs width and height, each from 100 to 6000"),
        }
    }

    /// `None` is the window's own size.
    async fn set_window_size(&self, size: Option<(u32, u32)>) -> Result<()> {
        match size {
            Some((width, height)) => {
                self.call(SetDeviceMetricsOverride { width, height, device_scale_factor: 0, mobile: false }).await?
            }
            None => self.call(ClearDeviceMetricsOverride {}).await?,
        };
        self.call_helper(&self.session, "nextFrame", json!([])).await?;
        Ok(())
    }

    pub async fn screenshot(&self, call: &PreparedAction, deadline: Instant, cx: &Context) -> Result<BrowserOutput> {
        let is_full_page = call.args.full_page == Some(true) && call.target.is_none();
        let hidden_height = if is_full_page { self.hidden_height().await? } else { 0.0 };
        if hidden_height == 0.0 {
            return self.take_picture(call, deadline, cx).await;
        }

        // An application's main area grows with the window, until it no longer needs to scroll.
        let (width, height) = self.window_size().await?;
        let height = (height + hidden_height).min(MAX_PICTURE_SIDE);
        self.set_window_size(Some((width as u32, height as u32))).await?;
        let is_still_hidden = self.hidden_height().await.unwrap_or_default() > 0.0;
        let output = self.take_picture(call, deadline, cx).await;
        self.set_window_size(self.read_tab(|tab| tab.size)).await?;

        let mut output = output?;
        if is_still_hidden {
            output.add_line("[an area in it has more; scroll that for the rest]");
        }
        Ok(output)
    }

    async fn hidden_height(&self) -> Result<f64> {
        let height = self.call_helper(&self.session, "hiddenHeight", json!([])).await?;
        Ok(height.as_u64().unwrap_or(0) as f64)
    }

    async fn take_picture(&self, call: &PreparedAction, deadline: Instant, cx: &Context) -> Result<BrowserOutput> {
        let clip = match &call.target {
            Some(target) => Some(self.clip_of(target, deadline).await?),
            None if call.args.full_page == Some(true) => {
                let size = self.call(GetLayoutMetrics {}).await?.css_content_size;
                let (width, height) = (size.width.unwrap_or(1.0), size.height.unwrap_or(1.0));
                Some(Clip { x: 0.0, y: 0.0, width, height, scale: 1.0 })
            }
            None => None,
        };

        let layers = if call.args.marks == Some(true) { self.draw_marks().await? } else { Vec::new() };
        let output = self.capture_and_save(clip, cx).await;
        self.remove_marks(&layers).await;
        output
    }

    async fn clip_of(&self, target: &Target, deadline: Instant) -> Result<Clip> {
        let area = self.wait_for_area(target, deadline).await?;
        let scrolled = self.call(GetLayoutMetrics {}).await?.css_layout_viewport;
        let (x, y) = (area.corner.x + scrolled.page_x, area.corner.y + scrolled.page_y);
        Ok(Clip { x, y, width: area.width.max(1.0), height: area.height.max(1.0), scale: 1.0 })
    }

    async fn capture_and_save(&self, mut clip: Option<Clip>, cx: &Context) -> Result<BrowserOutput> {
        let mut remark = "";
        if let Some(clip) = &mut clip
            && (clip.width > MAX_PICTURE_SIDE || clip.height > MAX_PICTURE_SIDE)
        {
            remark = "; it ends at 6,000 px, so scroll for the rest";
            clip.width = clip.width.min(MAX_PICTURE_SIDE);
            clip.height = clip.height.min(MAX_PICTURE_SIDE);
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

/// Returns the file's path.
async fn save(bytes: Vec<u8>, extension: &'static str, cx: &Context) -> Result<String> {
    cx.with_files(move |files| match OutputFile::save(files.scope().roots(), extension, &bytes) {
        Ok(file) => Ok(file.describe()),
        Err(cause) => Err(Error::io("the screenshot", &cause)),
    })
    .await
}
