//! An X11 display: its picture, its windows, the pointer, the keyboard and the clipboard.
//!
//! Everything here blocks, except for `Display::visible_part`.

mod clipboard;
mod keyboard;
mod pointer;
mod windows;

use toolrack_api::fs::picture;
use toolrack_api::{Error, Result, bail, error};
use x11rb::CURRENT_TIME;
use x11rb::connection::Connection;
use x11rb::errors::{ConnectionError, ReplyError, ReplyOrIdError};
use x11rb::protocol::xproto::{Atom, ConnectionExt as _, ImageFormat, Screen};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::RustConnection;

pub(crate) use self::pointer::Button;
use crate::geometry::{Point, Region};

/// Blue, green, red, and one that is not used.
const BYTES_PER_PIXEL: usize = 4;
const ALL_PLANES: u32 = u32::MAX;

/// Wraps an [`Error`], so that `?` can convert the errors of `x11rb` as well.
pub(crate) struct DisplayError {
    pub error: Error,
}

pub(crate) type DisplayResult<T = ()> = std::result::Result<T, DisplayError>;

impl DisplayError {
    fn refused(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        let error = error!(Failed, "the display refuses that: {:.200}", cause.to_string());
        Self { error: error.with_source(cause) }
    }
}

impl From<Error> for DisplayError {
    fn from(error: Error) -> Self {
        Self { error }
    }
}

impl From<ConnectionError> for DisplayError {
    fn from(cause: ConnectionError) -> Self {
        Self::refused(cause)
    }
}

impl From<ReplyError> for DisplayError {
    fn from(cause: ReplyError) -> Self {
        Self::refused(cause)
    }
}

impl From<ReplyOrIdError> for DisplayError {
    fn from(cause: ReplyOrIdError) -> Self {
        Self::refused(cause)
    }
}

pub(crate) struct Display {
    connection: RustConnection,
    screen: Screen,
}

impl Display {
    /// The error is a sentence on what is missing.
    pub fn open() -> Result<Self, String> {
        if std::env::var_os("DISPLAY").is_none() {
            return Err("DISPLAY is not set, and the macOS companion app is not running".into());
        }
        let (connection, screen_number) =
            x11rb::connect(None).map_err(|cause| format!("the X display cannot be opened ({cause})"))?;
        let Some(screen) = connection.setup().roots.get(screen_number).cloned() else {
            return Err("the X display has no screen".into());
        };
        Ok(Self { connection, screen })
    }

    /// The part of `region` that is on the screen. With no region, the whole screen.
    pub fn visible_part(&self, region: Option<Region>) -> Result<Region> {
        let screen = Region { x: 0, y: 0, width: self.screen.width_in_pixels, height: self.screen.height_in_pixels };
        let wanted = region.unwrap_or(screen);

        let x = wanted.x.max(0);
        let y = wanted.y.max(0);
        let right = wanted.right().min(screen.right());
        let bottom = wanted.bottom().min(screen.bottom());
        let width = u16::try_from(right - i32::from(x)).unwrap_or(0);
        let height = u16::try_from(bottom - i32::from(y)).unwrap_or(0);

        if width == 0 || height == 0 {
            bail!(InvalidArguments, "that is outside the screen, which is {} by {}", screen.width, screen.height);
        }
        Ok(Region { x, y, width, height })
    }

    /// A PNG of a region that is wholly on the screen.
    pub fn capture(&self, region: Region) -> DisplayResult<Vec<u8>> {
        let Region { x, y, width, height } = region;
        let root = self.screen.root;
        let image = self.connection.get_image(ImageFormat::Z_PIXMAP, root, x, y, width, height, ALL_PLANES)?.reply()?;

        let expected_bytes = usize::from(width) * usize::from(height) * BYTES_PER_PIXEL;
        if !matches!(image.depth, 24 | 32) || image.data.len() != expected_bytes {
            let depth = image.depth;
            return Err(error!(Unsupported, "the display has {depth} bits a pixel, and pictures need 24").into());
        }

        let (pixels, _) = image.data.as_chunks::<BYTES_PER_PIXEL>();
        let rgb = pixels.iter().flat_map(|&[blue, green, red, _]| [red, green, blue]).collect();
        Ok(picture::png_of_rgb(width.into(), height.into(), rgb)?)
    }

    fn atom(&self, name: &str) -> DisplayResult<Atom> {
        let reply = self.connection.intern_atom(false, name.as_bytes())?.reply()?;
        Ok(reply.atom)
    }

    /// Presses or releases a key or a button, as if a person had.
    fn fake_press_or_release(&self, event_type: u8, key_or_button: u8) -> DisplayResult {
        self.fake_input(event_type, key_or_button, Point::default())
    }

    fn fake_input(&self, event_type: u8, detail: u8, point: Point) -> DisplayResult {
        let root = self.screen.root;
        self.connection.xtest_fake_input(event_type, detail, CURRENT_TIME, root, point.x, point.y, 0)?.check()?;
        Ok(())
    }
}
