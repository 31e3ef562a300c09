//! What ranking needs of every entry, kept in memory and brought up to date before each use.

use std::collections::HashMap;

use crate::embed::Embedding;
use crate::store::{Marks, Reader, Row, StoreResult, Summary};

/// Numbers for names, from 1.
#[derive(Default)]
pub(super) struct Names(HashMap<String, u32>);

impl Names {
    fn number(&mut self, name: String) -> u32 {
        let next = self.0.len() as u32 + 1;
        *self.0.entry(name).or_insert(next)
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.0.get(name).copied()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Item {
    pub length: u32,
    /// 0 for a personal entry, likewise for a turn with no speaker, and for the thread of a fact.
    pub project: u32,
    pub speaker: u32,
    pub thread: u32,
    /// The turns before and after it.
    pub previous: Option<u32>,
    pub next: Option<u32>,
    pub forgotten: bool,
}

/// The lists run in step, in the order of the rows.
#[derive(Default)]
pub(crate) struct Catalog {
    marks: Marks,
    model: Option<String>,
    pub(super) rows: Vec<Row>,
    pub(super) items: Vec<Item>,
    revisions: Vec<i64>,
    pub(super) embeddings: Vec<Option<Embedding>>,
    pub(super) projects: Names,
    pub(super) speakers: Names,
    pub(super) threads: Names,
    last_turns: HashMap<u32, u32>,
}

impl Catalog {
    /// Reads what any process has changed, and the embeddings by `model` if there is one.
    pub fn follow(&mut self, store: &Reader, model: Option<&str>) -> StoreResult<()> {
        let epoch = store.epoch()?;
        if epoch != self.marks.epoch {
            *self = Self { marks: Marks { epoch, ..Marks::default() }, ..Self::default() };
        }
        for summary in store.changed_since(self.marks.revision)? {
            self.marks.revision = self.marks.revision.max(summary.revision);
            self.note(summary);
        }
        let Some(model) = model else { return Ok(()) };
        if self.model.as_deref() != Some(model) {
            (self.model, self.marks.vector) = (Some(model.into()), 0);
            self.embeddings.fill(None);
        }
        self.marks.vector = store.vectors_since(self.marks.vector, model, |row, data| {
            if let Ok(at) = self.rows.binary_search(&row) {
                self.embeddings[at] = Some(Embedding::from_bytes(data));
            }
        })?;
        Ok(())
    }

    fn note(&mut self, summary: Summary) {
        let Summary { row, revision, length, speaker, is_transcript, project, thread, forgotten } = summary;
        let thread = if is_transcript { self.threads.number(format!("{project}\n{thread}")) } else { 0 };
        let project = if project.is_empty() { 0 } else { self.projects.number(project) };
        let speaker = speaker.map_or(0, |name| self.speakers.number(name));
        let mut item = Item { length, project, speaker, thread, forgotten, previous: None, next: None };
        if self.rows.last().is_none_or(|&last| last < row) {
            let at = self.rows.len() as u32;
            item.previous = is_transcript.then(|| self.last_turns.insert(thread, at)).flatten();
            item.previous.iter().for_each(|&previous| self.items[previous as usize].next = Some(at));
            self.rows.push(row);
            self.items.push(item);
            self.revisions.push(revision);
            self.embeddings.push(None);
        } else if let Ok(at) = self.rows.binary_search(&row) {
            let Item { previous, next, .. } = self.items[at];
            (self.items[at], self.revisions[at]) = (Item { previous, next, ..item }, revision);
            self.embeddings[at] = None;
        }
    }

    /// The entries that wait to be embedded, each with its revision, the latest first.
    pub fn unembedded(&self) -> impl Iterator<Item = (Row, i64)> {
        let waits = |&at: &usize| self.embeddings[at].is_none() && !self.items[at].forgotten;
        (0..self.rows.len()).rev().filter(waits).map(|at| (self.rows[at], self.revisions[at]))
    }
}
