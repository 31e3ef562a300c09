//! Putting a command's steps in the journal. The change is written in the recording's folder, and then renamed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::original::Touched;
use super::report::Findings;
use super::steps::{self, Comparison};
use crate::Scope;
use crate::journal::backups::{Index, new_name, old_name, write_index};
use crate::journal::chunks::{ChunkStore, ChunkWriter};
use crate::journal::layout::Journal;
use crate::journal::record::{Header, Recorder, backup_path};
use crate::journal::tidy::Usage;
use crate::journal::tree;

/// A change that is written, and not yet in the history.
pub(super) struct Filing {
    journal: Journal,
    number: u64,
    folder: PathBuf,
    /// The size of the files that it keeps whole.
    linked_bytes: u64,
    /// It keeps the new chunks from being swept away meanwhile.
    writer: ChunkWriter,
}

impl Filing {
    /// `None` if nothing has changed. `work_folder` is the recording's.
    pub fn prepare(
        scope: &Scope,
        work_folder: &Path,
        header: &Header,
        touched: Vec<Touched>,
        findings: &mut Findings,
    ) -> io::Result<Option<Self>> {
        let journal = Journal::of(scope.roots());
        let store = ChunkStore::of(&journal);
        let mut writer = store.writer()?;
        let found = steps::compare(touched, Comparison { scope, store: &store, writer: &mut writer, findings })?;
        if found.is_empty() {
            return Ok(None);
        }

        journal.create()?;
        let number = journal.next_number(scope.roots())?;
        let mut own_header = Header::new(number, scope.roots().base(), header.author.clone());
        own_header.maker = header.maker;
        own_header.is_uncertain = header.is_uncertain;
        own_header.uncovered = findings.uncovered();

        let folder = work_folder.join("change");
        tree::remove(&folder)?;
        let mut recorder = Recorder::start(&folder, &own_header)?;

        let mut steps = Vec::new();
        let mut index = Index::new();
        let mut linked_bytes = 0;
        for (at, one) in found.into_iter().enumerate() {
            index.extend(one.old_contents.map(|packed| (old_name(at), packed)));
            index.extend(one.new_contents.map(|packed| (new_name(at), packed)));
            if let Some(file) = one.old_file {
                fs::hard_link(&file, backup_path(&folder, at))?;
                linked_bytes += file.metadata()?.len();
            }
            steps.push(one.step);
        }
        recorder.write_steps(&steps)?;
        recorder.finish()?;
        write_index(&folder, &index)?;
        Ok(Some(Self { journal, number, folder, linked_bytes, writer }))
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    /// Gives the change's number.
    pub fn publish(self) -> io::Result<u64> {
        fs::rename(&self.folder, self.journal.change(self.number))?;
        self.journal.note_usage(Usage {
            changes: 1,
            bytes: self.writer.added_bytes + self.linked_bytes,
            plain_bytes: 0,
        });
        Ok(self.number)
    }
}
