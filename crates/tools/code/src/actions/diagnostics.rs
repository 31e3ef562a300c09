//! `diagnostics`: the errors and warnings of a file, or of the files in a folder.

use std::path::{Path, PathBuf};
use std::time::Instant;

use toolrack_api::fs::{Files, Kind};
use toolrack_api::{Context, Place, Result, bail};
use toolrack_syntax::{Language, is_checked, new_syntax_error};

use crate::answer::{Answer, Item, Page, counted};
use crate::search::Finder;
use crate::servers::{Access, Project, is_served};
use crate::settings::Settings;
use crate::source::Source;

/// How many files of a folder are checked.
const MAX_FILES: usize = 2000;
/// How many servers one call may start.
const MAX_PROJECTS: usize = 4;

#[derive(Clone)]
pub(crate) struct Request {
    place: Place,
    /// The files of each project. Those that no server takes are grouped by their extension.
    groups: Vec<Vec<PathBuf>>,
    file_count: usize,
    page: Page,
}

impl Request {
    pub async fn new(place: Place, page: Page, cx: &Context) -> Result<Self> {
        let (finder, settings) = (Finder::of(cx), cx.settings::<Settings>());
        cx.with_files(move |files| {
            let is_code = |path: &Path| is_served(path, &settings) || is_checked(path);
            let found = finder.files(files, &place, &is_code)?;
            if place.kind() == Some(Kind::File) && !is_code(place.path()) {
                bail!(Unsupported, "no language server is known for {place}; [code.servers] in the settings names one");
            }

            let mut groups: Vec<(Option<Project>, Vec<PathBuf>)> = Vec::new();
            let mut last = None;
            for file in found.iter().take(MAX_FILES) {
                // Neighbours of one kind have the same project, and finding it takes a while.
                let kind = (file.path().parent(), file.path().extension());
                let project = match last.take() {
                    Some((last_kind, project)) if last_kind == kind => project,
                    _ => Project::of(file.path(), files.scope(), &settings).ok(),
                };
                let is_alike = |paths: &[PathBuf]| project.is_some() || paths[0].extension() == kind.1;
                match groups.iter_mut().find(|(known, paths)| *known == project && is_alike(paths)) {
                    Some((_, paths)) => paths.push(file.path().into()),
                    None => groups.push((project.clone(), vec![file.path().into()])),
                }
                last = Some((kind, project));
            }
            groups.sort_by_key(|(project, paths)| (project.is_none(), std::cmp::Reverse(paths.len())));
            let groups = groups.into_iter().map(|(_, paths)| paths).collect();
            Ok(Self { place, groups, file_count: found.len(), page })
        })
        .await
    }

    /// One for each group.
    pub fn access(&self, cx: &Context) -> Vec<Access> {
        let mut all = Vec::new();
        for (index, paths) in self.groups.iter().enumerate() {
            let access = Access::to(&paths[0], cx);
            let is_one_too_many = index >= MAX_PROJECTS && !matches!(access, Access::Absent(_));
            all.push(if is_one_too_many {
                Access::Absent("there are many projects; narrow path".into())
            } else {
                access
            });
        }
        all
    }

    pub async fn run(self, access: &[Access], cx: &Context) -> Result<Answer> {
        // What has been found by then is better than a timeout.
        let deadline = Instant::now() + cx.timeout() * 2 / 3;
        let mut answer = Answer::default();
        let mut items = Vec::new();
        let mut checked = 0;

        for (paths, access) in self.groups.into_iter().zip(access) {
            if Instant::now() > deadline {
                break;
            }
            match access.problems(&paths, deadline, cx).await {
                Ok(asked) => {
                    checked += asked.value.len();
                    items.extend(asked.value.into_iter().flatten().map(|problem| problem.into_item()));
                    answer.notes.extend(asked.notes);
                    answer.server.get_or_insert(asked.server);
                }
                Err(error) if !is_checked(&paths[0]) => {
                    answer.lacks(format!("some were not checked, since {}", error.message))
                }
                Err(error) => {
                    if is_served(&paths[0], &cx.settings()) || Language::of(&paths[0]).is_some() {
                        answer.notes.push(format!("syntax only, since {}", error.message));
                    }
                    let found = cx.with_files(move |files| Ok(syntax_errors(&paths, deadline, files))).await?;
                    checked += found.len();
                    items.extend(found.into_iter().flatten());
                }
            }
        }

        let place = if self.file_count == 1 { self.place.to_string() } else { counted(checked, "file") };
        let problems = if items.is_empty() { "No problems".into() } else { counted(items.len(), "problem") };
        answer.lines.push(if checked == 0 { "No file was checked.".into() } else { format!("{problems} in {place}") });
        answer.notes.sort_unstable();
        answer.notes.dedup();
        if checked < self.file_count {
            answer.lacks(format!("{} not checked; narrow path", counted(self.file_count - checked, "file")));
        }
        items.sort_by(|a, b| a.path.cmp(&b.path));
        answer.list(items, self.page);
        Ok(answer)
    }
}

/// For each file that could be read in time, its first one.
fn syntax_errors(paths: &[PathBuf], deadline: Instant, files: &Files) -> Vec<Option<Item>> {
    let mut found = Vec::new();
    for path in paths.iter().take_while(|_| Instant::now() < deadline) {
        let Some(source) = Source::read_if_there(files, path) else { continue };
        found.push(new_syntax_error(path, "", &source.text).map(|error| Item {
            kind: Some("error"),
            text: format!("syntax error: {}", error.message),
            ..Item::of_line(&source, error.line)
        }));
    }
    found
}
