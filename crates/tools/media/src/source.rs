//! A picture that a call names: by a path, an address, or as base64.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use toolrack_api::fs::picture;
use toolrack_api::net::{Request, parse_url};
use toolrack_api::{Context, Place, Plan, Result, bail};
use url::Url;

const MAX_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(crate) enum Source {
    File(Place),
    Web(Url),
    Bytes(Vec<u8>),
}

/// The picture that `text` holds as base64, bare or in a `data:` address.
pub(crate) fn decoded(text: &str) -> Option<Vec<u8>> {
    let encoded = text.split_once(";base64,").map_or(text, |(_, encoded)| encoded);
    let digits: Vec<u8> = encoded.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
    BASE64_STANDARD_NO_PAD.decode(digits).ok().filter(|bytes| bytes.len() > 24 && picture::extension(bytes).is_some())
}

impl Source {
    pub fn named(text: &str, cx: &Context) -> Result<Self> {
        match decoded(text) {
            Some(bytes) => Ok(Self::Bytes(bytes)),
            None if text.starts_with("data:") || text.len() > 4096 => {
                bail!(InvalidArguments, "that is not the base64 of a PNG, JPEG, GIF, WebP, BMP or TIFF")
            }
            None if text.starts_with("http://") || text.starts_with("https://") => parse_url(text).map(Self::Web),
            None => cx.resolve(text).map(Self::File),
        }
    }

    pub fn added_to<T>(&self, plan: Plan<T>) -> Plan<T> {
        match self {
            Self::File(place) => plan.reads([place.clone()]),
            Self::Web(url) => plan.contacts(url.into()),
            Self::Bytes(_) => plan,
        }
    }

    pub async fn load(&self, cx: &Context) -> Result<Vec<u8>> {
        match self.clone() {
            Self::File(place) => cx.with_files(move |files| files.read(&place, MAX_BYTES)).await,
            Self::Web(url) => match cx.network().send(Request::new(url)).await? {
                mut response if response.status() == 200 => response.bytes(MAX_BYTES).await,
                response => bail!(NotFound, "the picture's server answers HTTP {}", response.status()),
            },
            Self::Bytes(bytes) => Ok(bytes),
        }
    }
}
