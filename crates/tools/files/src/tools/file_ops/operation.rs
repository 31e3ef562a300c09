//! The changes that `file_ops` makes itself.

use toolrack_api::fs::Files;
use toolrack_api::fs::journal::Changes;
use toolrack_api::{Place, Result, bail};

use crate::tools::transfer::{Transfer, TransferKind};
use crate::wording::counted;

pub(super) enum FileOperation {
    Transfer(Transfer),
    Delete { place: Place, recursive: bool },
    MakeFolder(Place),
}

impl FileOperation {
    pub fn stage(&self, changes: &mut Changes) -> Result<()> {
        match self {
            Self::Transfer(transfer) => transfer.stage(changes),
            Self::MakeFolder(place) => changes.make_dir(place.path()),
            Self::Delete { place, recursive } => {
                if !recursive && changes.holds_anything(place.path())? {
                    bail!(InvalidArguments, "{place} is a folder that is not empty; set recursive to delete all in it");
                }
                changes.remove(place.path())
            }
        }
    }

    /// The destination, or what is deleted or made.
    pub fn target(&self) -> &Place {
        match self {
            Self::Transfer(transfer) => &transfer.destination,
            Self::Delete { place, .. } | Self::MakeFolder(place) => place,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Transfer(Transfer { kind, source, destination, .. }) => match kind {
                TransferKind::Copy => format!("Copy {source} to {destination}"),
                TransferKind::Move => format!("Move {source} to {destination}"),
            },
            Self::Delete { place, .. } => format!("Delete {place}"),
            Self::MakeFolder(place) => format!("Make the folder {place}"),
        }
    }

    /// What goes although the call does not name it. Ask before the change.
    pub fn side_effect(&self, files: &Files) -> Result<String> {
        let Self::Transfer(transfer) = self else { return Ok(String::new()) };
        Ok(match transfer.count_lost(files)? {
            0 => String::new(),
            count => format!(", deleting {} that only {} had", counted(count, "item"), transfer.destination),
        })
    }

    /// Like `describe`, with what would be lost. It fails if the operation would.
    pub fn preview(&self, files: &Files) -> Result<String> {
        files.rehearse(|changes| self.stage(changes))?;

        let target = self.target();
        let item_count = files.contents(target, target)?.len();
        let loss = match self {
            Self::Delete { .. } if item_count > 0 => format!(", with {} in it", counted(item_count, "item")),
            Self::Transfer(_) if target.kind().is_some() => ", replacing what is there".into(),
            _ => String::new(),
        };
        Ok(self.describe() + &loss + &self.side_effect(files)?)
    }
}
