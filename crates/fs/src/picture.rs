//! Pictures from anywhere, decoded where a damaged or enormous one can do no harm.
//!
//! [`fit`] and [`for_ocr`] hand the file to an isolated process, which runs [`PARSER`]. Its reply is `=`, the new and
//! the original size, and the new file unless the old one will do; or `!` and what is wrong.

use std::io::Cursor;
use std::time::Duration;

use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, RgbImage, Rgba};

use toolrack_sandbox::{Parser, isolated};
use toolrack_types::{Result, bail, error};

/// Models take no longer side when a conversation has many pictures.
const MAX_SIDE: u32 = 2000;
/// As base64, this stays under the 5 MiB that they take.
const MAX_BYTES: usize = 3 << 20;
/// Tesseract reads small print, such as a screen's, much better when it is enlarged.
const ENLARGED_BELOW: u32 = 1400;
/// How much of a file is searched for a NUL, to tell a picture from text.
const HEAD_BYTES: usize = 1024;
const TIMEOUT: Duration = Duration::from_secs(20);

/// Decodes pictures in isolation.
pub const PARSER: Parser =
    Parser { name: "pictures", parse: parse_isolated, max_time: TIMEOUT, max_memory_bytes: 1 << 30 };

/// What the parser is asked to make.
const FOR_MODELS: &str = "models";
const FOR_OCR: &str = "ocr";
/// The first byte of a reply that holds a picture.
const SUCCESS: u8 = b'=';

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
    let format = image::guess_format(bytes).ok()?;
    if !format.reading_enabled() {
        return None;
    }

    // Text can start with these formats' signatures too, but has no NUL.
    let has_textual_signature = matches!(format, ImageFormat::Bmp | ImageFormat::Gif | ImageFormat::WebP);
    if has_textual_signature && !bytes.iter().take(HEAD_BYTES).any(|&byte| byte == 0) {
        return None;
    }
    format.extensions_str().first().copied()
}

/// Three bytes a pixel, as a PNG.
pub fn png_of_rgb(width: u32, height: u32, rgb: Vec<u8>) -> Result<Vec<u8>> {
    let Some(picture) = RgbImage::from_raw(width, height, rgb) else {
        bail!(Failed, "the picture is incomplete");
    };
    encode(&picture.into(), ImageFormat::Png).map_err(|cause| error!(Failed, "{cause}").with_source(cause))
}

/// The picture in a form and a size that every model takes.
pub fn fit(bytes: &[u8]) -> Result<Fitted> {
    convert_in_isolation(bytes, FOR_MODELS)
}

/// The picture as a grey PNG, which is all that Tesseract is ever given.
pub fn for_ocr(bytes: &[u8]) -> Result<Fitted> {
    convert_in_isolation(bytes, FOR_OCR)
}

fn convert_in_isolation(bytes: &[u8], purpose: &str) -> Result<Fitted> {
    let reply = isolated(&PARSER, purpose, bytes)
        .map_err(|cause| error!(Failed, "cannot start the picture reader: {cause}").with_source(cause))?
        .unwrap_or_default();
    let Some((&status, body)) = reply.split_first() else {
        bail!(TooLarge, "the picture takes more than {TIMEOUT:?} or 1 GiB to read");
    };

    if status == SUCCESS
        && let Some((size, rest)) = split_size(body)
        && let Some((original, new_file)) = split_size(rest)
    {
        let bytes = if new_file.is_empty() { bytes } else { new_file };
        return Ok(Fitted { bytes: bytes.to_vec(), size, original });
    }
    bail!(
        Unsupported,
        "the picture is damaged, too large, or of a kind that cannot be read; a PNG or JPEG copy may do: {:.200}",
        String::from_utf8_lossy(body)
    )
}

/// The width and height at the start of `bytes`, and what follows them.
fn split_size(bytes: &[u8]) -> Option<((u32, u32), &[u8])> {
    let (width, rest) = bytes.split_first_chunk()?;
    let (height, rest) = rest.split_first_chunk()?;
    let size = (u32::from_le_bytes(*width), u32::from_le_bytes(*height));
    Some((size, rest))
}

