//! `references`: the lines that use a symbol.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toolrack_api::fs::Files;
use toolrack_api::{Context, Result};
use toolrack_syntax::Language;

use super::root_of;
use crate::answer::{Answer, Item, Page, counted};
use crate::parallel::map_all;
use crate::search::Finder;
use crate::servers::{Access, Asked, Location};
use crate::source::Source;
use crate::target::Target;

pub(crate) async fn run(target: Target, access: &Access, page: Page, cx: &Context) -> Result<Answer> {
    let asked = access.references(&target, cx).await;
    let finder = Finder::of(cx);
    cx.with_files(move |files| match asked {
        Ok(asked) => Ok(exact(&target, asked, page, files)),
        Err(error) => by_name(&target, &error.message, page, &finder, files),
    })
    .await
}

fn exact(target: &Target, asked: Asked<Vec<Location>>, page: Page, files: &Files) -> Answer {
    let mut lines_by_file: BTreeMap<PathBuf, BTreeSet<usize>> = BTreeMap::new();
    for location in asked.value {
        lines_by_file.entry(location.path).or_default().insert(location.range.start.line_number());
    }

    let mut answer = Answer { server: Some(asked.server), notes: asked.notes, ..Answer::default() };
    let mut items = Vec::new();
    let mut unseen_files = 0;
    for (path, lines) in lines_by_file {
        match Source::read_if_there(files, &path) {
            Some(source) => items.extend(lines.into_iter().map(|line| Item::of_line(&source, line))),
            None => unseen_files += usize::from(path.exists()),
        }
    }
    if unseen_files > 0 {
        answer.lacks(format!("also in {} outside the roots or denied", counted(unseen_files, "file")));
    }
    list(target, items, page, answer)
}

fn by_name(target: &Target, reason: &str, page: Page, finder: &Finder, files: &Files) -> Result<Answer> {
    let file = &target.source.path;
    let is_kin = |other: &Path| match (Language::of(file), Language::of(other)) {
        (Some(own), Some(other)) => own.is_kin_of(other),
        _ => file.extension() == other.extension(),
    };
    let mentions = finder.mentions(files, &root_of(file, files.scope()), &is_kin, &[target.name()])?;
    let by_file = map_all(&mentions.sources, files.cancel(), |source| {
        let uses = source.uses_of(target.name()).ok()?;
        let lines: BTreeSet<usize> = uses.iter().map(|found| source.line_of(found.start)).collect();
        Some(lines.into_iter().map(|line| Item::of_line(source, line)).collect::<Vec<_>>())
    })?;
    let left_out = mentions.left_out + mentions.sources.len() - by_file.len();
    let items = by_file.into_iter().flatten().collect();

    let mut answer = Answer::default();
    answer.notes.push(format!("by name only, so other things of that name are included, since {reason}"));
    if left_out > 0 {
        answer.lacks(format!("{} not read; grep finds the name in all", counted(left_out, "more file")));
    }
    Ok(list(target, items, page, answer))
}

fn list(target: &Target, items: Vec<Item>, page: Page, mut answer: Answer) -> Answer {
    let file_count = items.chunk_by(|a, b| a.path == b.path).count();
    let (lines, files) = (counted(items.len(), "line"), counted(file_count, "file"));
    answer.lines.push(format!("{} is on {lines} of {files}", target.label()));
    answer.list(items, page);
    answer
}
