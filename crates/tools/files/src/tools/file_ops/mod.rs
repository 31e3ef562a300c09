//! `file_ops`: moving, copying, deleting and making folders, and the other file tools as actions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolrack_api::fs::journal::Changes;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Output, Place, Plan, Result, SelfTest, Tier, Tool, bail, error,
};

use super::edit::TextEdit;
use super::transfer::Transfer;
use super::write::{Endings, Mode};
use crate::editing::{Operation, counted};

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

pub(super) enum Work {
    Transfer(Transfer),
    Delete { place: Place, recursive: bool },
    Mkdir(Place),
}

#[derive(Serialize)]
pub(super) struct Done {
    path: String,
    files: Vec<String>,
    change_id: Option<String>,
    #[serde(skip)]
    summary: String,
}

impl Output for Done {
    fn text(&self) -> String {
        self.summary.clone()
    }
}

impl Work {
    fn describe(&self, changes: &mut Changes) -> Result<()> {
        match self {
            Self::Transfer(transfer) => transfer.describe(changes),
            Self::Mkdir(place) => changes.make_dir(place.path()),
            Self::Delete { place, recursive: false } if changes.holds_anything(place.path())? => {
                bail!(InvalidArguments, "{place} is a folder that is not empty; set recursive to delete all in it")
            }
            Self::Delete { place, .. } => changes.remove(place.path()),
        }
    }

    /// What is done, and the path that results.
    fn summary(&self) -> (String, &Place) {
        match self {
            Self::Transfer(Transfer { source, destination, keeps_source, .. }) => {
                (format!("{} {source} to {destination}", if *keeps_source { "Copy" } else { "Move" }), destination)
            }
            Self::Delete { place, .. } => (format!("Delete {place}"), place),
            Self::Mkdir(place) => (format!("Make the folder {place}"), place),
        }
    }
}

/// The arguments that were given, less `action`.
fn given(args: &Args) -> Map<String, Value> {
    let all =
        serde_json::to_value(args).ok().and_then(|all| if let Value::Object(all) = all { Some(all) } else { None });
    all.into_iter().flatten().filter(|(_, value)| !value.is_null()).collect()
}

/// Whether it has what no one would write in a glob.
fn is_plainly_regex(pattern: &str) -> bool {
    pattern.starts_with('^')
        || pattern.ends_with('$')
        || [r"\.", r"\w", r"\d", ".+", "|"].iter().any(|sign| pattern.contains(sign))
}

impl Tool for FileOps {
    type Args = Args;
    type Prepared = (Work, bool);
    type Output = Done;

    fn declaration(&self) -> Declaration {
        let description = "Move, copy or delete a file or folder, or make a folder; undo takes it back. \
                           The actions list, read, write, edit and search are list_files, read, write, edit and glob.";
        super::reading("file_ops", description)
            .at_most(&[Effect::Write], Tier::T2)
            .unlisted()
            .keywords("rename remove directory mv cp rm mkdir")
            .self_test(|| {
                SelfTest::new(
                    json!({ "action": "move", "source": "a.txt", "destination": "d/b.txt" }),
                    Expectation::File("d/b.txt", "one"),
                )
                .given("a.txt", "one")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        let mut given = given(&args);
        let own: &[&str] = match args.action {
            Action::List => return Ok(Plan::action("list_files", given.into())),
            Action::Read => return Ok(Plan::action("read", given.into())),
            Action::Write => return Ok(Plan::action("write", given.into())),
            Action::Edit => return Ok(Plan::action("edit", given.into())),
            Action::Search => {
                if given.remove("recursive") == Some(false.into()) {
                    given.insert("max_depth".into(), 1.into());
                }
                if given.get("pattern").and_then(|it| it.as_str()).is_some_and(is_plainly_regex) {
                    given.entry("regex").or_insert(true.into());
                }
                return Ok(Plan::action("glob", given.into()));
            }
            Action::Move | Action::Copy => &["source", "path", "destination", "overwrite", "recursive", "dry_run"],
            Action::Delete | Action::Mkdir => &["path", "recursive", "dry_run"],
        };
        if let Some((stray, _)) =
            given.iter().find(|(name, value)| !own.contains(&name.as_str()) && **value != "" && **value != false)
        {
            bail!(InvalidArguments, "{stray} does not go with this action, which takes {}", own.join(", "));
        }
        let needed =
            |value: Option<String>, name| value.ok_or_else(|| error!(InvalidArguments, "this action needs {name}"));
        let dry_run = args.dry_run.unwrap_or(false);
        if args.action == Action::Mkdir {
            let place = cx.resolve(&needed(args.path, "path")?)?;
            return Ok(Plan::new((Work::Mkdir(place.clone()), dry_run)).writes([place]));
        }
        if args.action == Action::Delete {
            let (place, recursive) =
                (cx.scope().resolve_entry(&needed(args.path, "path")?)?, args.recursive.unwrap_or(false));
            return cx
                .with_files(move |files| {
                    let contents = if recursive { files.contents(&place, &place)? } else { Vec::new() };
                    Ok(Plan::new((Work::Delete { place: place.clone(), recursive }, dry_run))
                        .writes([place])
                        .writes(contents))
                })
                .await;
        }
        let (source, destination) =
            (needed(args.source.or(args.path), "source")?, needed(args.destination, "destination")?);
        let transfer =
            Transfer::new(cx, &source, &destination, args.action == Action::Copy, args.overwrite.unwrap_or(false))?;
        transfer.plan((Work::Transfer(transfer.clone()), dry_run), cx).await
    }

    fn preview(&self, (work, _): &Self::Prepared, cx: &Context) -> Result<Option<String>> {
        cx.files().rehearse(|changes| work.describe(changes))?;
        let (summary, place) = work.summary();
        let loss = match (work, cx.files().contents(place, place)?.len()) {
            (Work::Delete { .. }, count @ 1..) => format!(", with {} in it", counted(count, "item")),
            (Work::Transfer(_), _) if place.kind().is_some() => ", replacing what is there".into(),
            _ => String::new(),
        };
        Ok(Some(summary + &loss))
    }

    async fn run(&self, (work, dry_run): Self::Prepared, cx: &Context) -> Result<Done> {
        let (summary, place) = work.summary();
        let path = place.to_string();
        let ((), change_id) =
            cx.with_files(move |files| files.change_unless(dry_run, |changes| work.describe(changes))).await?;
        let summary = format!(
            "{summary}: {}{}",
            if change_id.is_some() { "done, " } else { "" },
            super::outcome(change_id.as_ref(), dry_run)
        );
        Ok(Done { files: vec![path.clone()], path, change_id, summary })
    }
}
