//! `grep`: lines by content.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::{Files, Found};
use toolrack_api::{Context, Declaration, Expectation, Limit, Output, Plan, Result, SelfTest, Tool};

use crate::editing::counted;
use crate::search::{Filter, LineSearch, Match, Page, Paging, Query, Tree, in_order, render};

const RESULTS: Limit = super::page_size(100);

pub(super) struct Grep;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Shown {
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
    output: Option<Shown>,
    /// Take git-ignored files too
    no_ignore: Option<bool>,
    offset: Option<usize>,
    #[schemars(range(min = 1))]
    limit: Option<usize>,
}

pub(super) struct Job {
    pub tree: Tree,
    pub search: LineSearch,
    pub shown: Shown,
    pub page: Page,
}

#[derive(Default, Serialize)]
pub(super) struct Results {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<Vec<Match>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<usize>,
    #[serde(flatten)]
    pub paging: Paging,
    #[serde(skip)]
    summary: String,
}

impl Output for Results {
    fn text(&self) -> String {
        self.summary.clone()
    }
}

impl Job {
    /// Counts first, on all cores, and then reads again only the files that the page shows.
    pub fn run(mut self, files: &Files) -> Result<Results> {
        let (all, unreadable) = (self.tree.candidates(files, &self.search.need)?, AtomicUsize::new(0));
        let (enough, in_one_file) = match self.shown {
            Shown::Matches => (self.page.needs(), self.page.needs()),
            Shown::Files => (self.page.needs(), 1),
            Shown::Count => (usize::MAX, usize::MAX),
        };
        let hits = in_order(&all.found, enough, files.cancel(), || {
            let (mut count, unreadable) = (self.search.counter(in_one_file, files.cancel()), &unreadable);
            move |file: &Found| {
                count(file).map(|found| found.min(in_one_file)).unwrap_or_else(|_| {
                    unreadable.fetch_add(1, Relaxed);
                    0
                })
            }
        })?;
        let total: usize = hits.iter().map(|(_, count)| count).sum();
        let mut results = Results::default();
        let body = match self.shown {
            Shown::Matches => render(results.matches.insert(self.matches(&hits, files))),
            Shown::Files => {
                let names =
                    self.page.fill(hits.iter(), |(file, _)| files.scope().show(file.path()), |name| name.len() + 1);
                results.files.insert(names).join("\n")
            }
            Shown::Count => {
                results.count = Some(total);
                if total == 0 {
                    String::new()
                } else {
                    format!("{} in {}", counted(total, "matching line"), counted(hits.len(), "file"))
                }
            }
        };
        results.paging = self.page.paging();
        results.summary = match body.is_empty() {
            true => {
                self.page.nothing(total, || format!("No matches in the {} text {}.", all.total, self.tree.describe()))
            }
            false => body + &results.paging.footer(None),
        };
        if let skipped @ 1.. = unreadable.into_inner() {
            results.summary +=
                &format!("\n[{} could not be searched: unreadable, or a line over 128 MiB]", counted(skipped, "file"));
        }
        Ok(results)
    }

    fn matches(&mut self, hits: &[(&Found, usize)], files: &Files) -> Vec<Match> {
        let (mut skip, mut matches) = (self.page.offset, Vec::new());
        for &(file, count) in hits {
            if self.page.is_full() {
                break;
            }
            if count > skip {
                let (shown, most) =
                    (files.scope().show(file.path()), self.page.needs() - self.page.offset - matches.len());
                // A file that has gone since it was counted has no matches now.
                let found = self.search.matches(file, &shown, skip, most, files.cancel()).unwrap_or_default();
                let heading = std::iter::once(shown.len() + 1).chain(std::iter::repeat(0));
                let fitting = found
                    .into_iter()
                    .zip(heading)
                    .take_while(|(found, heading)| self.page.admits(found.bytes() + heading));
                matches.extend(fitting.map(|(found, _)| found));
            }
            skip = skip.saturating_sub(count);
        }
        matches
    }
}

impl Tool for Grep {
    type Args = Args;
    type Prepared = Job;
    type Output = Results;

    fn declaration(&self) -> Declaration {
        super::reading("grep", "Search file contents with a regex, as ripgrep does. Sorted by path, then line.")
            .keywords("find text code occurrences")
            .limit(RESULTS)
            .self_test(|| {
                SelfTest::new(json!({ "pattern": "t.o" }), Expectation::Says("a.txt\n2:two"))
                    .given("a.txt", "one\ntwo\n")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        let search = LineSearch::new(Query {
            pattern: &args.pattern,
            literal: args.literal.unwrap_or(false),
            ignore_case: args.ignore_case.unwrap_or(false),
            multiline: args.multiline.unwrap_or(false),
            context: args.context.unwrap_or(0),
        })?;
        let filter = Filter::globs(&args.include.unwrap_or_default())?;
        let tree = Tree::new(cx, args.path.as_deref(), filter, args.no_ignore.unwrap_or(false))?;
        let (base, page) = (tree.base.clone(), Page::new(args.offset, args.limit.unwrap_or(cx.limit(RESULTS))));
        Ok(Plan::new(Job { tree, search, shown: args.output.unwrap_or_default(), page }).reads([base]))
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Results> {
        cx.with_files(|files| job.run(files)).await
    }
}
