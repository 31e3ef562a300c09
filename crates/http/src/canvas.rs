//! `canvas_show`, and what it has shown.

use std::collections::VecDeque;
use std::sync::Mutex;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::OutputFile;
use toolrack_api::util::{lock, random_name};
use toolrack_api::{
    Context, Declaration, Effect, Error, Expectation, Image, Output, Place, Plan, Result, SelfTest, Subject, Tier,
    Tool, bail, clip,
};

use crate::render;

const MAX_BYTES: usize = 5 << 20;
const MAX_KEPT: usize = 20;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Markdown,
    Html,
    Svg,
    Image,
    Code,
    Table,
}

/// Something that was shown, as the API lists it.
#[derive(Clone, Serialize)]
pub(crate) struct Listed {
    id: String,
    #[serde(rename = "type")]
    kind: Kind,
    title: Option<String>,
    path: String,
}

struct Shown {
    listed: Listed,
    page: String,
}

/// The latest things that were shown, in any session.
#[derive(Default)]
pub(crate) struct Canvas {
    /// The console's address, if it runs.
    console: Mutex<Option<String>>,
    /// The latest first.
    shown: Mutex<VecDeque<Shown>>,
}

impl Canvas {
    pub fn set_console(&self, address: Option<String>) {
        *lock(&self.console) = address;
    }

    pub fn list(&self) -> Vec<Listed> {
        lock(&self.shown).iter().map(|shown| shown.listed.clone()).collect()
    }

    pub fn page(&self, id: &str) -> Option<String> {
        lock(&self.shown).iter().find(|shown| shown.listed.id == id).map(|shown| shown.page.clone())
    }

    /// Gives its address in the console, if that runs.
    fn add(&self, new: Shown) -> Option<String> {
        let url = lock(&self.console).as_ref().map(|console| format!("{console}#canvas/{}", new.listed.id));
        let mut shown = lock(&self.shown);
        shown.push_front(new);
        shown.truncate(MAX_KEPT);
        url
    }
}

pub(crate) struct CanvasShow;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// For image a path, a data: URL or base64; for table CSV, JSON or Markdown. HTML can load nothing from elsewhere
    content: String,
    /// Default markdown
    #[serde(rename = "type")]
    kind: Option<Kind>,
    title: Option<String>,
}

pub(crate) struct PreparedShow {
    args: Args,
    /// If the content names one.
    picture_file: Option<Place>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Saved {
    /// The saved file
    path: String,
    /// In the console, or else of the file
    url: String,
    #[serde(skip)]
    is_in_console: bool,
}

impl Output for Saved {
    fn text(&self) -> String {
        if self.is_in_console {
            format!("Shown at {}, and saved as {}", self.url, self.path)
        } else {
            format!("No console is running, so it is only saved as {}", self.path)
        }
    }
}

/// What to save, and the page that shows it.
struct Rendition {
    bytes: Vec<u8>,
    extension: String,
    page: String,
}

impl Rendition {
    fn of_picture(bytes: Vec<u8>) -> Result<Self> {
        let Some(image) = Image::of(&bytes) else {
            bail!(Unsupported, "image takes a PNG, JPEG, GIF or WebP of up to 3 MiB; for SVG use the type svg");
        };
        let page =
            render::page_on_white(&format!("<img alt=\"\" src=\"data:{};base64,{}\">", image.mime_type, image.data));
        Ok(Self { bytes, extension: image.mime_type.replace("image/", ""), page })
    }

    fn of_content(kind: Kind, content: String) -> Result<Self> {
        if kind == Kind::Image
            && let Some(bytes) = inline_picture(content.trim())
        {
            return Self::of_picture(bytes);
        }
        let (body, extension) = match kind {
            Kind::Html => (content.clone(), "html"),
            Kind::Svg => (content.clone(), "svg"),
            Kind::Table => render::table(&content),
            Kind::Markdown => (render::markdown(&content), "md"),
            Kind::Code | Kind::Image => (format!("<pre>{}</pre>", render::escaped(&content)), "txt"),
        };
        let page = match kind {
            Kind::Html => body,
            _ if body.contains("<svg") => render::page_on_white(&body),
            _ => render::page(&body),
        };
        Ok(Self { bytes: content.into(), extension: extension.into(), page })
    }
}

/// The bytes of a `data:` URL, or of bare base64 that is a picture.
fn inline_picture(content: &str) -> Option<Vec<u8>> {
    let decode = |text: &str| BASE64_STANDARD.decode(text.replace(char::is_whitespace, "")).ok();
    match content.strip_prefix("data:").and_then(|rest| rest.split_once(',')) {
        Some((_, encoded)) => decode(encoded),
        None => decode(content).filter(|bytes| Image::of(bytes).is_some()),
    }
}

impl Tool for CanvasShow {
    type Args = Args;
    type Prepared = PreparedShow;
    type Output = Saved;

    fn declaration(&self) -> Declaration {
        Declaration::new(
            "canvas_show",
            "Show the user a document, page, picture or table in the console, and save it as a file.",
        )
        .effect(Effect::Internal, Tier::T0)
        .subject(Subject::Path)
        .keywords("display render chart present")
        .unlisted()
        .returns::<Saved>()
        .self_test(|| SelfTest::new(json!({ "content": "a,b\n1,2", "type": "table" }), Expectation::Says(".csv")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let content = args.content.trim();
        if content.is_empty() {
            bail!(InvalidArguments, "content is empty");
        }
        if content.len() > MAX_BYTES {
            bail!(TooLarge, "content is over {} MiB", MAX_BYTES >> 20);
        }
        let is_path = args.kind == Some(Kind::Image) && inline_picture(content).is_none();
        if is_path && (content.starts_with("http://") || content.starts_with("https://")) {
            bail!(
                InvalidArguments,
                "the canvas loads nothing from the web; save the picture with web_fetch, and give its path"
            );
        }
        let picture_file = if is_path { Some(cx.resolve(content)?) } else { None };
        Ok(Plan::new(PreparedShow { args, picture_file: picture_file.clone() }).reads(picture_file))
    }

    async fn run(&self, PreparedShow { args, picture_file }: PreparedShow, cx: &Context) -> Result<Saved> {
        let kind = args.kind.unwrap_or_default();
        let content = cx.redacted(&args.content);
        let saving = cx.with_files(move |files| {
            let rendition = match picture_file {
                Some(place) => Rendition::of_picture(files.read(&place, MAX_BYTES)?)?,
                None => Rendition::of_content(kind, content)?,
            };
            let file = OutputFile::save(files.scope().roots(), &rendition.extension, &rendition.bytes)
                .map_err(|cause| Error::io("the canvas's file", &cause))?;
            Ok((file.path().display().to_string(), rendition.page))
        });
        let (path, page) = saving.await?;

        let id = random_name('v');
        let title = args.title.map(|title| cx.redacted(&clip(&title, 200)));
        let listed = Listed { id: id.clone(), kind, title, path: path.clone() };
        let in_console = cx.shared_state::<Canvas>().add(Shown { listed, page });
        cx.announce(json!({ "event": "canvas", "id": id }));

        let is_in_console = in_console.is_some();
        let url = in_console.unwrap_or_else(|| url::Url::from_file_path(&path).map(String::from).unwrap_or_default());
        Ok(Saved { path, url, is_in_console })
    }
}
