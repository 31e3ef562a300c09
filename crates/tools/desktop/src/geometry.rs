//! Points and rectangles on the screen, in pixels.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default)]
pub(crate) struct Point {
    pub x: i16,
    pub y: i16,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Region {
    pub x: i16,
    pub y: i16,
    pub width: u16,
    pub height: u16,
}

impl Region {
    pub fn top_left(self) -> Point {
        Point { x: self.x, y: self.y }
    }

    pub fn center(self) -> Point {
        Point { x: self.x.saturating_add_unsigned(self.width / 2), y: self.y.saturating_add_unsigned(self.height / 2) }
    }

    /// The first column that is past it.
    pub fn right(self) -> i32 {
        i32::from(self.x) + i32::from(self.width)
    }

    /// The first row that is past it.
    pub fn bottom(self) -> i32 {
        i32::from(self.y) + i32::from(self.height)
    }

    pub fn overlaps(self, other: Region) -> bool {
        let shares_columns = self.right() > i32::from(other.x) && other.right() > i32::from(self.x);
        let shares_rows = self.bottom() > i32::from(other.y) && other.bottom() > i32::from(self.y);
        shares_columns && shares_rows
    }
}
