//! The questions that a server is asked.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolrack_api::fs::Kind;
use toolrack_api::{Context, Result, bail};

use super::connection::Ended;
use super::messages::{FileEdits, Hover, Location, Locations, WorkspaceEdit, uri_of};
use super::server::Server;
use super::{Access, Permit};
use crate::answer::counted;
use crate::problem::Problem;
use crate::search::Finder;
use crate::source::Source;
use crate::target::Target;

/// What is left of the call's time for an answer by name.
const FALLBACK_TIME: Duration = Duration::from_secs(10);
/// How many of the files that mention a name a server is shown.
const MAX_SHOWN_FILES: usize = 200;
/// How many files a server is given to check at once.
const BATCH: usize = 8;

/// A server's answer.
#[derive(Clone)]
pub(crate) struct Asked<T> {
    pub value: T,
    pub server: String,
    /// Why it may not be whole.
    pub notes: Vec<String>,
}

/// Something to ask. It is asked again if the server crashes.
trait Question: Sync {
    type Answer: Send;

    fn ask(
        &self,
        server: &mut Server,
        notes: &mut Vec<String>,
        cx: &Context,
    ) -> impl Future<Output = Result<Self::Answer>> + Send;
}

async fn ask_once<Q: Question>(question: &Q, permit: &Permit, cx: &Context) -> Result<Asked<Q::Answer>> {
    let mut server = permit.connect(cx).await?;
    let mut notes = Vec::new();
    let value = question.ask(&mut server, &mut notes, cx).await?;
    notes.extend(server.doubts());
    Ok(Asked { value, server: server.name().into(), notes })
}

impl Access {
    /// The message of an error can follow "since".
    async fn ask<Q: Question>(&self, question: Q, cx: &Context) -> Result<Asked<Q::Answer>> {
        let permit = self.permit(cx)?;
        let ask = async {
            match ask_once(&question, &permit, cx).await {
                Err(error) if error.detail::<Ended>().is_some() => ask_once(&question, &permit, cx).await,
                answer => answer,
            }
        };

        let timeout = cx.timeout().saturating_sub(FALLBACK_TIME).max(cx.timeout() / 2);
        let Ok(answer) = tokio::time::timeout(timeout, ask).await else {
            let name = &permit.project.programs[0].name;
            if permit.stalled_for() >= timeout * 9 / 10 {
                permit.restart();
                bail!(Timeout, "{name} has not answered in {}s; the next call starts it anew", timeout.as_secs());
            }
            bail!(Timeout, "{name} is still loading the project; call again");
        };
        answer
    }

    pub async fn definitions(&self, targets: &[Target], cx: &Context) -> Result<Asked<Vec<Location>>> {
        self.ask(Definitions(targets), cx).await
    }

    /// One text for each target.
    pub async fn hovers(&self, targets: &[Target], cx: &Context) -> Result<Asked<Vec<String>>> {
        self.ask(Hovers(targets), cx).await
    }

    pub async fn references(&self, target: &Target, cx: &Context) -> Result<Asked<Vec<Location>>> {
        self.ask(References(target), cx).await
    }

    pub async fn rename(&self, target: &Target, new_name: &str, cx: &Context) -> Result<Asked<Vec<FileEdits>>> {
        self.ask(Rename { target, new_name }, cx).await
    }

    /// The problems of each file that could be checked before `deadline`.
    pub async fn problems(
        &self,
        paths: &[PathBuf],
        deadline: Instant,
        cx: &Context,
    ) -> Result<Asked<Vec<Vec<Problem>>>> {
        self.ask(Problems { paths, deadline }, cx).await
    }
}

/// Shows the server the target's file, and gives the parameters that point at the target.
async fn point_at(target: &Target, server: &mut Server, cx: &Context) -> Result<Value> {
    let path = target.source.path.clone();
    let now = cx.with_files(move |files| Ok(Source::read_if_there(files, &path))).await?;
    let source = &target.source;
    if now.is_none_or(|now| now.text != source.text) {
        bail!(Conflict, "{} has changed meanwhile; call again", source.shown);
    }
    server.documents.show(&source.path, &source.text);
    Ok(json!({ "textDocument": { "uri": uri_of(&source.path) }, "position": source.position_of(target.range.start) }))
}

/// Shows the server the files that mention the target's name, as far as it would not find or would misread them.
async fn show_mentions(target: &Target, server: &mut Server, cx: &Context) -> Result<Shown> {
    let (finder, project, name) = (Finder::of(cx), server.project.clone(), target.name().to_owned());
    let mentions = cx.with_files(move |files| {
        let root = files.scope().place(project.root.clone(), Some(Kind::Directory));
        finder.mentions(files, &root, &|path: &Path| project.serves(path), &[&name])
    });
    let mentions = mentions.await?;
    let finds_files = server.program.finds_files;
    let needed: Vec<&Source> = mentions.sources.iter().filter(|source| !finds_files || !source.is_plain).collect();

    let shown = &needed[..needed.len().min(MAX_SHOWN_FILES)];
    for source in shown {
        server.documents.show(&source.path, &source.text);
    }
    // Only its diagnostics tell that it has read a file.
    if server.program.needs_each_file {
        for source in shown {
            server.diagnostics(&source.path).await?;
        }
    }
    let unseen = needed.len() - shown.len() + if finds_files { 0 } else { mentions.left_out };
    Ok(Shown { mentioning: mentions.sources.into_iter().map(|source| source.path).collect(), unseen })
}

