//! `canvas_show`, and what it has shown.

use std::collections::VecDeque;
use std::sync::Mutex;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolrack_api::fs::OutputFile;
use toolrack_api::util::{lock, random_name};
use toolrack_api::{
    Context, Declaration, Effect, Error, Expectation, Image, Place, Plan, Rendered, Result, SelfTest, Subject, Tier,
    Tool, bail, clip, error,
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

/// The latest things that a rack has shown.
#[derive(Default)]
pub(crate) struct Canvas {
    console: Mutex<Option<String>>,
    /// What the API lists of each, and its page; the latest first.
    shown: Mutex<VecDeque<(Value, String)>>,
}

impl Canvas {
    pub fn is_shown_at(&self, console: String) {
        *lock(&self.console) = Some(console);
    }

    pub fn list(&self) -> Vec<Value> {
        lock(&self.shown).iter().map(|(about, _)| about.clone()).collect()
    }

    pub fn page(&self, id: &str) -> Option<String> {
        lock(&self.shown).iter().find(|(about, _)| about["id"] == id).map(|(_, page)| page.clone())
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

/// The file's bytes and extension, and the page.
fn prepare(kind: Kind, content: String, picture: Option<Vec<u8>>) -> Result<(Vec<u8>, String, String)> {
    let (body, extension) = match (kind, picture) {
        (_, Some(bytes)) => {
            let image = Image::of(&bytes).ok_or_else(|| {
                error!(Unsupported, "image takes a PNG, JPEG, GIF or WebP of up to 3 MiB; for SVG use the type svg")
            })?;
            let page = render::page(&format!("<img alt=\"\" src=\"data:{};base64,{}\">", image.mime_type, image.data));
            return Ok((bytes, image.mime_type.replace("image/", ""), page));
        }
        (Kind::Html, _) => return Ok((content.clone().into(), "html".into(), content)),
        (Kind::Svg, _) => (content.clone(), "svg"),
        (Kind::Table, _) => render::table(&content),
        (Kind::Markdown, _) => (render::markdown(&content), "md"),
        (Kind::Code | Kind::Image, _) => (format!("<pre>{}</pre>", render::escaped(&content)), "txt"),
    };
    Ok((content.into(), extension.into(), render::page(&body)))
}

fn inline_picture(content: &str) -> Option<Vec<u8>> {
    let encoded = content.strip_prefix("data:").and_then(|rest| rest.split_once(',')).map(|(_, data)| data);
    let bytes = BASE64_STANDARD.decode(encoded.unwrap_or(content).replace(char::is_whitespace, "")).ok();
    bytes.filter(|bytes| encoded.is_some() || Image::of(bytes).is_some())
}

impl Tool for CanvasShow {
    type Args = Args;
    type Prepared = (Args, Option<Place>);
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        Declaration::new(
            "canvas_show",
            "Show the user a document, page, picture or table in the console, and save it as a file.",
        )
        .effect(Effect::Internal, Tier::T0)
        .subject(Subject::Path)
        .keywords("display render chart present")
        .unlisted()
        .self_test(|| SelfTest::new(json!({ "content": "a,b\n1,2", "type": "table" }), Expectation::Says(".csv")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let content = args.content.trim();
        match content.len() {
            0 => bail!(InvalidArguments, "content is empty"),
            1..=MAX_BYTES => {}
            _ => bail!(TooLarge, "content is over {} MiB", MAX_BYTES >> 20),
        }
        let is_path = args.kind == Some(Kind::Image) && inline_picture(content).is_none();
        if is_path && (content.starts_with("http://") || content.starts_with("https://")) {
            bail!(
                InvalidArguments,
                "the canvas loads nothing from the web; save the picture with web_fetch, and give its path"
            );
        }
        let place = is_path.then(|| cx.resolve(content)).transpose()?;
        Ok(Plan::new((args, place.clone())).reads(place))
    }

    async fn run(&self, (Args { content, kind, title }, place): Self::Prepared, cx: &Context) -> Result<Rendered> {
        let (kind, content, id) = (kind.unwrap_or_default(), cx.rack().redacted(&content), random_name('v'));
        let saving = cx.with_files(move |files| {
            let inline = || (kind == Kind::Image).then(|| inline_picture(content.trim())).flatten();
            let picture = place.map(|place| files.read(&place, MAX_BYTES)).transpose()?.or_else(inline);
            let (bytes, extension, page) = prepare(kind, content, picture)?;
            let saved = OutputFile::save(files.scope().roots(), &extension, &bytes);
            Ok((saved.map_err(|cause| Error::io("the canvas's file", &cause))?.path().to_owned(), page))
        });
        let ((path, page), canvas) = (saving.await?, cx.rack().state::<Canvas>());
        let title = title.map(|title| cx.rack().redacted(&clip(&title, 200)));
        let mut shown = lock(&canvas.shown);
        shown.truncate(MAX_KEPT - 1);
        shown.push_front((json!({ "id": id, "type": kind, "title": title, "path": path.display().to_string() }), page));
        cx.rack().announce(|| json!({ "event": "canvas", "id": id }));
        let (url, text) = match &*lock(&canvas.console) {
            Some(console) => (format!("{console}#canvas/{id}"), format!("Shown at {console}#canvas/{id}, and saved")),
            None => (
                url::Url::from_file_path(&path).map(String::from).unwrap_or_default(),
                "No console is running, so it is only saved".into(),
            ),
        };
        Ok(Rendered {
            data: json!({ "path": path.display().to_string(), "url": url }),
            text: format!("{text} as {}", path.display()),
        })
    }
}
