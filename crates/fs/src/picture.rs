//! Pictures from anywhere, decoded where a damaged or enormous one can do no harm.

use std::io::Cursor;
use std::time::Duration;

use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};

use toolrack_sandbox::{Parser, isolated};
use toolrack_types::{Result, bail, error};

/// Models take no longer side when a conversation has many pictures.
const MAX_SIDE: u32 = 2000;
/// As base64, this stays under the 5 MiB that they take.
const MAX_BYTES: usize = 3 << 20;
const TIME: Duration = Duration::from_secs(20);
/// Decodes pictures in isolation.
pub const PARSER: Parser =
    Parser { name: "pictures", parse: parse_isolated, max_time: TIME, max_memory_bytes: 1 << 30 };
/// What the parser is asked to make.
const FOR_MODELS: &str = "models";
const FOR_OCR: &str = "ocr";
/// Tesseract reads small print, such as a screen's, much better when it is enlarged.
const ENLARGED_BELOW: u32 = 1400;

/// A picture after it has been decoded.
#[derive(Clone)]
pub struct Fitted {
    /// A PNG or a JPEG.
    pub bytes: Vec<u8>,
    /// Its width and height.
    pub size: (u32, u32),
    /// Those of the picture that it was made from, turned upright.
    pub original: (u32, u32),
}

/// The usual extension of the picture that starts with `bytes`, if it is one.
pub fn extension(bytes: &[u8]) -> Option<&'static str> {
    match image::guess_format(bytes).ok()? {
        // Text can start with these signatures too, but has no NUL.
        ImageFormat::Bmp | ImageFormat::Gif | ImageFormat::WebP if !bytes.iter().take(1024).any(|&byte| byte == 0) => {
            None
        }
        format => format.reading_enabled().then(|| format.extensions_str().first().copied())?,
    }
}

fn encoded(picture: &DynamicImage, format: ImageFormat) -> image::ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format).map(|()| bytes.into_inner())
}

/// Three bytes a pixel, as a PNG.
pub fn png_of_rgb(width: u32, height: u32, rgb: Vec<u8>) -> Result<Vec<u8>> {
    let picture = RgbImage::from_raw(width, height, rgb).ok_or_else(|| error!(Failed, "the picture is incomplete"))?;
    encoded(&picture.into(), ImageFormat::Png).map_err(|cause| error!(Failed, "{cause}"))
}

/// What is transparent becomes white, as it would look on a page; or black, if all that shows is nearly white.
fn opaque(picture: DynamicImage) -> DynamicImage {
    if !picture.color().has_alpha() {
        return picture.into_rgb8().into();
    }
    let mut pixels = picture.into_rgba8();
    let ground = if pixels.pixels().all(|pixel| pixel[3] < 128 || pixel.0[..3].iter().all(|&value| value > 200)) {
        0
    } else {
        255
    };
    for [red, green, blue, alpha] in pixels.pixels_mut().map(|pixel| &mut pixel.0) {
        [red, green, blue].into_iter().for_each(|value| {
            *value = ((u16::from(*value) * u16::from(*alpha) + ground * u16::from(255 - *alpha)) / 255) as u8
        });
    }
    DynamicImage::from(pixels).into_rgb8().into()
}

/// Gives `=`, the new and the original size, and the new file unless the old one will do; or `!` and what is wrong.
fn parse_isolated(purpose: &str, bytes: &[u8]) -> Vec<u8> {
    remake(purpose, bytes).unwrap_or_else(|cause| format!("!{cause}").into())
}

fn remake(purpose: &str, bytes: &[u8]) -> image::ImageResult<Vec<u8>> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let is_usual = matches!(reader.format(), Some(ImageFormat::Png | ImageFormat::Jpeg));
    let mut decoder = reader.into_decoder()?;
    let orientation = decoder.orientation()?;
    let (width, height) = decoder.dimensions();
    image::Limits::default().reserve(decoder.total_bytes().max(u64::from(width) * u64::from(height)))?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);

    let (width, height) = (picture.width(), picture.height());
    let is_small = width.max(height) <= MAX_SIDE;
    let is_upright = orientation == image::metadata::Orientation::NoTransforms;
    let mut file = Vec::new();
    if purpose == FOR_OCR {
        picture = opaque(picture).into_luma8().into();
        if width.max(height) < ENLARGED_BELOW {
            picture = picture.resize_exact(width * 2, height * 2, FilterType::Triangle);
        }
        file = encoded(&picture, ImageFormat::Png)?;
    } else if !(is_small && is_usual && is_upright && bytes.len() <= MAX_BYTES) {
        picture = opaque(if is_small { picture } else { picture.thumbnail(MAX_SIDE, MAX_SIDE) });
        file = encoded(&picture, ImageFormat::Png)?;
        if file.len() > MAX_BYTES / 2 {
            file = encoded(&picture, ImageFormat::Jpeg)?;
        }
    }
    let sizes = [picture.width(), picture.height(), width, height].map(u32::to_le_bytes);
    Ok([b"=", sizes.as_flattened(), &file].concat())
}

fn remade(bytes: &[u8], purpose: &str) -> Result<Fitted> {
    match isolated(&PARSER, purpose, bytes)
        .map_err(|cause| error!(Failed, "cannot start the picture reader: {cause}"))?
        .unwrap_or_default()
        .split_first()
    {
        Some((b'=', rest)) if rest.len() >= 16 => {
            let number = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| rest[at * 4 + byte]));
            let bytes = if rest.len() == 16 { bytes } else { &rest[16..] };
            Ok(Fitted { bytes: bytes.into(), size: (number(0), number(1)), original: (number(2), number(3)) })
        }
        Some((_, cause)) => bail!(
            Unsupported,
            "the picture is damaged, too large, or of a kind that cannot be read; a PNG or JPEG copy may do: {:.200}",
            String::from_utf8_lossy(cause)
        ),
        None => bail!(TooLarge, "the picture takes more than {TIME:?} or 1 GiB to read"),
    }
}

/// The picture in a form and a size that every model takes.
pub fn fit(bytes: &[u8]) -> Result<Fitted> {
    remade(bytes, FOR_MODELS)
}

/// The picture as a grey PNG, which is all that Tesseract is ever given.
pub fn for_ocr(bytes: &[u8]) -> Result<Fitted> {
    remade(bytes, FOR_OCR)
}