struct Shown {
    /// The files that mention the name.
    mentioning: Vec<PathBuf>,
    /// How many of them the server may not know.
    unseen: usize,
}

struct Definitions<'a>(&'a [Target]);

impl Question for Definitions<'_> {
    type Answer = Vec<Location>;

    async fn ask(&self, server: &mut Server, _: &mut Vec<String>, cx: &Context) -> Result<Vec<Location>> {
        let mut locations = Vec::new();
        for target in self.0 {
            if server.program.needs_each_file {
                show_mentions(target, server, cx).await?;
            }
            let params = point_at(target, server, cx).await?;
            let found: Option<Locations> = server.connection.request("textDocument/definition", params).await?;
            locations.extend(found.map(Locations::in_files).unwrap_or_default());
        }
        Ok(locations)
    }
}

struct Hovers<'a>(&'a [Target]);

impl Question for Hovers<'_> {
    type Answer = Vec<String>;

    async fn ask(&self, server: &mut Server, _: &mut Vec<String>, cx: &Context) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        for target in self.0 {
            let params = point_at(target, server, cx).await?;
            let hover: Option<Hover> = server.connection.request("textDocument/hover", params).await?;
            texts.push(hover.map(|hover| hover.contents.into_text()).unwrap_or_default());
        }
        Ok(texts)
    }
}

struct References<'a>(&'a Target);

impl Question for References<'_> {
    type Answer = Vec<Location>;

    async fn ask(&self, server: &mut Server, notes: &mut Vec<String>, cx: &Context) -> Result<Vec<Location>> {
        let Shown { mut mentioning, unseen } = show_mentions(self.0, server, cx).await?;
        let mut params = point_at(self.0, server, cx).await?;
        params["context"] = json!({ "includeDeclaration": true });
        let found: Option<Locations> = server.connection.request("textDocument/references", params).await?;
        let locations = found.map(Locations::in_files).unwrap_or_default();
        // Anything that it knows has at least this one.
        if locations.is_empty() {
            bail!(NotFound, "{} does not know what it refers to", server.name());
        }

        let with_references: HashSet<&PathBuf> = locations.iter().map(|location| &location.path).collect();
        mentioning.retain(|path| !with_references.contains(path));
        let others = counted(mentioning.len(), "other file");
        if unseen > 0 {
            notes.push(format!("this may be partial: the name is also in {others}, not all of which were read"));
        } else if !mentioning.is_empty() {
            // In a dynamic language, these can be real uses.
            notes.push(format!(
                "the name is also in {others}: as text, as another thing's, or on a value of unknown type"
            ));
        }
        Ok(locations)
    }
}

struct Rename<'a> {
    target: &'a Target,
    new_name: &'a str,
}

impl Question for Rename<'_> {
    type Answer = Vec<FileEdits>;

    async fn ask(&self, server: &mut Server, _: &mut Vec<String>, cx: &Context) -> Result<Vec<FileEdits>> {
        let unseen = show_mentions(self.target, server, cx).await?.unseen;
        if unseen > 0 && server.program.needs_each_file {
            bail!(TooLarge, "the name is in more than {MAX_SHOWN_FILES} files, so {} could miss some", server.name());
        }
        let mut params = point_at(self.target, server, cx).await?;
        params["newName"] = self.new_name.into();
        let edit: Option<WorkspaceEdit> = server.connection.request("textDocument/rename", params).await?;
        edit.unwrap_or_default().by_file()
    }
}

struct Problems<'a> {
    paths: &'a [PathBuf],
    deadline: Instant,
}

impl Question for Problems<'_> {
    type Answer = Vec<Vec<Problem>>;

    async fn ask(&self, server: &mut Server, notes: &mut Vec<String>, cx: &Context) -> Result<Self::Answer> {
        let mut problems = Vec::new();
        for batch in self.paths.chunks(BATCH) {
            if !problems.is_empty() && Instant::now() > self.deadline {
                break;
            }
            let paths = batch.to_vec();
            let read = cx.with_files(move |files| {
                Ok(paths.iter().filter_map(|path| Source::read_if_there(files, path)).collect())
            });
            let sources: Vec<Source> = read.await?;
            problems.extend(server.problems(&sources.iter().collect::<Vec<_>>()).await?);
            server.documents.tidy();
        }
        notes.extend(server.caveat());
        Ok(problems)
    }
}
