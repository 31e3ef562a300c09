//! `list_files`: what is in a folder.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::{Files, Found, Kind, Walk};
use toolrack_api::{Context, Declaration, Expectation, Limit, Output, Place, Plan, Result, SelfTest, Tool};

use super::common::{page_size, reading_tool, with_folder_aliases};
use super::spellings;
use crate::search::{Filter, Page, Paging, Tree};

const RESULTS: Limit = page_size(200);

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
    #[schemars(range(min = 1))]
    depth: Option<usize>,
    ignore: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Listing {
    /// The entries on this page, sorted by path
    entries: Vec<Entry>,
    /// How many entries there are, on all pages
    total: usize,
    #[serde(flatten)]
    paging: Paging,
    #[serde(skip)]
    text_when_empty: String,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    /// Its path
    path: String,
    /// What it is; other is a pipe, socket or device
    #[serde(rename = "type")]
    kind: EntryKind,
    /// In bytes; only files have one
    size: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum EntryKind {
    File,
    Directory,
    Symlink,
    Other,
}

impl Entry {
    fn of(found: &Found, files: &Files) -> Self {
        let kind = match found.kind {
            Kind::File => EntryKind::File,
            Kind::Directory => EntryKind::Directory,
            Kind::Symlink => EntryKind::Symlink,
            Kind::Other => EntryKind::Other,
        };
        Self { path: files.scope().show(found.path()), kind, size: found.size() }
    }

    fn line(&self) -> String {
        match self.kind {
            EntryKind::File => format!("{} {}", self.path, self.size.unwrap_or(0)),
            EntryKind::Directory => format!("{}/", self.path),
            EntryKind::Symlink => format!("{} (link)", self.path),
            EntryKind::Other => format!("{} (special)", self.path),
        }
    }
}

impl Output for Listing {
    fn text(&self) -> String {
        if self.entries.is_empty() {
            return self.text_when_empty.clone();
        }
        let lines: Vec<String> = self.entries.iter().map(Entry::line).collect();
        lines.join("\n") + &self.paging.footer(Some(self.total))
    }
}

impl Tool for ListFiles {
    type Args = Args;
    type Prepared = PreparedListing;
    type Output = Listing;

    fn declaration(&self) -> Declaration {
        with_folder_aliases(reading_tool("list_files", "List a folder: files with their sizes in bytes, and folders."))
            .unlisted_arguments(&["depth", "ignore"])
            .ignored_arguments(&["respect_git_ignore"])
            .translate_arguments(spellings::of_list_files)
            .returns::<Listing>()
            .keywords("ls directory tree")
            .limit(RESULTS)
            .self_test(|| {
                SelfTest::new(json!({ "path": "src" }), Expectation::Says("src/a.rs 3")).given("src/a.rs", "abc")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedListing>> {
        let excluded: Vec<String> = args.ignore.iter().flatten().map(|glob| format!("!{glob}")).collect();
        let mut tree = Tree::new(cx, args.path.as_deref(), Filter::globs(&excluded)?)?;
        let is_recursive = args.recursive.unwrap_or(false);
        tree.walk = walk_to(if is_recursive { args.depth } else { args.depth.or(Some(1)) });

        let base = tree.base.clone();
        let page = Page::new(args.offset, args.limit.unwrap_or(cx.limit(RESULTS)));
        Ok(Plan::new(PreparedListing { tree, page }).reads([base]))
    }

    async fn run(&self, prepared: PreparedListing, cx: &Context) -> Result<Listing> {
        cx.with_files(|files| prepared.run(files)).await
    }
}

pub(super) struct PreparedListing {
    tree: Tree,
    page: Page,
}

fn walk_to(max_depth: Option<usize>) -> Walk {
    // One level shows ignored entries too: a model needs to see that `target/` is there.
    Walk { all_kinds: true, max_depth, no_ignore: max_depth == Some(1) }
}

impl PreparedListing {
    /// The folder's own entries.
    pub fn of_folder(cx: &Context, folder: Place, offset: usize, limit: usize) -> Self {
        let mut tree = Tree::at(cx, folder, Filter::default());
        tree.walk = walk_to(Some(1));
        Self { tree, page: Page::new(Some(offset), limit) }
    }

    pub fn run(self, files: &Files) -> Result<Listing> {
        let Self { tree, mut page } = self;
        let found = tree.files(files)?;
        let total = found.len();
        let entries = page.fill(&found, |found| Entry::of(found, files), |entry| entry.line().len());

        let left_out = if tree.walk.no_ignore { "denied" } else { "git-ignored and denied" };
        let text_when_empty =
            page.text_when_empty(total, || format!("{} is empty; {left_out} files are not shown.", tree.base));
        Ok(Listing { entries, total, paging: page.paging(), text_when_empty })
    }
}
