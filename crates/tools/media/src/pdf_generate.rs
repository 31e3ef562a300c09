//! `pdf_generate`.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::picture::{self, Fitted};
use toolrack_api::{
    Context, Declaration, Effect, ErrorCode, Expectation, Output, Plan, Result, SelfTest, Tier, Tool, bail, clip,
};

use crate::destination::Destination;
use crate::pdf::{self, Design, Markdown, PageSize, Pictures, Template};
use crate::source::Source;

const MAX_CONTENT_BYTES: usize = 4 << 20;
const MAX_TITLE_BYTES: usize = 500;
const MAX_PICTURES: usize = 100;
/// How much of a picture's link a warning quotes.
const MAX_QUOTED_LINK_BYTES: usize = 80;

pub(crate) struct PdfGenerate;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Markdown, with tables and pictures
    content: String,
    /// report has a cover with contents; letter keeps line breaks
    template: Option<Template>,
    title: Option<String>,
    /// Default a4
    page_size: Option<PageSize>,
    /// Default: in the file cache
    output_path: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct GeneratedPdf {
    /// How many pages it has
    pages: usize,
    /// The pictures and characters that it lacks
    warnings: Vec<String>,
    /// Where it was saved
    path: String,
}

impl Output for GeneratedPdf {
    fn text(&self) -> String {
        let unit = if self.pages == 1 { "page" } else { "pages" };
        let mut text = format!("Saved {} ({} {unit})", self.path, self.pages);
        for warning in &self.warnings {
            text.push_str("\nWarning: ");
            text.push_str(warning);
        }
        text
    }
}

pub(crate) struct PreparedPdf {
    markdown: Markdown,
    title: Option<String>,
    design: Design,
    /// The pictures, by their links in the Markdown. A faulty link becomes a warning when the call runs.
    sources: BTreeMap<String, Result<Source>>,
    destination: Destination,
}

impl Tool for PdfGenerate {
    type Args = Args;
    type Prepared = PreparedPdf;
    type Output = GeneratedPdf;

    fn declaration(&self) -> Declaration {
        Declaration::new("pdf_generate", "Typeset Markdown as a PDF, and save it.")
            .effect(Effect::Internal, Tier::T1)
            .timeout(Duration::from_secs(120))
            .keywords("document report letter print export")
            .unlisted()
            .returns::<GeneratedPdf>()
            .at_most(&[Effect::Internal, Effect::External, Effect::Write], Tier::T2)
            .self_test(|| SelfTest::new(json!({ "content": "# Hello" }), Expectation::Says(".pdf (1 page")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedPdf>> {
        let is_title_too_long = args.title.as_ref().is_some_and(|title| title.len() > MAX_TITLE_BYTES);
        if args.content.len() > MAX_CONTENT_BYTES || is_title_too_long {
            bail!(TooLarge, "content has at most 4 MiB, and title 500 bytes");
        }

        let template = args.template.unwrap_or_default();
        let keeps_line_breaks = template == Template::Letter;
        let markdown = Markdown::parse(&args.content, keeps_line_breaks)?;
        if markdown.blocks.is_empty() {
            bail!(InvalidArguments, "content is empty");
        }
        if markdown.picture_links().count() > MAX_PICTURES {
            bail!(TooLarge, "a PDF has at most {MAX_PICTURES} pictures");
        }

        let mut sources = BTreeMap::new();
        for link in markdown.picture_links() {
            sources.insert(link.to_owned(), source_of(link, cx));
        }
        let valid_sources: Vec<Source> = sources.values().filter_map(|source| source.clone().ok()).collect();
        let destination = Destination::new(args.output_path.as_deref(), cx)?;

        let prepared = PreparedPdf {
            markdown,
            title: args.title.filter(|title| !title.trim().is_empty()),
            design: Design::new(template, args.page_size.unwrap_or_default()),
            sources,
            destination: destination.clone(),
        };
        let mut plan = destination.add_to(Plan::new(prepared), cx);
        for source in valid_sources {
            plan = source.add_to(plan);
        }
        Ok(plan)
    }

    async fn run(&self, prepared: PreparedPdf, cx: &Context) -> Result<GeneratedPdf> {
        let PreparedPdf { markdown, title, design, sources, destination } = prepared;

        let mut pictures = Pictures::new();
        let mut warnings = Vec::new();
        for (link, source) in sources {
            match load_picture(source, cx).await {
                Ok(picture) => {
                    pictures.insert(link, picture);
                }
                Err(error) if error.code == ErrorCode::Denied => return Err(error),
                Err(error) => {
                    let link = clip(&link, MAX_QUOTED_LINK_BYTES);
                    warnings.push(format!("the picture {link} is left out: {}", error.message));
                }
            }
        }

        let pdf = cx.with_files(move |_| pdf::render(&markdown, title, design, &pictures)).await?;
        let missing = pdf.missing_characters;
        if !missing.is_empty() {
            warnings.push(format!("no font here has {missing:.40}, so they are boxes; install one, such as Noto"));
        }

        let path = destination.save(pdf.bytes, "pdf", cx).await?;
        Ok(GeneratedPdf { pages: pdf.pages, warnings, path })
    }
}

/// In Markdown a path is percent-encoded too.
fn source_of(link: &str, cx: &Context) -> Result<Source> {
    if link.contains("://") {
        return Source::parse(link, cx);
    }
    let path = percent_decode_str(link).decode_utf8_lossy();
    Source::parse(&path, cx)
}

async fn load_picture(source: Result<Source>, cx: &Context) -> Result<Fitted> {
    let bytes = source?.load(cx).await?;
    cx.with_files(move |_| picture::fit(&bytes)).await
}
