//! Pictures of the screen: showing them to a model, and reading their text.

use toolrack_api::fs::{OutputFile, picture};
use toolrack_api::{Context, Error, Image, Result, ocr};

use crate::geometry::Point;
use crate::output::{ActionData, DesktopOutput, TextLine};

/// Saves a picture, and shows it at a size that models take.
pub(crate) async fn save_and_show(bytes: Vec<u8>, cx: &Context) -> Result<DesktopOutput> {
    cx.with_files(move |files| {
        let fitted = picture::fit(&bytes)?;
        let extension = picture::extension(&bytes).unwrap_or("png");
        let file = OutputFile::save(files.scope().roots(), extension, &bytes)
            .map_err(|cause| Error::io("the picture", &cause))?;

        let path = file.describe();
        let (width, height) = fitted.original;
        let mut text = format!("{width} by {height}, saved as {path}");
        if fitted.size != fitted.original {
            let (shown_width, _) = fitted.size;
            let scale = f64::from(width) / f64::from(shown_width);
            text.push_str(&format!("; multiply what you see by {scale:.3} for x and y"));
        }
        Ok(DesktopOutput::with_image(text, ActionData::Picture { path, width, height }, Image::of(&fitted.bytes)))
    })
    .await
}

/// Reads the text in a picture whose top left corner is at `origin` on the screen.
pub(crate) async fn read_text(bytes: Vec<u8>, origin: Point, cx: &Context) -> Result<DesktopOutput> {
    let prepared = cx.with_files(move |_| picture::for_ocr(&bytes)).await?;
    // A screen has labels rather than prose.
    let is_scattered = true;

    let mut lines = Vec::new();
    for line in ocr::read(cx, prepared, None, is_scattered).await? {
        lines.push(TextLine { text: line.text, x: line.x + i64::from(origin.x), y: line.y + i64::from(origin.y) });
    }

    let plain: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
    let placed: Vec<String> = lines.iter().map(|line| format!("{} @{},{}", line.text, line.x, line.y)).collect();
    let shown = if placed.is_empty() { "No text was found.".to_owned() } else { placed.join("\n") };
    Ok(DesktopOutput::new(shown, ActionData::Text { text: plain.join("\n"), lines }))
}
