//! `list_files`: what is in a folder.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::{Found, Kind, Walk};
use toolrack_api::{Context, Declaration, Expectation, Limit, Output, Plan, Result, SelfTest, Tool};

use crate::search::{Filter, Page, Paging, Tree};

const RESULTS: Limit = super::page_size(200);

pub(super) struct ListFiles;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Default: the workspace
    path: Option<String>,
    /// All below, less what git ignores
    recursive: Option<bool>,
    offset: Option<usize>,
    #[schemars(range(min = 1))]
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Entry {
    path: String,
    #[serde(rename = "type")]
    kind: Kind,
    /// Only files have one.
    size: Option<u64>,
}

impl Entry {
    fn line(&self) -> String {
        match self.kind {
            Kind::File => format!("{} {}", self.path, self.size.unwrap_or(0)),
            Kind::Directory => format!("{}/", self.path),
            Kind::Symlink => format!("{} (link)", self.path),
            Kind::Other => format!("{} (special)", self.path),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Listing {
    entries: Vec<Entry>,
    total: usize,
    #[serde(flatten)]
    paging: Paging,
    #[serde(skip)]
    if_empty: String,
}

impl Output for Listing {
    fn text(&self) -> String {
        if self.entries.is_empty() {
            return self.if_empty.clone();
        }
        self.entries.iter().map(Entry::line).collect::<Vec<_>>().join("\n") + &self.paging.footer(Some(self.total))
    }
}

impl Tool for ListFiles {
    type Args = Args;
    type Prepared = (Tree, Page);
    type Output = Listing;

    fn declaration(&self) -> Declaration {
        super::reading("list_files", "List a folder: files with their sizes in bytes, and folders.")
            .keywords("ls directory tree")
            .limit(RESULTS)
            .self_test(|| {
                SelfTest::new(json!({ "path": "src" }), Expectation::Says("src/a.rs 3")).given("src/a.rs", "abc")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let mut tree = Tree::new(cx, args.path.as_deref(), Filter::default(), false)?;
        // One level shows ignored entries too: a model needs to see that `target/` is there.
        let one_level = args.recursive != Some(true);
        tree.walk = Walk { no_ignore: one_level, max_depth: one_level.then_some(1), all_kinds: true };
        let base = tree.base.clone();
        Ok(Plan::new((tree, Page::new(args.offset, args.limit.unwrap_or(cx.limit(RESULTS))))).reads([base]))
    }

    async fn run(&self, (tree, mut page): Self::Prepared, cx: &Context) -> Result<Listing> {
        cx.with_files(move |files| {
            let found = tree.files(files)?;
            let entry =
                |found: &Found| Entry { path: files.scope().show(found.path()), kind: found.kind, size: found.size() };
            let entries = page.fill(found.iter(), entry, |entry| entry.line().len() + 1);
            let left_out = if tree.walk.no_ignore { "denied" } else { "git-ignored and denied" };
            let if_empty =
                page.nothing(found.len(), || format!("{} is empty; {left_out} files are not shown.", tree.base));
            Ok(Listing { entries, total: found.len(), paging: page.paging(), if_empty })
        })
        .await
    }
}
