//! `file_ops`: moving, copying, deleting and making folders, and the other file tools as actions.

mod operation;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolrack_api::{Context, Declaration, Effect, Expectation, Output, Plan, Result, SelfTest, Tier, Tool, bail};

use super::common::{outcome, reading_tool, required, with_file_aliases};
use super::edit::TextEdit;
use super::transfer::{Transfer, TransferKind};
use super::write::{Endings, Mode};
use crate::editing::Operation;
use operation::FileOperation;

/// The arguments that move and copy take.
const TRANSFER_ARGUMENTS: &[&str] = &["source", "path", "destination", "overwrite", "recursive", "dry_run"];
/// The arguments that delete and mkdir take.
const ONE_PATH_ARGUMENTS: &[&str] = &["path", "recursive", "dry_run"];

pub(super) struct FileOps;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Move,
    Copy,
    Delete,
    Mkdir,
    List,
    Read,
    Write,
    Edit,
    Search,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Args {
    #[serde(skip_serializing)]
    action: Action,
    path: Option<String>,
    /// move, copy
    source: Option<String>,
    /// move, copy: the new path, or a folder ending in /
    destination: Option<String>,
    /// move, copy
    overwrite: Option<bool>,
    /// delete, list, search
    recursive: Option<bool>,
    /// search: a glob for names
    pattern: Option<String>,
    /// search: pattern is a regex
    regex: Option<bool>,
    /// search
    no_ignore: Option<bool>,
    /// write
    content: Option<String>,
    /// write
    mode: Option<Mode>,
    /// write
    line_endings: Option<Endings>,
    /// read, write, edit
    encoding: Option<String>,
    /// write, edit
    expected_sha256: Option<String>,
    /// edit
    old_text: Option<String>,
    /// edit
    new_text: Option<String>,
    /// edit
    replace_all: Option<bool>,
    /// edit
    edits: Option<Vec<TextEdit>>,
    /// edit
    operations: Option<Vec<Operation>>,
    /// edit, move, copy, delete, mkdir
    dry_run: Option<bool>,
    /// read
    start_line: Option<i64>,
    /// read
    end_line: Option<i64>,
    /// read
    start_column: Option<usize>,
    /// read
    pages: Option<String>,
    /// list, search
    offset: Option<usize>,
    /// read, list, search
    limit: Option<usize>,
}

impl Args {
    /// The arguments that were given, less `action`.
    fn given(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut given)) = serde_json::to_value(self) else { return Map::new() };
        given.retain(|_, value| !value.is_null());
        given
    }

    /// Fails if an argument is used that is not among `allowed`.
    fn require_only(&self, allowed: &[&str]) -> Result<()> {
        for (name, value) in self.given() {
            // Some models fill every field, the unused ones with these.
            let is_filler = value == "" || value == false;
            if !is_filler && !allowed.contains(&name.as_str()) {
                bail!(InvalidArguments, "{name} does not go with this action, which takes {}", allowed.join(", "));
            }
        }
        Ok(())
    }
}

pub(super) struct PreparedFileOp {
    operation: FileOperation,
    dry_run: bool,
}

/// The result of move, copy, delete and mkdir. The other actions give that of the tool that they stand for.
#[derive(Serialize, JsonSchema)]
pub(super) struct FileOpResult {
    /// The destination, or what was deleted or made
    path: String,
    /// The same path, in a list
    files: Vec<String>,
    /// For undo; null if nothing was written
    change_id: Option<String>,
    #[serde(skip)]
    summary: String,
}

impl Output for FileOpResult {
    fn text(&self) -> String {
        self.summary.clone()
    }
}

/// Only for the schema: some actions give the result of another tool.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "no value of it is made")]
enum OwnOrForwarded {
    /// For move, copy, delete and mkdir
    Own(FileOpResult),
    /// For the other actions: the data of the tool that they stand for
    Forwarded(serde_json::Map<String, serde_json::Value>),
}

impl Tool for FileOps {
    type Args = Args;
    type Prepared = PreparedFileOp;
    type Output = FileOpResult;