/// What the isolated process runs.
fn parse_isolated(purpose: &str, bytes: &[u8]) -> Vec<u8> {
    match convert(purpose, bytes) {
        Ok(reply) => reply,
        Err(cause) => format!("!{cause}").into_bytes(),
    }
}

fn convert(purpose: &str, bytes: &[u8]) -> ImageResult<Vec<u8>> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let is_usual_format = matches!(reader.format(), Some(ImageFormat::Png | ImageFormat::Jpeg));
    let (mut picture, orientation) = decode(reader)?;
    picture.apply_orientation(orientation);

    let width = picture.width();
    let height = picture.height();
    let models_take_it = is_usual_format
        && orientation == Orientation::NoTransforms
        && longer_side(&picture) <= MAX_SIDE
        && bytes.len() <= MAX_BYTES;

    let mut new_file = Vec::new();
    if purpose == FOR_OCR {
        picture = prepare_for_ocr(picture);
        new_file = encode(&picture, ImageFormat::Png)?;
    } else if !models_take_it {
        picture = prepare_for_models(picture);
        new_file = encode(&picture, ImageFormat::Png)?;
        if new_file.len() > MAX_BYTES / 2 {
            new_file = encode(&picture, ImageFormat::Jpeg)?;
        }
    }

    let mut reply = vec![SUCCESS];
    for number in [picture.width(), picture.height(), width, height] {
        reply.extend(number.to_le_bytes());
    }
    reply.append(&mut new_file);
    Ok(reply)
}

fn decode(reader: ImageReader<Cursor<&[u8]>>) -> ImageResult<(DynamicImage, Orientation)> {
    let mut decoder = reader.into_decoder()?;
    let orientation = decoder.orientation()?;

    // Refuse an enormous picture before anything is allocated for it.
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    image::Limits::default().reserve(decoder.total_bytes().max(pixels))?;

    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

fn encode(picture: &DynamicImage, format: ImageFormat) -> ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format)?;
    Ok(bytes.into_inner())
}

fn longer_side(picture: &DynamicImage) -> u32 {
    picture.width().max(picture.height())
}

fn prepare_for_ocr(picture: DynamicImage) -> DynamicImage {
    let grey = DynamicImage::from(opaque(picture).into_luma8());
    if longer_side(&grey) >= ENLARGED_BELOW {
        return grey;
    }
    grey.resize_exact(grey.width() * 2, grey.height() * 2, FilterType::Triangle)
}

fn prepare_for_models(picture: DynamicImage) -> DynamicImage {
    if longer_side(&picture) <= MAX_SIDE {
        return opaque(picture);
    }
    opaque(picture.thumbnail(MAX_SIDE, MAX_SIDE))
}

/// What is transparent becomes white, as it would look on a page; or black, if all that shows is nearly white.
fn opaque(picture: DynamicImage) -> DynamicImage {
    const BLACK: u8 = 0;
    const WHITE: u8 = u8::MAX;

    if !picture.color().has_alpha() {
        return picture.into_rgb8().into();
    }
    let mut pixels = picture.into_rgba8();
    let background = if pixels.pixels().all(vanishes_on_white) { BLACK } else { WHITE };
    for Rgba([red, green, blue, alpha]) in pixels.pixels_mut() {
        for channel in [red, green, blue] {
            *channel = blend(*channel, background, *alpha);
        }
    }
    DynamicImage::from(pixels).into_rgb8().into()
}

fn vanishes_on_white(pixel: &Rgba<u8>) -> bool {
    const HALF_OPAQUE: u8 = 128;
    const NEARLY_WHITE: u8 = 200;

    let [red, green, blue, alpha] = pixel.0;
    alpha < HALF_OPAQUE || red.min(green).min(blue) > NEARLY_WHITE
}

fn blend(foreground: u8, background: u8, alpha: u8) -> u8 {
    let foreground = u16::from(foreground) * u16::from(alpha);
    let background = u16::from(background) * u16::from(u8::MAX - alpha);
    ((foreground + background) / u16::from(u8::MAX)) as u8
}
