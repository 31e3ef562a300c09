//! A server's content blocks as text and pictures. Other binary data goes to a file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use toolrack_api::fs::OutputFile;
use toolrack_api::{Context, Image};

const MAX_IMAGES: usize = 8;

#[derive(Default)]
pub(crate) struct Content {
    pub images: Vec<Image>,
}

impl Content {
    /// The text that stands for a block, or for the contents of a resource.
    pub fn text_of(&mut self, block: &Value, cx: &Context) -> String {
        let block = block.get("resource").unwrap_or(block);
        let field = |key: &str| block[key].as_str();
        match (field("text"), field("data").or(field("blob")), field("uri")) {
            (Some(text), ..) => text.into(),
            (_, Some(encoded), _) => self.binary(encoded, field("mimeType").unwrap_or("application/octet-stream"), cx),
            (.., Some(uri)) => {
                format!("[resource {uri}: {}]", field("description").or(field("name")).unwrap_or_default())
            }
            _ => block.to_string(),
        }
    }

    fn binary(&mut self, encoded: &str, kind: &str, cx: &Context) -> String {
        let Ok(mut bytes) = BASE64_STANDARD.decode(encoded.replace(char::is_whitespace, "")) else {
            return format!("[{kind:.60} that is not base64]");
        };
        if let Some(image) = Image::of(&bytes).filter(|_| self.images.len() < MAX_IMAGES) {
            self.images.push(image);
            return format!("[image {}]", self.images.len());
        }
        if let Some(text) = str::from_utf8(&bytes).ok().filter(|_| kind.starts_with("text/")) {
            return text.into();
        }
        let subtype = kind
            .rsplit('/')
            .next()
            .filter(|name| (1..=5).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_alphanumeric()));
        cx.redact_bytes(&mut bytes);
        match OutputFile::save(cx.scope().roots(), subtype.unwrap_or("bin"), &bytes) {
            Ok(file) => format!("[{kind:.60}, {} bytes, saved as {}]", bytes.len(), file.describe()),
            Err(cause) => format!("[{kind:.60}, {} bytes, which could not be saved: {cause}]", bytes.len()),
        }
    }

    pub fn text_of_all(&mut self, blocks: &Value, cx: &Context) -> String {
        blocks.as_array().into_iter().flatten().map(|block| self.text_of(block, cx)).collect::<Vec<_>>().join("\n")
    }
}
