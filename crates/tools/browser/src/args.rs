//! The tool's arguments, and the checked call that they become.

use schemars::JsonSchema;
use serde::Deserialize;
use toolrack_api::net::{Destination, parse_url};
use toolrack_api::{Context, Place, Result, bail, error};

use crate::element::Target;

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
    Snapshot,
    Screenshot,
    Click,
    Hover,
    Type,
    Fill,
    Press,
    Select,
    Upload,
    Scroll,
    Wait,
    Dialog,
    Evaluate,
    Console,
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
    /// To type, fill in, select, wait for, search a snapshot for, or answer a prompt with; for press a key such as Enter or Control+a
    pub text: Option<String>,
    /// select: several options
    pub values: Option<Vec<String>>,
    /// upload
    pub paths: Option<Vec<String>>,
    pub js: Option<String>,
    /// scroll: up, down, left, right, top or bottom
    pub direction: Option<String>,
    /// dialog: false dismisses it
    pub accept: Option<bool>,
    pub full_page: Option<bool>,
    /// snapshot: the line to go on from
    pub offset: Option<usize>,
    /// start; default true
    pub headless: Option<bool>,
    /// Seconds to wait for an element (default 5), a page or a script (20)
    pub timeout: Option<f64>,
}

/// A call whose arguments have been checked.
pub(crate) struct PreparedAction {
    pub args: Args,
    /// From `ref_id` or `selector`.
    pub target: Option<Target>,
    /// From `url`.
    pub address: Option<Address>,
    /// From `paths`.
    pub uploads: Vec<Place>,
}

impl PreparedAction {
    pub fn new(mut args: Args, cx: &Context) -> Result<Self> {
        // A blank string counts as left out.
        for argument in [&mut args.tab_id, &mut args.url, &mut args.ref_id, &mut args.selector] {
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

        let target = match (&args.ref_id, &args.selector) {
            (Some(ref_id), _) => Some(Target::Ref(ref_id.clone())),
            (None, Some(selector)) => Some(Target::Selector(selector.clone())),
            (None, None) => None,
        };
        Ok(Self { args, target, address, uploads })
    }

    /// The host that the call asks for by its `url`.
    pub fn destination(&self) -> Option<&Destination> {
        self.address.as_ref()?.destination.as_ref()
    }

    pub fn required_target(&self) -> Result<&Target> {
        let missing = || error!(InvalidArguments, "this action needs ref_id, from snapshot, or selector");
        self.target.as_ref().ok_or_else(missing)
    }

    pub fn required_text(&self) -> Result<&str> {
        self.args.text.as_deref().ok_or_else(|| error!(InvalidArguments, "this action needs text"))
    }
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
