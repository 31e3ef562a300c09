//! A picture that a call names: by a path, an address, or as base64.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use toolrack_api::fs::picture;
use toolrack_api::net::{Request, parse_url};
use toolrack_api::{Context, Place, Plan, Result, bail};
use url::Url;

const MAX_PICTURE_BYTES: usize = 64 << 20;
/// A short path can be valid base64 that starts like a picture. A real one is longer than this.
const MAX_HEADER_BYTES: usize = 24;
/// Anything longer is taken for base64.
const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone)]
pub(crate) enum Source {
    File(Place),
    Web(Url),
    Bytes(Vec<u8>),
}

/// The picture that `text` holds as base64, bare or in a `data:` address.
pub(crate) fn decode_picture(text: &str) -> Option<Vec<u8>> {
    let encoded = match text.split_once(";base64,") {
        Some((_, encoded)) => encoded,
        None => text,
    };
    let digits: Vec<u8> = encoded.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
    let bytes = BASE64_STANDARD_NO_PAD.decode(digits).ok()?;

    let is_picture = bytes.len() > MAX_HEADER_BYTES && picture::extension(&bytes).is_some();
    is_picture.then_some(bytes)
}

impl Source {
    pub fn parse(text: &str, cx: &Context) -> Result<Self> {
        if let Some(bytes) = decode_picture(text) {
            return Ok(Self::Bytes(bytes));
        }
        if text.starts_with("data:") || text.len() > MAX_PATH_BYTES {
            bail!(InvalidArguments, "that is not the base64 of a PNG, JPEG, GIF, WebP, BMP or TIFF");
        }
        if text.starts_with("http://") || text.starts_with("https://") {
            return Ok(Self::Web(parse_url(text)?));
        }
        Ok(Self::File(cx.resolve(text)?))
    }

    pub fn add_to<T>(&self, plan: Plan<T>) -> Plan<T> {
        match self {
            Self::File(place) => plan.reads([place.clone()]),
            Self::Web(url) => plan.contacts(url.into()),
            Self::Bytes(_) => plan,
        }
    }

    pub async fn load(&self, cx: &Context) -> Result<Vec<u8>> {
        match self.clone() {
            Self::File(place) => cx.with_files(move |files| files.read(&place, MAX_PICTURE_BYTES)).await,
            Self::Web(url) => {
                let mut response = cx.http().send(Request::new(url)).await?;
                if response.status() != 200 {
                    bail!(NotFound, "the picture's server answers HTTP {}", response.status());
                }
                response.bytes(MAX_PICTURE_BYTES).await
            }
            Self::Bytes(bytes) => Ok(bytes),
        }
    }
}
