//! A server's content blocks as text and pictures. Other binary data goes to a file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use toolrack_api::fs::OutputFile;
use toolrack_api::{Context, Image, Result};

use crate::messages::{self, ContentBlock};

const MAX_IMAGES: usize = 8;
const MAX_EXTENSION_BYTES: usize = 5;

/// Turns the blocks of one result into text, and collects their pictures.
pub(crate) struct ContentReader<'a> {
    cx: &'a Context,
    images: Vec<Image>,
}

impl<'a> ContentReader<'a> {
    pub fn new(cx: &'a Context) -> Self {
        Self { cx, images: Vec::new() }
    }

    /// The pictures that the text refers to by number.
    pub fn into_images(self) -> Vec<Image> {
        self.images
    }

    /// The text of each block, on lines of its own.
    pub async fn text_of_all(&mut self, blocks: &[Value]) -> Result<String> {
        let mut texts = Vec::new();
        for block in blocks {
            texts.push(self.text_of(block).await?);
        }
        Ok(texts.join("\n"))
    }

    /// The text that stands for a block, or for the contents of a resource.
    pub async fn text_of(&mut self, json: &Value) -> Result<String> {
        // An embedded resource has its contents one level down.
        let json = json.get("resource").unwrap_or(json);
        let block: ContentBlock = messages::parse(json.clone());

        if let Some(text) = block.text {
            return Ok(text);
        }
        if let Some(encoded) = block.data.or(block.blob) {
            let mime_type = block.mime_type.as_deref().unwrap_or("application/octet-stream");
            return self.text_of_binary(&encoded, mime_type).await;
        }
        if let Some(uri) = block.uri {
            let description = block.description.or(block.name).unwrap_or_default();
            return Ok(format!("[resource {uri}: {description}]"));
        }
        Ok(json.to_string())
    }

    async fn text_of_binary(&mut self, encoded: &str, mime_type: &str) -> Result<String> {
        let Ok(bytes) = BASE64_STANDARD.decode(encoded.replace(char::is_whitespace, "")) else {
            return Ok(format!("[{mime_type:.60} that is not base64]"));
        };

        if self.images.len() < MAX_IMAGES
            && let Some(image) = Image::of(&bytes)
        {
            self.images.push(image);
            return Ok(format!("[image {}]", self.images.len()));
        }
        if mime_type.starts_with("text/")
            && let Ok(text) = str::from_utf8(&bytes)
        {
            return Ok(text.into());
        }

        let cx = self.cx.clone();
        let mime_type = mime_type.to_owned();
        self.cx.with_files(move |_| Ok(save(bytes, &mime_type, &cx))).await
    }
}

/// Writes `bytes` to an output file, and says where they are. This blocks.
fn save(mut bytes: Vec<u8>, mime_type: &str, cx: &Context) -> String {
    cx.redact_bytes(&mut bytes);
    let size = bytes.len();
    match OutputFile::save(cx.scope().roots(), extension_for(mime_type), &bytes) {
        Ok(file) => format!("[{mime_type:.60}, {size} bytes, saved as {}]", file.describe()),
        Err(cause) => format!("[{mime_type:.60}, {size} bytes, which could not be saved: {cause}]"),
    }
}

/// The subtype, if it looks like a file's extension.
fn extension_for(mime_type: &str) -> &str {
    let subtype = mime_type.rsplit('/').next().unwrap_or_default();
    let is_short = (1..=MAX_EXTENSION_BYTES).contains(&subtype.len());
    if is_short && subtype.bytes().all(|byte| byte.is_ascii_alphanumeric()) { subtype } else { "bin" }
}