    fn declaration(&self) -> Declaration {
        let description = "Move, copy or delete a file or folder, or make a folder; undo takes it back. \
                           The actions list, read, write, edit and search are list_files, read, write, edit and glob.";
        with_file_aliases(reading_tool("file_ops", description))
            .at_most(&[Effect::Write], Tier::T2)
            .returns::<OwnOrForwarded>()
            .unlisted()
            .keywords("rename remove directory mv cp rm mkdir")
            .self_test(|| {
                let args = json!({ "action": "move", "source": "a.txt", "destination": "d/b.txt" });
                SelfTest::new(args, Expectation::File("d/b.txt", "one")).given("a.txt", "one")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedFileOp>> {
        let dry_run = args.dry_run.unwrap_or(false);
        let plan = match args.action {
            Action::List => Ok(Plan::action("list_files", args.given().into())),
            Action::Read => Ok(Plan::action("read", args.given().into())),
            Action::Write => Ok(Plan::action("write", args.given().into())),
            Action::Edit => Ok(Plan::action("edit", args.given().into())),
            Action::Search => Ok(Plan::action("glob", glob_arguments(&args).into())),
            Action::Move => plan_transfer(TransferKind::Move, args, cx).await,
            Action::Copy => plan_transfer(TransferKind::Copy, args, cx).await,
            Action::Delete => plan_delete(args, cx).await,
            Action::Mkdir => plan_mkdir(args, cx),
        };
        Ok(plan?.dry_run(dry_run))
    }

    fn preview(&self, prepared: &PreparedFileOp, cx: &Context) -> Result<Option<String>> {
        prepared.operation.preview(cx.files()).map(Some)
    }

    async fn run(&self, prepared: PreparedFileOp, cx: &Context) -> Result<FileOpResult> {
        let PreparedFileOp { operation, dry_run } = prepared;
        cx.with_files(move |files| {
            let description = operation.describe() + &operation.side_effect(files)?;
            let ((), change_id) = files.change_unless(dry_run, |changes| operation.stage(changes))?;

            let done = if change_id.is_some() { "done, " } else { "" };
            let summary = format!("{description}: {done}{}", outcome(change_id.as_deref(), dry_run));
            let path = operation.target().to_string();
            Ok(FileOpResult { files: vec![path.clone()], path, change_id, summary })
        })
        .await
    }
}

/// The arguments of the action search, as `glob` takes them.
fn glob_arguments(args: &Args) -> Map<String, Value> {
    let mut given = args.given();
    given.remove("recursive");
    if args.recursive == Some(false) {
        given.insert("max_depth".into(), 1.into());
    }
    if args.regex.is_none() && args.pattern.as_deref().is_some_and(is_clearly_regex) {
        given.insert("regex".into(), true.into());
    }
    given
}

/// Whether it has what no one would write in a glob.
fn is_clearly_regex(pattern: &str) -> bool {
    const REGEX_SIGNS: [&str; 5] = [r"\.", r"\w", r"\d", ".+", "|"];
    let is_anchored = pattern.starts_with('^') || pattern.ends_with('$');
    is_anchored || REGEX_SIGNS.iter().any(|sign| pattern.contains(sign))
}

async fn plan_transfer(kind: TransferKind, args: Args, cx: &Context) -> Result<Plan<PreparedFileOp>> {
    args.require_only(TRANSFER_ARGUMENTS)?;
    let source = required(args.source.or(args.path), "source")?;
    let destination = required(args.destination, "destination")?;

    let mut transfer = Transfer::new(cx, kind, &source, &destination)?;
    transfer.overwrite = args.overwrite.unwrap_or(false);

    let operation = FileOperation::Transfer(transfer.clone());
    let prepared = PreparedFileOp { operation, dry_run: args.dry_run.unwrap_or(false) };
    transfer.plan(prepared, cx).await
}

async fn plan_delete(args: Args, cx: &Context) -> Result<Plan<PreparedFileOp>> {
    args.require_only(ONE_PATH_ARGUMENTS)?;
    let place = cx.scope().resolve_entry(&required(args.path, "path")?)?;
    let recursive = args.recursive.unwrap_or(false);

    let operation = FileOperation::Delete { place: place.clone(), recursive };
    let prepared = PreparedFileOp { operation, dry_run: args.dry_run.unwrap_or(false) };
    cx.with_files(move |files| {
        let contents = if recursive { files.contents(&place, &place)? } else { Vec::new() };
        Ok(Plan::new(prepared).writes([place]).writes(contents))
    })
    .await
}

fn plan_mkdir(args: Args, cx: &Context) -> Result<Plan<PreparedFileOp>> {
    args.require_only(ONE_PATH_ARGUMENTS)?;
    let place = cx.resolve(&required(args.path, "path")?)?;

    let operation = FileOperation::MakeFolder(place.clone());
    let prepared = PreparedFileOp { operation, dry_run: args.dry_run.unwrap_or(false) };
    Ok(Plan::new(prepared).writes([place]))
}
