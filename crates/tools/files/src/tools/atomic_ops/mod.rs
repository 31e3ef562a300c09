//! `atomic_ops`: a search, replacement or move across a tree, all or nothing.

mod matching;
mod move_file;
mod replace;
mod search;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::{Context, Declaration, Effect, Expectation, Output, Plan, Result, SelfTest, Tier, Tool, bail};

use super::common::{reading_tool, required};
use super::transfer::{Transfer, TransferKind};
use crate::search::{Filter, Match, PatternType, Rewrite, Tree};
use matching::{MatchingFiles, TreeSearch};
use move_file::PreparedMove;
use replace::PreparedReplace;

/// The most text that a result has.
const SHOWN_BYTES: usize = 12_000;

pub(super) struct AtomicOps;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Search,
    Replace,
    Move,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    action: Action,
    /// The folder or file to work in; default the workspace
    path: Option<String>,
    pattern: Option<String>,
    /// After a regex, $1 is its first group and $$ a dollar sign
    replacement: Option<String>,
    /// Default regex. ast is code in which $A is any node and $$$A any list, for Rust (not inside macros), Python, JS, TS and Go
    pattern_type: Option<PatternType>,
    /// Globs such as *.rs; !glob excludes
    include: Option<Vec<String>>,
    /// move
    source: Option<String>,
    /// move
    destination: Option<String>,
    dry_run: Option<bool>,
}

pub(super) enum PreparedAction {
    Search(TreeSearch),
    Replace(PreparedReplace),
    Move(PreparedMove),
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct AtomicResult {
    /// The files that match or were changed; for move, the destination
    files: Vec<String>,
    /// How many matches were found or replaced; 1 for move
    count: usize,
    /// For undo; null if nothing was written
    change_id: Option<String>,
    /// For move: lines that may still refer to the old path
    #[serde(skip_serializing_if = "Option::is_none")]
    references: Option<Vec<Match>>,
    /// The text, of which as many whole items are shown as fit.
    #[serde(skip)]
    lines: Vec<String>,
}

impl Output for AtomicResult {
    fn text(&self) -> String {
        let mut shown = Vec::new();
        let mut bytes = 0;
        for line in &self.lines {
            bytes += line.len() + 1;
            if bytes > SHOWN_BYTES {
                return shown.join("\n") + "\n[the list is cut; grep pages through all matches]";
            }
            shown.push(line.as_str());
        }
        shown.join("\n")
    }
}

impl Tool for AtomicOps {
    type Args = Args;
    type Prepared = PreparedAction;
    type Output = AtomicResult;

    fn declaration(&self) -> Declaration {
        let description = "Search or replace across many files, all or nothing, in any encoding. \
                           Or move a file and see what still refers to it.";
        reading_tool("atomic_ops", description)
            .at_most(&[Effect::Write], Tier::T2)
            .returns::<AtomicResult>()
            .unlisted()
            .keywords("refactor rename symbol everywhere project sed structural syntax ast-grep")
            .self_test(|| {
                let args =
                    json!({ "action": "replace", "path": ".", "pattern": r"get_(\w)", "replacement": "load_$1" });
                SelfTest::new(args, Expectation::File("d/b.py", "load_y()\r\n"))
                    .given("a.py", "get_x()\n")
                    .given("d/b.py", "get_y()\r\n")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedAction>> {
        let filter = Filter::globs(args.include.as_deref().unwrap_or_default())?;
        let dry_run = args.dry_run.unwrap_or(false);
        let plan = match args.action {
            Action::Search => plan_search(args, filter, cx),
            Action::Replace => plan_replace(args, filter, cx).await,
            Action::Move => plan_move(args, filter, cx).await,
        };
        Ok(plan?.dry_run(dry_run))
    }

    fn preview(&self, prepared: &PreparedAction, cx: &Context) -> Result<Option<String>> {
        match prepared {
            PreparedAction::Replace(replace) => replace.preview(cx).map(Some),
            PreparedAction::Search(_) | PreparedAction::Move(_) => Ok(None),
        }
    }

    async fn run(&self, prepared: PreparedAction, cx: &Context) -> Result<AtomicResult> {
        let owned_cx = cx.clone();
        cx.with_files(move |files| match prepared {
            PreparedAction::Search(tree_search) => search::run(&tree_search, files),
            PreparedAction::Replace(replace) => replace.run(&owned_cx),
            PreparedAction::Move(prepared_move) => prepared_move.run(files),
        })
        .await
    }
}

fn plan_search(args: Args, filter: Filter, cx: &Context) -> Result<Plan<PreparedAction>> {
    let tree = Tree::new(cx, args.path.as_deref(), filter)?;
    let pattern = required(args.pattern, "pattern")?;
    let rewrite = Rewrite::new(&pattern, "", args.pattern_type.unwrap_or_default())?;

    let base = tree.base.clone();
    Ok(Plan::new(PreparedAction::Search(TreeSearch { tree, rewrite })).reads([base]))
}

async fn plan_replace(args: Args, filter: Filter, cx: &Context) -> Result<Plan<PreparedAction>> {
    let tree = Tree::new(cx, args.path.as_deref(), filter)?;
    let pattern = required(args.pattern, "pattern")?;
    let Some(replacement) = args.replacement else {
        bail!(InvalidArguments, "replace needs replacement; \"\" deletes the matches");
    };
    let rewrite = Rewrite::new(&pattern, &replacement, args.pattern_type.unwrap_or_default())?;

    let base = tree.base.clone();
    let search = TreeSearch { tree, rewrite };
    let dry_run = args.dry_run.unwrap_or(false);
    cx.with_files(move |files| {
        // A tree outside the roots cannot be searched before the verdict, so all of it counts as written.
        let matching = if files.can_read(&base) { Some(search.matching_files(files)?) } else { None };
        let written = matching.as_ref().map_or_else(|| vec![base.clone()], MatchingFiles::places);

        let prepared = PreparedAction::Replace(PreparedReplace { search, matching, dry_run });
        Ok(Plan::new(prepared).reads([base]).writes(written))
    })
    .await
}

async fn plan_move(args: Args, filter: Filter, cx: &Context) -> Result<Plan<PreparedAction>> {
    let source = required(args.source.or(args.path.clone()), "source")?;
    let destination = required(args.destination, "destination")?;
    let transfer = Transfer::new(cx, TransferKind::Move, &source, &destination)?;

    // References cannot be looked for in what has just moved away.
    let mut tree = Tree::new(cx, args.path.as_deref(), filter)?;
    if tree.base.path().starts_with(transfer.source.path()) {
        tree.base = cx.resolve(".")?;
    }

    let base = tree.base.clone();
    let prepared = PreparedMove { transfer: transfer.clone(), tree, dry_run: args.dry_run.unwrap_or(false) };
    let plan = transfer.plan(PreparedAction::Move(prepared), cx).await?;
    Ok(plan.reads([base]))
}
