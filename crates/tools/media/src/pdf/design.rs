//! How each template looks. Lengths are in points.

use schemars::JsonSchema;
use serde::Deserialize;

pub(super) type Colour = [u8; 3];

pub(super) const TEXT: Colour = [0x20, 0x23, 0x29];
pub(super) const MUTED: Colour = [0x66, 0x6c, 0x76];
pub(super) const RULE: Colour = [0xd3, 0xd7, 0xdd];
pub(super) const SHADE: Colour = [0xf2, 0xf4, 0xf7];
pub(super) const LINK: Colour = [0x1a, 0x5f, 0xb4];
pub(super) const WHITE: Colour = [0xff; 3];
const NAVY: Colour = [0x16, 0x3a, 0x63];
const MAROON: Colour = [0x5b, 0x24, 0x2b];

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Template {
    #[default]
    Default,
    Report,
    Letter,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PageSize {
    A3,
    #[default]
    A4,
    A5,
    Letter,
    Legal,
}

impl PageSize {
    fn width_and_height(self) -> (f32, f32) {
        match self {
            Self::A3 => (841.89, 1190.55),
            Self::A4 => (595.28, 841.89),
            Self::A5 => (419.53, 595.28),
            Self::Letter => (612.0, 792.0),
            Self::Legal => (612.0, 1008.0),
        }
    }
}

/// A template on a size of page.
#[derive(Clone, Copy)]
pub(crate) struct Design {
    pub template: Template,
    pub page_width: f32,
    pub page_height: f32,
    /// On all four sides.
    pub margin: f32,
    /// Of the running text.
    pub font_size: f32,
    pub has_serifs: bool,
    /// The colour of headings.
    pub accent: Colour,
}

impl Design {
    pub fn new(template: Template, page_size: PageSize) -> Self {
        let (page_width, page_height) = page_size.width_and_height();
        let plain = Self {
            template,
            page_width,
            page_height,
            margin: page_width * 0.11,
            font_size: 10.5,
            has_serifs: false,
            accent: TEXT,
        };
        match template {
            Template::Default => plain,
            Template::Report => Self { margin: page_width * 0.12, has_serifs: true, accent: NAVY, ..plain },
            Template::Letter => {
                Self { margin: page_width * 0.135, font_size: 11.0, has_serifs: true, accent: MAROON, ..plain }
            }
        }
    }

    /// The width between the margins.
    pub fn content_width(&self) -> f32 {
        self.page_width - 2.0 * self.margin
    }

    /// The height between the margins.
    pub fn content_height(&self) -> f32 {
        self.page_height - 2.0 * self.margin
    }
}
