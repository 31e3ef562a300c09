//! The arguments of `desktop`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolrack_api::{Result, bail};

use crate::geometry::{Point, Region};

const MAX_TEXT_BYTES: usize = 100_000;
const MAX_KEYS: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    #[default]
    Screenshot,
    Snapshot,
    AxTree,
    Ocr,
    WindowList,
    Click,
    DoubleClick,
    Drag,
    Hover,
    Scroll,
    TypeText,
    KeyCombo,
    Paste,
    LaunchApp,
    FocusWindow,
}

/// The names are the companion's.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub(crate) struct Args {
    pub action: Action,
    /// From snapshot; or give x and y
    #[serde(rename = "ref")]
    pub target: Option<String>,
    pub x: Option<i16>,
    pub y: Option<i16>,
    /// left, middle or right
    pub button: Option<String>,
    /// drag: where to
    pub end_ref: Option<String>,
    pub end_x: Option<i16>,
    pub end_y: Option<i16>,
    pub duration_ms: Option<u16>,
    /// scroll, in pixels; positive is right or down
    pub delta_x: Option<i16>,
    pub delta_y: Option<i16>,
    pub text: Option<String>,
    /// key_combo, such as ["ctrl", "s"]
    pub keys: Option<Vec<String>>,
    /// To launch, or to limit a snapshot to: a name, or on macOS a bundle id
    pub app: Option<String>,
    pub window_id: Option<u32>,
    /// screenshot, ocr
    pub region: Option<Region>,
    /// ocr: a PNG to read in place of the screen
    pub image_base64: Option<String>,
    pub max_depth: Option<u16>,
    pub include_non_interactive: Option<bool>,
}

impl Args {
    /// `x` and `y`, if both are given.
    pub fn point(&self) -> Option<Point> {
        Some(Point { x: self.x?, y: self.y? })
    }

    /// `end_x` and `end_y`, if both are given.
    pub fn end_point(&self) -> Option<Point> {
        Some(Point { x: self.end_x?, y: self.end_y? })
    }

    /// Fails if an argument that the action needs is missing.
    pub fn check(&self) -> Result<()> {
        let has_start = self.target.is_some() || self.point().is_some();
        let has_end = self.end_ref.is_some() || self.end_point().is_some();
        let has_delta = self.delta_x.is_some() || self.delta_y.is_some();
        let has_text = self.text.as_ref().is_some_and(|text| text.len() <= MAX_TEXT_BYTES);
        let has_keys = self.keys.as_ref().is_some_and(|keys| (1..=MAX_KEYS).contains(&keys.len()));

        let missing = match self.action {
            Action::Click | Action::DoubleClick | Action::Hover | Action::Drag if !has_start => "ref, or x and y",
            Action::Drag if !has_end => "end_ref, or end_x and end_y",
            Action::Scroll if !has_delta => "delta_y or delta_x",
            Action::TypeText | Action::Paste if !has_text => "text, of up to 100 KB",
            Action::KeyCombo if !has_keys => "keys",
            Action::LaunchApp if self.app.is_none() => "app",
            Action::FocusWindow if self.window_id.is_none() => "window_id, from window_list",
            _ => return Ok(()),
        };
        bail!(InvalidArguments, "this action needs {missing}")
    }
}

/// The single keys in the argument `keys`, where `ctrl+s` is two.
pub(crate) fn split_keys(keys: &[String]) -> Vec<&str> {
    let mut single_keys = Vec::new();
    for key in keys {
        if key == "+" {
            single_keys.push("+");
        } else {
            single_keys.extend(key.split('+').map(str::trim));
        }
    }
    single_keys
}
