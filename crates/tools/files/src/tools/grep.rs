//! `grep`: lines by content.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::Files;
use toolrack_api::{Context, Declaration, Expectation, Limit, Output, Plan, Result, SelfTest, Tool};

use super::common::{page_size, reading_tool};
use crate::search::{Filter, Hit, LineSearch, Match, Page, Paging, Query, Tree, count_in_parallel, render};
use crate::wording::counted;

const RESULTS: Limit = page_size(100);

pub(super) struct Grep;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum OutputMode {
    #[default]
    Matches,
    Files,
    Count,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    pattern: String,
    /// A folder or file; default the workspace
    path: Option<String>,
    /// Globs such as *.rs; !glob excludes
    include: Option<Vec<String>>,
    literal: Option<bool>,
    ignore_case: Option<bool>,
    /// Let a match span lines
    multiline: Option<bool>,
    /// Lines around each match
    context: Option<usize>,
    output: Option<OutputMode>,
    /// Take git-ignored files too
    no_ignore: Option<bool>,
    offset: Option<usize>,
    #[schemars(range(min = 1))]
    limit: Option<usize>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct GrepResult {
    /// With output matches: those on this page
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<Vec<Match>>,
    /// With output files: the matching files on this page
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<String>>,
    /// With output count: how many lines match
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<usize>,
    #[serde(flatten)]
    pub paging: Paging,
    #[serde(skip)]
    text: String,
}

impl Output for GrepResult {
    fn text(&self) -> String {
        self.text.clone()
    }
}

impl Tool for Grep {
    type Args = Args;
    type Prepared = PreparedGrep;
    type Output = GrepResult;

    fn declaration(&self) -> Declaration {
        reading_tool("grep", "Search file contents with a regex, as ripgrep does. Sorted by path, then line.")
            .alias("search_text")
            .argument_alias("base_dir", "path")
            .argument_alias("glob", "include")
            .argument_alias("query", "pattern")
            .argument_alias("output_mode", "output")
            .argument_alias("head_limit", "limit")
            .choice_alias("files_with_matches", "files")
            .choice_alias("content", "matches")
            .returns::<GrepResult>()
            .keywords("find text code occurrences")
            .limit(RESULTS)
            .self_test(|| {
                let args = json!({ "pattern": "t.o" });
                SelfTest::new(args, Expectation::Says("a.txt\n2:two")).given("a.txt", "one\ntwo\n")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedGrep>> {
        let search = LineSearch::new(Query {
            pattern: &args.pattern,
            literal: args.literal.unwrap_or(false),
            ignore_case: args.ignore_case.unwrap_or(false),
            multiline: args.multiline.unwrap_or(false),
            context: args.context.unwrap_or(0),
        })?;

        let filter = Filter::globs(&args.include.unwrap_or_default())?;
        let mut tree = Tree::new(cx, args.path.as_deref(), filter)?;
        tree.walk.no_ignore = args.no_ignore.unwrap_or(false);

        let base = tree.base.clone();
        let mode = args.output.unwrap_or_default();
        let page = Page::new(args.offset, args.limit.unwrap_or(cx.limit(RESULTS)));
        Ok(Plan::new(PreparedGrep { tree, search, mode, page }).reads([base]))
    }

    async fn run(&self, prepared: PreparedGrep, cx: &Context) -> Result<GrepResult> {
        cx.with_files(|files| prepared.run(files)).await
    }
}

pub(super) struct PreparedGrep {
    pub tree: Tree,
    pub search: LineSearch,
    pub mode: OutputMode,
    pub page: Page,
}

impl PreparedGrep {
    /// Counts first, on all cores, and then reads again only the files that the page shows.
    pub fn run(mut self, files: &Files) -> Result<GrepResult> {
        let candidates = self.tree.candidates(files, &self.search.index_query)?;

        let enough = if self.mode == OutputMode::Count { usize::MAX } else { self.page.items_needed() };
        let enough_in_a_file = if self.mode == OutputMode::Files { 1 } else { enough };
        let new_counter = || self.search.counter(enough_in_a_file, files.cancel());
        let counts = count_in_parallel(&candidates.found, enough, files.cancel(), new_counter)?;
        let total = counts.hits.iter().map(|hit| hit.count).sum();

        let mut result = match self.mode {
            OutputMode::Matches => self.page_of_matches(&counts.hits, files),
            OutputMode::Files => self.page_of_files(&counts.hits, files),
            OutputMode::Count => count_result(total, counts.hits.len()),
        };
        result.paging = self.page.paging();

        if result.text.is_empty() {
            let no_matches = || format!("No matches in the {} text {}.", candidates.total, self.tree.describe());
            result.text = self.page.text_when_empty(total, no_matches);
        } else {
            result.text += &result.paging.footer(None);
        }
        if counts.failed_files > 0 {
            let failed = counted(counts.failed_files, "file");
            result.text += &format!("\n[{failed} could not be searched: unreadable, or a line over 128 MiB]");
        }
        Ok(result)
    }

    fn page_of_files(&mut self, hits: &[Hit], files: &Files) -> GrepResult {
        let paths = self.page.fill(hits, |hit| files.scope().show(hit.file.path()), String::len);
        GrepResult { text: paths.join("\n"), files: Some(paths), ..GrepResult::default() }
    }

    fn page_of_matches(&mut self, hits: &[Hit], files: &Files) -> GrepResult {
        let mut matches = Vec::new();
        // How many more matches belong to earlier pages.
        let mut skip = self.page.offset;
        for hit in hits {
            if self.page.is_full() {
                break;
            }
            if hit.count > skip {
                self.add_matches_of(hit, skip, files, &mut matches);
            }
            skip = skip.saturating_sub(hit.count);
        }
        GrepResult { text: render(&matches), matches: Some(matches), ..GrepResult::default() }
    }

    /// Adds as many of a file's matches after the first `skip` as the page has room for.
    fn add_matches_of(&mut self, hit: &Hit, skip: usize, files: &Files, matches: &mut Vec<Match>) {
        let path = files.scope().show(hit.file.path());
        let limit = self.page.items_needed() - self.page.offset - matches.len();
        // A file that has gone since it was counted has no matches now.
        let in_file = self.search.matches(hit.file, &path, skip, limit, files.cancel()).unwrap_or_default();

        for (index, found) in in_file.into_iter().enumerate() {
            let heading_bytes = if index == 0 { path.len() + 1 } else { 0 };
            if !self.page.try_add(heading_bytes + found.rendered_bytes()) {
                break;
            }
            matches.push(found);
        }
    }
}

fn count_result(line_count: usize, file_count: usize) -> GrepResult {
    let mut result = GrepResult { count: Some(line_count), ..GrepResult::default() };
    if line_count > 0 {
        result.text = format!("{} in {}", counted(line_count, "matching line"), counted(file_count, "file"));
    }
    result
}
