//! What ranking needs of every entry, kept in memory and brought up to date before each use.

use std::collections::{BTreeSet, HashMap};

use crate::embed::{Embedding, Sketch};
use crate::store::{EntryVersion, Reader, Row, StoreResult, Summary};

/// Stands for the name of a project, speaker or thread, since numbers are smaller and faster to compare.
pub(super) type NameId = u32;

/// The speaker of an entry that names none, and the thread of a fact.
pub(super) const NO_NAME: NameId = 0;

/// Gives each name an id, from 1.
#[derive(Default)]
pub(super) struct Names {
    ids: HashMap<String, NameId>,
}

impl Names {
    fn intern(&mut self, name: String) -> NameId {
        let next = self.ids.len() as NameId + 1;
        *self.ids.entry(name).or_insert(next)
    }

    pub fn find(&self, name: &str) -> Option<NameId> {
        self.ids.get(name).copied()
    }

    pub fn count(&self) -> usize {
        self.ids.len()
    }
}

/// One entry, as ranking sees it.
#[derive(Clone, Copy)]
pub(super) struct Item {
    /// In terms.
    pub length: u32,
    pub project: NameId,
    pub speaker: NameId,
    pub thread: NameId,
    /// The index of the turn before it in its thread.
    pub previous: Option<u32>,
    /// The index of the turn after it.
    pub next: Option<u32>,
    pub forgotten: bool,
}

impl Item {
    pub fn is_fact(&self) -> bool {
        self.thread == NO_NAME
    }
}

/// How far the catalog has read the store.
#[derive(Default)]
struct Cursor {
    epoch: i64,
    revision: i64,
    vector_serial: i64,
}

/// An entry has the same index in `rows`, `items`, `revisions` and `embeddings`. The rows ascend.
#[derive(Default)]
pub(crate) struct Catalog {
    cursor: Cursor,
    /// The model that made `embeddings`.
    model: Option<String>,
    pub(super) rows: Vec<Row>,
    pub(super) items: Vec<Item>,
    revisions: Vec<i64>,
    pub(super) embeddings: Vec<Option<Embedding>>,
    /// Those of each embedding that has been read, with its entry's index. An outdated one does no harm.
    pub(super) sketches: Vec<(usize, Sketch)>,
    /// The indexes of the entries that wait to be embedded.
    unembedded: BTreeSet<usize>,
    pub(super) projects: Names,
    pub(super) speakers: Names,
    pub(super) threads: Names,
    /// The index of each thread's latest turn.
    last_turns: HashMap<NameId, u32>,
}

impl Catalog {
    /// Reads what any process has changed, and the embeddings by `model` if there is one.
    pub fn refresh(&mut self, store: &Reader, model: Option<&str>) -> StoreResult<()> {
        let epoch = store.epoch()?;
        if epoch != self.cursor.epoch {
            *self = Self::default();
            self.cursor.epoch = epoch;
        }

        for summary in store.changed_since(self.cursor.revision)? {
            self.cursor.revision = self.cursor.revision.max(summary.revision);
            self.record(summary);
        }

        if let Some(model) = model {
            self.refresh_embeddings(store, model)?;
        }
        Ok(())
    }

    fn refresh_embeddings(&mut self, store: &Reader, model: &str) -> StoreResult<()> {
        if self.model.as_deref() != Some(model) {
            self.model = Some(model.into());
            self.cursor.vector_serial = 0;
            self.embeddings.fill(None);
            self.sketches.clear();
            self.unembedded = (0..self.items.len()).filter(|&index| !self.items[index].forgotten).collect();
        }

        self.cursor.vector_serial = store.vectors_since(self.cursor.vector_serial, model, |row, data| {
            if let Ok(index) = self.rows.binary_search(&row) {
                let embedding = Embedding::from_bytes(data);
                self.sketches.extend(embedding.sketches().map(|sketch| (index, sketch)));
                self.embeddings[index] = Some(embedding);
                self.unembedded.remove(&index);
            }
        })?;
        Ok(())
    }

    /// Takes in an entry that is new or has changed.
    fn record(&mut self, summary: Summary) {
        let version = EntryVersion { row: summary.row, revision: summary.revision };
        let item = self.new_item(summary);

        let is_new = self.rows.last().is_none_or(|&last| last < version.row);
        if is_new {
            self.append(version, item);
            self.drop_embedding(self.items.len() - 1);
        } else if let Ok(index) = self.rows.binary_search(&version.row) {
            let old = self.items[index];
            self.items[index] = Item { previous: old.previous, next: old.next, ..item };
            self.revisions[index] = version.revision;
            self.drop_embedding(index);
        }
    }

    fn drop_embedding(&mut self, index: usize) {
        self.embeddings[index] = None;
        if self.model.is_some() && !self.items[index].forgotten {
            self.unembedded.insert(index);
        } else {
            self.unembedded.remove(&index);
        }
    }

    /// The item is not yet linked to the turns beside it.
    fn new_item(&mut self, summary: Summary) -> Item {
        let thread = if summary.is_transcript {
            self.threads.intern(format!("{}\n{}", summary.project, summary.thread))
        } else {
            NO_NAME
        };
        let project = self.projects.intern(summary.project);
        let speaker = match summary.speaker {
            Some(name) => self.speakers.intern(name),
            None => NO_NAME,
        };
        Item {
            length: summary.length,
            project,
            speaker,
            thread,
            previous: None,
            next: None,
            forgotten: summary.forgotten,
        }
    }

    fn append(&mut self, version: EntryVersion, mut item: Item) {
        let index = self.rows.len() as u32;
        if !item.is_fact() {
            item.previous = self.last_turns.insert(item.thread, index);
        }
        if let Some(previous) = item.previous {
            self.items[previous as usize].next = Some(index);
        }

        self.rows.push(version.row);
        self.items.push(item);
        self.revisions.push(version.revision);
        self.embeddings.push(None);
    }

    /// The entries that wait to be embedded, the latest first.
    pub fn unembedded(&self) -> impl ExactSizeIterator<Item = EntryVersion> {
        let version_at = |&index: &usize| EntryVersion { row: self.rows[index], revision: self.revisions[index] };
        self.unembedded.iter().rev().map(version_at)
    }
}
