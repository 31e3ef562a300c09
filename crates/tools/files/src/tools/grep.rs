//! `grep`: lines by content.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::{Files, Found, Kind};
use toolrack_api::{Context, Declaration, Expectation, Limit, Output, Plan, Result, SelfTest, Tool, bail};

use super::common::{page_size, reading_tool, with_folder_aliases};
use super::spellings;
use crate::search::{Hit, LineSearch, Match, Page, Paging, Query, Tree, count_in_parallel, in_turn, is_binary, render};
use crate::wording::counted;

const RESULTS: Limit = page_size(100);
const MAX_PATHS: usize = 100;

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
    // The rest are for the habits of other agents, and are not listed.
    paths: Option<Vec<String>>,
    exclude: Option<Vec<String>>,
    #[serde(rename = "type")]
    file_type: Option<String>,
    before: Option<usize>,
    after: Option<usize>,
    #[schemars(range(min = 1))]
    max_matches_per_file: Option<usize>,
}

impl Args {
    /// The folders and files to search. One `path` may hold several, as on a command line.
    fn paths(&self, cx: &Context) -> Result<Vec<String>> {
        let mut paths = self.paths.clone().unwrap_or_default();
        let path = self.path.clone().unwrap_or_default();
        let exists = |path: &str| cx.resolve(path).is_ok_and(|place| place.kind().is_some());
        let parts: Vec<&str> = path.split([' ', ',']).filter(|part| !part.is_empty()).take(MAX_PATHS + 1).collect();
        if parts.len() > 1 && !exists(&path) && parts.iter().all(|part| exists(part)) {
            paths.extend(parts.into_iter().map(String::from));
        } else if !path.is_empty() || paths.is_empty() {
            paths.push(path);
        }
        if paths.len() > MAX_PATHS {
            bail!(TooLarge, "grep takes up to {MAX_PATHS} paths; name their folder, and narrow it with include");
        }
        Ok(paths)
    }

    fn trees(&self, cx: &Context) -> Result<Vec<Tree>> {
        let mut globs = self.include.clone().unwrap_or_default();
        globs.extend(self.exclude.iter().flatten().map(|glob| format!("!{glob}")));

        let mut trees = Vec::new();
        for path in self.paths(cx)? {
            let mut tree = Tree::of_globs(cx, Some(&path), &globs, false)?;
            if let Some(name) = self.file_type.as_deref().filter(|name| !name.is_empty()) {
                tree.filter.restrict_to_type(name)?;
            }
            tree.walk.no_ignore = self.no_ignore.unwrap_or(false);
            trees.push(tree);
        }
        Ok(trees)
    }
}

#[derive(Serialize, JsonSchema)]
struct FileCount {
    /// The file
    path: String,
    /// How many of its lines match
    count: usize,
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
    /// With output count: the matching files on this page
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Vec<FileCount>>,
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
        let description = "Search file contents with a regex, as ripgrep does. Sorted by path, then line.";
        with_folder_aliases(reading_tool("grep", description))
            .alias("search_text")
            .argument_alias("-i", "ignore_case")
            .argument_alias("-A", "after")
            .argument_alias("-B", "before")
            .argument_alias("-C", "context")
            .argument_alias("fixed_strings", "literal")
            .argument_alias("include_pattern", "include")
            .argument_alias("total_max_matches", "limit")
            .unlisted_arguments(&["paths", "exclude", "type", "before", "after", "max_matches_per_file"])
            // Lines always come whole, and with their numbers.
            .ignored_arguments(&["-n", "-o"])
            .translate_arguments(spellings::of_grep)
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
        let compile = |args: &Args| {
            LineSearch::new(Query {
                pattern: &args.pattern,
                literal: args.literal.unwrap_or(false),
                ignore_case: args.ignore_case.unwrap_or(false),
                multiline: args.multiline.unwrap_or(false),
                before: args.before.or(args.context).unwrap_or(0),
                after: args.after.or(args.context).unwrap_or(0),
            })
        };
        // A pattern can take milliseconds to compile, for which all other calls would wait.
        let (search, args) = in_turn(cx, move |_| Ok((compile(&args)?, args))).await?;

        let trees = args.trees(cx)?;

