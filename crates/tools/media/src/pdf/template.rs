//! How each template looks. Lengths are in points.

use schemars::JsonSchema;
use serde::Deserialize;

pub(super) type Colour = [u8; 3];

pub(super) const INK: Colour = [0x20, 0x23, 0x29];
pub(super) const MUTED: Colour = [0x66, 0x6c, 0x76];
pub(super) const RULE: Colour = [0xd3, 0xd7, 0xdd];
pub(super) const SHADE: Colour = [0xf2, 0xf4, 0xf7];
pub(super) const LINK: Colour = [0x1a, 0x5f, 0xb4];
pub(super) const PAPER: Colour = [0xff; 3];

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

#[derive(Clone, Copy)]
pub(super) struct Design {
    pub template: Template,
    pub width: f32,
    pub height: f32,
    pub margin: f32,
    /// Of the running text.
    pub size: f32,
    pub has_serifs: bool,
    pub accent: Colour,
}

impl Template {
    pub(super) fn design(self, page: PageSize) -> Design {
        let (width, height) = match page {
            PageSize::A3 => (841.89, 1190.55),
            PageSize::A4 => (595.28, 841.89),
            PageSize::A5 => (419.53, 595.28),
            PageSize::Letter => (612.0, 792.0),
            PageSize::Legal => (612.0, 1008.0),
        };
        let (margin, size, accent) = match self {
            Self::Default => (0.11, 10.5, INK),
            Self::Report => (0.12, 10.5, [0x16, 0x3a, 0x63]),
            Self::Letter => (0.135, 11.0, [0x5b, 0x24, 0x2b]),
        };
        Design {
            template: self,
            width,
            height,
            margin: width * margin,
            size,
            has_serifs: self != Self::Default,
            accent,
        }
    }
}

impl Design {
    /// The width between the margins.
    pub fn measure(&self) -> f32 {
        self.width - 2.0 * self.margin
    }

    /// The height between the margins.
    pub fn depth(&self) -> f32 {
        self.height - 2.0 * self.margin
    }
}
