//! The tool's arguments, and the checked call that they become.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use toolrack_api::net::{Destination, parse_url};
use toolrack_api::{Context, Output, Place, Result, bail, error};

use crate::auth::Credential;
use crate::element::Target;
use crate::mouse::{Aim, Point};
use crate::profile;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Start,
    Stop,
    OpenTab,
    CloseTab,
    ListTabs,
    Navigate,
    Back,
    Forward,
    Reload,
    Resize,
    Snapshot,
    Screenshot,
    Click,
    Hover,
    Drag,
    Type,
    Fill,
    Press,
    Select,
    SelectText,
    Upload,
    Scroll,
    Wait,
    Dialog,
    Evaluate,
    Console,
    Network,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Button {
    #[default]
    Left,
    Right,
    Middle,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Field {
    #[serde(alias = "ref")]
    ref_id: Option<String>,
    selector: Option<String>,
    label: Option<String>,
    /// For a checkbox true or false
    #[serde(alias = "value")]
    #[schemars(with = "String")]
    pub text: Value,
}

impl Field {
    pub fn target(&self) -> Result<Target> {
        let target = Target::of(&self.ref_id, &self.selector, &self.label);
        target.ok_or_else(|| error!(InvalidArguments, "each of fields needs ref_id, label or selector"))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    pub action: Action,
    /// Default: the current tab
    pub tab_id: Option<String>,
    pub url: Option<String>,
    /// From snapshot, such as e12
    pub ref_id: Option<String>,
    /// CSS, in place of ref_id
    pub selector: Option<String>,
    /// An element's visible text or label, in place of ref_id
    pub label: Option<String>,
    /// Pixels in the window, or from the element's top left corner
    pub x: Option<f64>,
    pub y: Option<f64>,
    /// To type, fill in, select, wait for, answer a prompt with, or look for in a snapshot or in network's URLs; for press a key such as Enter or Control+a
    pub text: Option<String>,
    /// fill: several at once
    pub fields: Option<Vec<Field>>,
    /// drag: where to
    pub to_ref_id: Option<String>,
    pub to_selector: Option<String>,
    pub to_label: Option<String>,
    pub to_x: Option<f64>,
    pub to_y: Option<f64>,
    /// drag: [x, y] points in the window to pass, as for drawing
    pub via: Option<Vec<[f64; 2]>>,
    pub button: Option<Button>,
    /// click: 2 for a double click; press: how often
    pub count: Option<u32>,
    /// click: keys to hold, such as Shift
    pub modifiers: Option<Vec<String>>,
    /// resize
    pub width: Option<u32>,
    pub height: Option<u32>,
    /// select: several options
    pub values: Option<Vec<String>>,
    /// upload
    pub paths: Option<Vec<String>>,
    /// evaluate: an expression, statements or a function, which gets the element
    pub js: Option<String>,
    /// scroll: up, down, left, right, top or bottom
    pub direction: Option<String>,
    /// dialog: false dismisses it
    pub accept: Option<bool>,
    pub full_page: Option<bool>,
    /// screenshot: draw the refs on it
    pub marks: Option<bool>,
    /// snapshot: the line to go on from
    pub offset: Option<usize>,
    /// start; default true
    pub headless: Option<bool>,
    /// start: a name under which sign-ins are kept
    pub profile: Option<String>,
    /// With url: credentials named in the settings
    pub auth_profile: Option<String>,
    /// Seconds to wait for an element (default 5), a page or a script (20)
    pub timeout: Option<f64>,
}

/// A call whose arguments have been checked.
pub(crate) struct PreparedAction {
    pub args: Args,
    /// From `ref_id`, `selector` or `label`.
    pub target: Option<Target>,
    /// From `x` and `y`.
    pub point: Option<Point>,
    pub to_target: Option<Target>,
    pub to_point: Option<Point>,
    /// From `auth_profile`.
    pub credential: Option<Credential>,
    /// From `url`.
    pub address: Option<Address>,
    /// From `paths`.
    pub uploads: Vec<Place>,
}

impl PreparedAction {
    pub fn new(mut args: Args, cx: &Context) -> Result<Self> {
        // A blank string counts as left out.
        for argument in [&mut args.tab_id, &mut args.url, &mut args.selector, &mut args.profile, &mut args.auth_profile]
        {
            argument.take_if(|text| text.trim().is_empty());
        }

        let address = args.url.as_deref().map(Address::parse).transpose()?;
        let mut uploads = Vec::new();
        for path in args.paths.as_deref().unwrap_or_default() {
            uploads.push(cx.resolve(path)?);
        }

        match args.action {
            Action::Navigate if address.is_none() => bail!(InvalidArguments, "navigate needs url"),
            Action::Upload if uploads.is_empty() => bail!(InvalidArguments, "upload needs paths"),
            Action::OpenTab | Action::Navigate => {}
            _ if address.is_some() => bail!(InvalidArguments, "url goes with open_tab and navigate"),
            _ => {}
        }

        let credential = match (&args.auth_profile, &address) {
            (Some(name), Some(address)) => Some(Credential::new(name, &address.url, cx)?),
            (Some(_), None) => bail!(InvalidArguments, "auth_profile goes with the url of open_tab or navigate"),
            (None, _) => None,
        };
        if let Some(name) = &args.profile {
            profile::check_name(name)?;
        }

        let uses_mouse = matches!(args.action, Action::Click | Action::Hover | Action::Drag);
        let mut target = Target::of(&args.ref_id, &args.selector, &args.label);
        if uses_mouse && target.is_none() {
            // These actions have no other use for a text.
            target = Target::of(&None, &None, &args.text);
        }
        let point = point_of(args.x, args.y, "x and y")?;
        if point.is_some() && !uses_mouse && args.action != Action::Scroll {
            bail!(InvalidArguments, "x and y go with click, hover, drag and scroll");
        }
        let to_target = Target::of(&args.to_ref_id, &args.to_selector, &args.to_label);
        let to_point = point_of(args.to_x, args.to_y, "to_x and to_y")?;
        Ok(Self { args, target, point, to_target, to_point, credential, address, uploads })
    }

    /// What it puts into fields.
    pub fn entered_texts(&self) -> Vec<String> {
        if !matches!(self.args.action, Action::Fill | Action::Type | Action::Select) {
            return Vec::new();
        }
        let mut texts: Vec<String> = self.args.fields.iter().flatten().map(|field| field.text.text()).collect();
        texts.extend(self.args.text.clone());
        texts
    }

    /// Where the mouse is to go.
    pub fn aim(&self) -> Result<Aim<'_>> {
        let aim = Aim::of(self.target.as_ref(), self.point);
        aim.ok_or_else(|| {
            error!(InvalidArguments, "this action needs ref_id, from snapshot; or label, selector, or x and y")
        })
    }

    /// The host that the call asks for by its `url`.
    pub fn destination(&self) -> Option<&Destination> {
        self.address.as_ref()?.destination.as_ref()
    }

    pub fn required_target(&self) -> Result<&Target> {
        let missing = || error!(InvalidArguments, "this action needs ref_id, from snapshot; or label or selector");
        self.target.as_ref().ok_or_else(missing)
    }

    pub fn required_text(&self) -> Result<&str> {
        self.args.text.as_deref().ok_or_else(|| error!(InvalidArguments, "this action needs text"))
    }
}

fn point_of(x: Option<f64>, y: Option<f64>, names: &str) -> Result<Option<Point>> {
    match (x, y) {
        (Some(x), Some(y)) => Ok(Some(Point { x, y })),
        (None, None) => Ok(None),
        _ => bail!(InvalidArguments, "give both {names}"),
    }
}

/// Takes the names that other tools have for double and right clicks.
pub(crate) fn translate_clicks(arguments: &mut Map<String, Value>) -> Result<()> {
    let action = arguments.get("action").and_then(Value::as_str).unwrap_or_default();
    let is_right = action == "right_click";
    let mut is_double = matches!(action, "double_click" | "dblclick");
    for name in ["double", "double_click", "doubleClick"] {
        is_double |= arguments.remove(name) == Some(Value::Bool(true));
    }
    if is_right || is_double {
        arguments.insert("action".into(), "click".into());
    }
    if is_right {
        arguments.insert("button".into(), "right".into());
    }
    if is_double {
        arguments.insert("count".into(), 2.into());
    }
    Ok(())
}

/// A URL that the browser may be sent to.
pub(crate) struct Address {
    pub url: String,
    /// `None` for a page that needs no network.
    pub destination: Option<Destination>,
}

impl Address {
    fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if text == "about:blank" || text.starts_with("data:") {
            return Ok(Self { url: text.to_owned(), destination: None });
        }
        // A local file could show every other one in a frame, whatever the roots and deny lists say.
        if text.starts_with("file:") {
            bail!(Denied, "the browser opens no files; serve the folder with a background command, and open that");
        }

        let url = parse_url(text)?;
        Ok(Self { url: url.to_string(), destination: Some(Destination::from(&url)) })
    }
}
