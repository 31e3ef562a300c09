//! A move or a copy, as `file_ops` and `atomic_ops` both make it.

use std::collections::HashSet;
use std::path::Path;

use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::{Files, Kind, Scope};
use toolrack_api::{Context, Place, Plan, Result, bail};

use crate::editing::notebook::keep_notebooks_valid;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TransferKind {
    Move,
    Copy,
}

#[derive(Clone)]
pub(super) struct Transfer {
    pub kind: TransferKind,
    pub source: Place,
    pub destination: Place,
    /// Whether it may replace what is at the destination.
    pub overwrite: bool,
}

impl Transfer {
    /// It does not overwrite.
    pub fn new(cx: &Context, kind: TransferKind, source: &str, destination: &str) -> Result<Self> {
        let scope = cx.scope();
        // A copy follows a link and a move takes the link itself, as `cp` and `mv` do.
        let source = match kind {
            TransferKind::Copy => scope.resolve(source)?,
            TransferKind::Move => scope.resolve_entry(source)?,
        };
        let destination = resolve_destination(scope, &source, destination)?;

        if is_link_to(scope, &source, &destination) {
            bail!(InvalidArguments, "{source} is a link to {destination}, which moving it there would destroy");
        }
        Ok(Self { kind, source, destination, overwrite: false })
    }

    /// Names all that a folder holds, at both ends, so that no denied path can be carried to where it is allowed.
    pub async fn plan<T: Send + 'static>(&self, prepared: T, cx: &Context) -> Result<Plan<T>> {
        let Self { kind, source, destination, overwrite } = self.clone();
        cx.with_files(move |files| {
            let mut destinations = vec![destination.clone()];
            destinations.extend(files.contents(&source, &destination)?);
            if overwrite {
                destinations.extend(files.contents(&destination, &destination)?);
            }

            let mut sources = vec![source.clone()];
            sources.extend(files.contents(&source, &source)?);

            let plan = match kind {
                TransferKind::Copy => Plan::new(prepared).reads(sources),
                TransferKind::Move => Plan::new(prepared).writes(sources),
            };
            Ok(plan.writes(destinations))
        })
        .await
    }

    /// How many items a folder at the destination has that the source lacks. They go with that folder.
    pub fn count_lost(&self, files: &Files) -> Result<usize> {
        if !self.overwrite {
            return Ok(0);
        }
        let arriving = files.contents(&self.source, &self.destination)?;
        let arriving: HashSet<&Path> = arriving.iter().map(Place::path).collect();
        let present = files.contents(&self.destination, &self.destination)?;
        Ok(present.iter().filter(|place| !arriving.contains(place.path())).count())
    }

    pub fn stage(&self, changes: &mut Changes) -> Result<()> {
        self.move_or_copy(changes)?;
        keep_notebooks_valid(changes)
    }

    fn move_or_copy(&self, changes: &mut Changes) -> Result<()> {
        let from = self.source.path();
        let to = self.destination.path();
        let source_kind = changes.kind(from)?;
        let destination_kind = changes.kind(to)?;

        // A missing source is left for the copy or rename to report.
        if let Some(source_kind) = source_kind
            && let Some(destination_kind) = destination_kind
        {
            self.require_replaceable(source_kind, destination_kind)?;
            if self.kind == TransferKind::Copy && source_kind == Kind::File && destination_kind == Kind::File {
                return changes.install(from, to);
            }
            changes.remove(to)?;
        }

        match self.kind {
            TransferKind::Copy => changes.copy(from, to),
            TransferKind::Move => changes.rename(from, to),
        }
    }

    /// Fails unless the source may take the place of what is at the destination.
    fn require_replaceable(&self, source_kind: Kind, destination_kind: Kind) -> Result<()> {
        let Self { source, destination, .. } = self;
        if self.overwrite && source.path() == destination.path() {
            bail!(InvalidArguments, "source and destination are the same");
        }

        if destination_kind == Kind::Directory {
            let remedy = format!("end destination with / to put {source} inside it");
            if source_kind != Kind::Directory {
                bail!(Conflict, "{destination} is a folder; {remedy}");
            }
            if !self.overwrite {
                bail!(Conflict, "the folder {destination} already exists; {remedy}");
            }
        }

        if !self.overwrite {
            bail!(Conflict, "{destination} already exists; file_ops replaces it if overwrite is set");
        }
        if source.path().starts_with(destination.path()) {
            bail!(InvalidArguments, "{destination} holds the source, so it cannot be replaced by it");
        }
        Ok(())
    }
}

/// A destination that ends in `/` is a folder to put the source in. But a folder that goes to a missing one becomes it.
fn resolve_destination(scope: &Scope, source: &Place, destination: &str) -> Result<Place> {
    if !destination.ends_with('/') {
        return scope.resolve_target(destination);
    }

    let is_folder = |place: &Place| place.kind() == Some(Kind::Directory);
    if is_folder(source) && !is_folder(&scope.resolve(destination)?) {
        return scope.resolve_target(destination);
    }
    let name = source.path().file_name().unwrap_or_default().to_string_lossy();
    scope.resolve_target(&format!("{destination}{name}"))
}

fn is_link_to(scope: &Scope, link: &Place, target: &Place) -> bool {
    if link.kind() != Some(Kind::Symlink) {
        return false;
    }
    let followed = scope.resolve(&link.path().to_string_lossy());
    followed.is_ok_and(|followed| followed.path() == target.path())
}
