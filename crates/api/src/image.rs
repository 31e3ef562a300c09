//! A picture in a result.

use serde::Serialize;

/// Anthropic's API takes no more, as base64.
const MAX_BASE64_BYTES: usize = 5 << 20;

/// A picture that any model with vision takes: PNG, JPEG, GIF or WebP.
#[derive(Debug, Clone, PartialEq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub mime_type: String,
    /// The file, in base64.
    pub data: String,
}

impl Image {
    /// `None` if `bytes` are of another kind or too large: one bad picture would fail every later request to a model.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        if bytes.len().div_ceil(3) * 4 > MAX_BASE64_BYTES {
            return None;
        }
        let kind = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, 0xff, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', ..] => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => return None,
        };
        Some(Self { mime_type: format!("image/{kind}"), data: toolrack_types::base64(bytes) })
    }
}
