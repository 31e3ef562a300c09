//! `desktop`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Declaration, Effect, Expectation, Illustrated, Plan, Result, SelfTest, Tier, Tool, bail};

use crate::{apps, companion, local};

const MAX_TEXT_BYTES: usize = 100_000;

pub(crate) struct Desktop;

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

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Region {
    pub x: i16,
    pub y: i16,
    pub width: u16,
    pub height: u16,
}

/// The names are the companion's.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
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

pub(crate) async fn perform(args: Args, cx: &Context) -> Result<Illustrated> {
    match crate::companion_socket(cx) {
        Some(socket) => companion::perform(&socket, args, cx).await,
        None => local::perform(args, cx).await,
    }
}

impl Tool for Desktop {
    type Args = Args;
    type Prepared = Args;
    type Output = Illustrated;

    fn declaration(&self) -> Declaration {
        crate::declare("desktop", "See and use the user's desktop. snapshot gives each control a ref; click, type_text and the others take that, or x and y.")
            .at_most(&[Effect::External, Effect::Process], Tier::T4)
            .keywords("screen window mouse keyboard gui computer application")
            .self_test(|| SelfTest::new(json!({ "action": "window_list" }), Expectation::Says("windows")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Args>> {
        use Action::*;
        let has_place = |name: &Option<String>, x: Option<i16>, y: Option<i16>| name.is_some() || x.and(y).is_some();
        let lacking = match args.action {
            Click | DoubleClick | Hover | Drag if !has_place(&args.target, args.x, args.y) => Some("ref, or x and y"),
            Drag if !has_place(&args.end_ref, args.end_x, args.end_y) => Some("end_ref, or end_x and end_y"),
            Scroll if args.delta_x.or(args.delta_y).is_none() => Some("delta_y or delta_x"),
            TypeText | Paste if args.text.as_ref().is_none_or(|text| text.len() > MAX_TEXT_BYTES) => {
                Some("text, of up to 100 KB")
            }
            KeyCombo if args.keys.as_ref().is_none_or(|keys| !(1..=8).contains(&keys.len())) => Some("keys"),
            LaunchApp if args.app.is_none() => Some("app"),
            FocusWindow if args.window_id.is_none() => Some("window_id, from window_list"),
            _ => None,
        };
        if let Some(lacking) = lacking {
            bail!(InvalidArguments, "this action needs {lacking}");
        }
        let (action, app) = (args.action, args.app.clone().unwrap_or_default());
        Ok(match action {
            Screenshot | Snapshot | AxTree | Ocr | WindowList => Plan::new(args),
            LaunchApp if crate::companion_socket(cx).is_some() => Plan::new(args).needs(Effect::External, Tier::T3),
            LaunchApp if apps::command_of(&app, cx).is_none() && std::env::var_os("DISPLAY").is_some() => {
                Plan::new(args)
                    .needs(Effect::Process, Tier::T3)
                    .destructive("that is no installed application, and it would run with no sandbox")
            }
            LaunchApp => Plan::new(args).needs(Effect::Process, Tier::T3),
            _ => Plan::new(args).needs(Effect::External, Tier::T3),
        })
    }

    async fn run(&self, args: Args, cx: &Context) -> Result<Illustrated> {
        perform(args, cx).await
    }
}
