//! What is sent to the companion app.

use serde::Serialize;
use serde_json::json;
use toolrack_api::Output;

use crate::args::{Action, Args, split_keys};
use crate::geometry::Region;

#[derive(Serialize)]
pub(super) struct Request<'a> {
    jsonrpc: &'static str,
    id: &'static str,
    /// Such as `desktop.double_click`.
    method: String,
    params: Params<'a>,
}

impl<'a> Request<'a> {
    pub fn new(args: &'a Args) -> Self {
        let action_name = json!(args.action).text();
        // Each request has a connection of its own, so one id does for all.
        Self { jsonrpc: "2.0", id: "1", method: format!("desktop.{action_name}"), params: Params::new(args) }
    }
}

/// The parameters of all methods, by the companion's names.
#[derive(Default, Serialize)]
struct Params<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<Region>,
    #[serde(skip_serializing_if = "Option::is_none")]
    image_base64: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    app_bundle_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bundle_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_depth: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    include_non_interactive: Option<bool>,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    target: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    x: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    y: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    button: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delta_x: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delta_y: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_ref: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_x: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_y: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_ref: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_x: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_y: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    keys: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    window_id: Option<u32>,
}

impl<'a> Params<'a> {
    /// Takes only the arguments that the action's method knows.
    fn new(args: &'a Args) -> Self {
        let mut params = Self::default();
        match args.action {
            Action::Screenshot => params.region = args.region,
            Action::Ocr => params.image_base64 = args.image_base64.as_deref(),
            Action::AxTree => params.app_bundle_id = args.app.as_deref(),
            Action::Snapshot => {
                params.app_bundle_id = args.app.as_deref();
                params.max_depth = args.max_depth;
                params.include_non_interactive = args.include_non_interactive;
            }
            Action::Click | Action::DoubleClick => {
                params.set_position(args);
                params.button = args.button.as_deref();
            }
            Action::Hover => params.set_position(args),
            Action::Scroll => {
                params.set_position(args);
                params.delta_x = args.delta_x;
                params.delta_y = args.delta_y;
            }
            Action::Drag => {
                params.start_ref = args.target.as_deref();
                params.start_x = args.x;
                params.start_y = args.y;
                params.end_ref = args.end_ref.as_deref();
                params.end_x = args.end_x;
                params.end_y = args.end_y;
                params.duration_ms = args.duration_ms;
            }
            Action::TypeText => {
                params.target = args.target.as_deref();
                params.text = args.text.as_deref();
            }
            Action::KeyCombo => params.keys = args.keys.as_deref().map(split_keys),
            Action::Paste => params.text = args.text.as_deref(),
            Action::LaunchApp => params.bundle_id = args.app.as_deref(),
            Action::FocusWindow => params.window_id = args.window_id,
            Action::WindowList => {}
        }
        params
    }

    fn set_position(&mut self, args: &'a Args) {
        self.target = args.target.as_deref();
        self.x = args.x;
        self.y = args.y;
    }
}
