//! `glob`: files by name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::{Files, Kind};
use toolrack_api::{Context, Declaration, Expectation, Limit, Output, Plan, Result, SelfTest, Tool, bail};

use super::common::{page_size, reading_tool, with_folder_aliases};
use super::spellings;
use crate::search::{Filter, Page, Paging, Tree, in_turn};

const RESULTS: Limit = page_size(200);

pub(super) struct Glob;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Without a / it matches at any depth
    pattern: String,
    /// The folder; default the workspace
    path: Option<String>,
    /// Take git-ignored files too
    no_ignore: Option<bool>,
    /// pattern is a regex
    regex: Option<bool>,
    #[schemars(range(min = 1))]
    max_depth: Option<usize>,
    offset: Option<usize>,
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    ignore_case: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct GlobResult {
    /// The paths on this page, sorted
    files: Vec<String>,
    /// How many files match, on all pages
    total: usize,
    #[serde(flatten)]
    paging: Paging,
    #[serde(skip)]
    text_when_empty: String,
}

impl Output for GlobResult {
    fn text(&self) -> String {
        if self.files.is_empty() {
            return self.text_when_empty.clone();
        }
        self.files.join("\n") + &self.paging.footer(Some(self.total))
    }
}

impl Tool for Glob {
    type Args = Args;
    type Prepared = PreparedGlob;
    type Output = GlobResult;

    fn declaration(&self) -> Declaration {
        let description = "Find files by name, such as *.rs or src/**/*.{ts,tsx}. Sorted by path.";
        with_folder_aliases(reading_tool("glob", description))
            .unlisted_arguments(&["ignore_case"])
            .translate_arguments(spellings::of_glob)
            .returns::<GlobResult>()
            .keywords("search locate filename wildcard")
            .limit(RESULTS)
            .self_test(|| {
                SelfTest::new(json!({ "pattern": "*.rs" }), Expectation::Says("src/a.rs")).given("src/a.rs", "")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedGlob>> {
        if args.pattern.trim().is_empty() {
            bail!(InvalidArguments, "pattern is empty; * matches every file");
        }

        let path = args.path.as_deref();
        let mut tree = if args.regex.unwrap_or(false) {
            Tree::new(cx, path, Filter::regex(&args.pattern)?)?
        } else {
            Tree::of_globs(cx, path, std::slice::from_ref(&args.pattern), args.ignore_case.unwrap_or(false))?
        };
        tree.walk.no_ignore = args.no_ignore.unwrap_or(false);
        tree.walk.max_depth = args.max_depth;
        // A link is listed only if the pattern has its very name.
        let name = args.pattern.rsplit('/').next().unwrap_or_default();
        tree.walk.all_kinds = args.regex != Some(true) && !name.contains(['*', '?']);

        let base = tree.base.clone();
        let page = Page::new(args.offset, args.limit.unwrap_or(cx.limit(RESULTS)));
        Ok(Plan::new(PreparedGlob { tree, page }).reads([base]))
    }

    async fn run(&self, prepared: PreparedGlob, cx: &Context) -> Result<GlobResult> {
        in_turn(cx, |files| prepared.run(files)).await
    }
}

pub(super) struct PreparedGlob {
    tree: Tree,
    page: Page,
}

impl PreparedGlob {
    fn run(self, files: &Files) -> Result<GlobResult> {
        let Self { tree, mut page } = self;
        let mut found = tree.files(files)?;
        found.retain(|entry| matches!(entry.kind, Kind::File | Kind::Symlink));
        if tree.base.kind() == Some(Kind::File) {
            bail!(InvalidArguments, "{} is a file; path is the folder to look in", tree.base);
        }

        let total = found.len();
        let paths = page.fill(&found, |file| files.scope().show(file.path()), String::len);
        let text_when_empty = page.text_when_empty(total, || format!("There are no {}.", tree.describe()));
        Ok(GlobResult { files: paths, total, paging: page.paging(), text_when_empty })
    }
}