        let bases: Vec<_> = trees.iter().map(|tree| tree.base.clone()).collect();
        let mode = args.output.unwrap_or_default();
        let page = Page::new(args.offset, args.limit.unwrap_or(cx.limit(RESULTS)));
        let most_in_a_file = args.max_matches_per_file.unwrap_or(usize::MAX);
        Ok(Plan::new(PreparedGrep { trees, search, mode, page, most_in_a_file }).reads(bases))
    }

    async fn run(&self, prepared: PreparedGrep, cx: &Context) -> Result<GrepResult> {
        in_turn(cx, |files| prepared.run(files)).await
    }
}

pub(super) struct PreparedGrep {
    pub trees: Vec<Tree>,
    pub search: LineSearch,
    pub mode: OutputMode,
    pub page: Page,
    pub most_in_a_file: usize,
}

impl PreparedGrep {
    /// Counts first, on all cores, and then reads again only the files that the page shows.
    pub fn run(mut self, files: &Files) -> Result<GrepResult> {
        let mut candidates = Vec::new();
        for tree in &self.trees {
            candidates.push(tree.candidates(files, &self.search.index_query)?);
        }
        let mut found: Vec<Found> = candidates.iter_mut().flat_map(|some| std::mem::take(&mut some.found)).collect();
        if self.trees.len() > 1 {
            found.sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
            found.dedup_by(|a, b| a.path() == b.path());
        }

        let enough = if self.mode == OutputMode::Count { usize::MAX } else { self.page.items_needed() };
        let enough_in_a_file = if self.mode == OutputMode::Files { 1 } else { enough.min(self.most_in_a_file) };
        let new_counter = || self.search.counter(enough_in_a_file, files.cancel());
        let counts = count_in_parallel(&found, enough, files.cancel(), new_counter)?;
        let mut total = counts.hits.iter().map(|hit| hit.count).sum();

        let mut result = match self.mode {
            OutputMode::Matches => self.page_of_matches(&counts.hits, files),
            OutputMode::Files => self.page_of_files(&counts.hits, files),
            OutputMode::Count => self.page_of_counts(&counts.hits, total, files),
        };
        result.paging = self.page.paging();

        if result.text.is_empty() {
            if self.mode == OutputMode::Count {
                total = counts.hits.len();
            }
            let file_count: usize = candidates.iter().map(|some| some.total).sum();
            result.text = self.page.text_when_empty(total, || self.describe_no_matches(file_count));
        } else {
            result.text += &result.paging.footer(None);
        }
        if counts.failed_files > 0 {
            let failed = counted(counts.failed_files, "file");
            result.text += &format!("\n[{failed} could not be searched: unreadable, or a line over 128 MiB]");
        }
        for note in self.notes_on_binary_files(&found, files) {
            result.text += &note;
        }
        Ok(result)
    }

    fn describe_no_matches(&self, file_count: usize) -> String {
        let places: Vec<String> = self.trees.iter().map(Tree::describe).collect();
        format!("No matches in the {file_count} text {}. Binary files are not searched.", places.join(", or the "))
    }

    /// A walk passes over binary files. Of one that the call names, it says whether its bytes match.
    fn notes_on_binary_files(&self, found: &[Found], files: &Files) -> Vec<String> {
        let mut notes = Vec::new();
        for tree in self.trees.iter().filter(|tree| tree.base.kind() == Some(Kind::File)) {
            if let Some(file) = found.iter().find(|file| file.path() == tree.base.path())
                && is_binary(file)
            {
                let outcome = match self.search.is_in_bytes_of(file, files.cancel()) {
                    Ok(true) => "its bytes do match",
                    Ok(false) => "its bytes do not match, but read may convert it to text",
                    Err(_) => "it could not be searched",
                };
                notes.push(format!("\n[{} is binary; {outcome}]", tree.base));
            }
        }
        notes
    }

    fn page_of_counts(&mut self, hits: &[Hit], total: usize, files: &Files) -> GrepResult {
        let count_of = |hit: &Hit| FileCount { path: files.scope().show(hit.file.path()), count: hit.count };
        let line_of = |file: &FileCount| format!("{}:{}", file.path, file.count);
        let counts = self.page.fill(hits, count_of, |file| line_of(file).len());

        let mut lines = Vec::new();
        if !counts.is_empty() {
            lines.push(format!("{} in {}", counted(total, "matching line"), counted(hits.len(), "file")));
            lines.extend(counts.iter().map(line_of));
        }
        GrepResult { text: lines.join("\n"), count: Some(total), counts: Some(counts), ..GrepResult::default() }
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
        let limit = (self.page.items_needed() - self.page.offset - matches.len()).min(self.most_in_a_file - skip);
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
