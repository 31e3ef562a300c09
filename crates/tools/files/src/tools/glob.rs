//! `glob`: files by name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Limit, Output, Plan, Result, SelfTest, Tool, bail};

use crate::search::{Filter, Page, Paging, Tree};

const RESULTS: Limit = super::page_size(200);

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
}

#[derive(Serialize)]
pub(super) struct Names {
    files: Vec<String>,
    total: usize,
    #[serde(flatten)]
    paging: Paging,
    #[serde(skip)]
    if_empty: String,
}

impl Output for Names {
    fn text(&self) -> String {
        if self.files.is_empty() {
            self.if_empty.clone()
        } else {
            self.files.join("\n") + &self.paging.footer(Some(self.total))
        }
    }
}

impl Tool for Glob {
    type Args = Args;
    type Prepared = (Tree, Page);
    type Output = Names;

    fn declaration(&self) -> Declaration {
        super::reading("glob", "Find files by name, such as *.rs or src/**/*.{ts,tsx}. Sorted by path.")
            .keywords("search locate filename wildcard")
            .limit(RESULTS)
            .self_test(|| {
                SelfTest::new(json!({ "pattern": "*.rs" }), Expectation::Says("src/a.rs")).given("src/a.rs", "")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        if args.pattern.trim().is_empty() {
            bail!(InvalidArguments, "pattern is empty; * matches every file");
        }
        let (path, no_ignore) = (args.path.as_deref(), args.no_ignore.unwrap_or(false));
        let mut tree = match args.regex {
            Some(true) => Tree::new(cx, path, Filter::regex(&args.pattern)?, no_ignore)?,
            _ => Tree::of_glob(cx, path, &args.pattern, no_ignore)?,
        };
        tree.walk.max_depth = args.max_depth;
        let base = tree.base.clone();
        Ok(Plan::new((tree, Page::new(args.offset, args.limit.unwrap_or(cx.limit(RESULTS))))).reads([base]))
    }

    async fn run(&self, (tree, mut page): Self::Prepared, cx: &Context) -> Result<Names> {
        cx.with_files(move |files| {
            let found = tree.files(files)?;
            if tree.base.kind() == Some(toolrack_api::fs::Kind::File) {
                bail!(InvalidArguments, "{} is a file; path is the folder to look in", tree.base);
            }
            let names = page.fill(found.iter(), |file| files.scope().show(file.path()), |name| name.len() + 1);
            let if_empty = page.nothing(found.len(), || format!("There are no {}.", tree.describe()));
            Ok(Names { files: names, total: found.len(), paging: page.paging(), if_empty })
        })
        .await
    }
}
