//! `pdf_generate`.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::fs::picture;
use toolrack_api::{
    Context, Declaration, Effect, ErrorCode, Expectation, Plan, Rendered, Result, SelfTest, Tier, Tool, bail, clip,
};

use crate::pdf::{self, Markdown, PageSize, Template};
use crate::saving::Destination;
use crate::source::Source;

const MAX_BYTES: usize = 4 << 20;
const MAX_PICTURES: usize = 100;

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

pub(crate) struct Job {
    args: Args,
    markdown: Markdown,
    /// By what the Markdown calls them.
    sources: BTreeMap<String, Result<Source>>,
    to: Destination,
}

impl Tool for PdfGenerate {
    type Args = Args;
    type Prepared = Job;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        Declaration::new("pdf_generate", "Typeset Markdown as a PDF, and save it.")
            .effect(Effect::Internal, Tier::T1)
            .timeout(Duration::from_secs(120))
            .keywords("document report letter print export")
            .unlisted()
            .at_most(&[Effect::Internal, Effect::External, Effect::Write], Tier::T2)
            .self_test(|| SelfTest::new(json!({ "content": "# Hello" }), Expectation::Says(".pdf (1 page")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        if args.content.len() > MAX_BYTES || args.title.as_ref().is_some_and(|title| title.len() > 500) {
            bail!(TooLarge, "content has at most 4 MiB, and title 500 bytes");
        }
        let markdown = Markdown::parse(&args.content, args.template == Some(Template::Letter));
        if markdown.blocks.is_empty() {
            bail!(InvalidArguments, "content is empty");
        }
        if markdown.pictures().count() > MAX_PICTURES {
            bail!(TooLarge, "a PDF has at most {MAX_PICTURES} pictures");
        }
        let source = |link: &str| match link.contains("://") {
            true => Source::named(link, cx),
            false => Source::named(&percent_decode_str(link).decode_utf8_lossy(), cx),
        };
        let sources: BTreeMap<_, _> = markdown.pictures().map(|link| (link.to_owned(), source(link))).collect();
        let touched: Vec<Source> = sources.values().flatten().cloned().collect();
        let to = Destination::new(args.output_path.as_deref(), cx)?;
        let plan = to.added_to(Plan::new(Job { args, markdown, sources, to: to.clone() }), cx);
        Ok(touched.iter().fold(plan, |plan, source| source.added_to(plan)))
    }

    async fn run(&self, Job { args, markdown, sources, to }: Job, cx: &Context) -> Result<Rendered> {
        let (mut pictures, mut warnings) = (BTreeMap::new(), Vec::new());
        for (link, source) in sources {
            let load = async {
                let bytes = source?.load(cx).await?;
                cx.with_files(move |_| picture::fit(&bytes)).await
            };
            match load.await {
                Ok(picture) => _ = pictures.insert(link, picture),
                Err(error) if error.code == ErrorCode::Denied => return Err(error),
                Err(error) => warnings.push(format!("the picture {} is left out: {}", clip(&link, 80), error.message)),
            }
        }
        let (template, size) = (args.template.unwrap_or_default(), args.page_size.unwrap_or_default());
        let title = args.title.filter(|title| !title.trim().is_empty());
        let made = cx.with_files(move |_| pdf::make(markdown, title, template, size, &pictures)).await?;
        if !made.missing.is_empty() {
            let missing = &made.missing;
            warnings.push(format!("no font here has {missing:.40}, so they are boxes; install one, such as Noto"));
        }
        let about = format!("{} page{}", made.pages, if made.pages == 1 { "" } else { "s" });
        let mut saved =
            to.save(made.bytes, "pdf", &about, json!({ "pages": made.pages, "warnings": warnings }), cx).await?;
        saved.text.extend(warnings.iter().map(|warning| format!("\nWarning: {warning}")));
        Ok(saved)
    }
}
