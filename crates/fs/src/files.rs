//! The handle through which one call touches files.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::journal::tree;
use crate::paths::{Role, joined};
use crate::text::Document;
use crate::{Access, Author, Kind, Place, Scope, create_private_dir, sys};
use toolrack_types::{Cancel, Error, Result, Standing, bail};

/// Says whether a real path is covered.
pub type PathFilter = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// A change may move a file out of the way by adding this to its name. The plan need not name that path.
pub const TEMPORARY_EXTENSION: &str = "toolrack-renamed";

/// The paths that a plan said it would change.
#[derive(Default)]
pub struct PlannedChanges {
    named: HashSet<PathBuf>,
    /// The folders that they are in, which a change may have to make or remove.
    above: HashSet<PathBuf>,
}

impl PlannedChanges {
    /// Adds `path`, with all below it.
    pub fn add(&mut self, path: &Path) {
        self.named.insert(path.into());
        for folder in path.ancestors().skip(1) {
            if !self.above.insert(folder.into()) {
                break;
            }
        }
    }

    pub(crate) fn named(&self) -> Vec<&Path> {
        self.named.iter().map(PathBuf::as_path).collect()
    }

    fn cover(&self, path: &Path) -> bool {
        let is_temporary = path.extension().is_some_and(|extension| extension == TEMPORARY_EXTENSION);
        if is_temporary && self.named.contains(&path.with_extension("")) {
            return true;
        }
        self.above.contains(path) || path.ancestors().any(|ancestor| self.named.contains(ancestor))
    }
}

/// What the gate allowed a call, beyond reading inside the roots.
#[derive(Clone, Default)]
pub struct Grant {
    /// What the call may change, if anything.
    pub changes: Option<Arc<PlannedChanges>>,
    /// The call, as the journal names it.
    pub author: Option<Arc<Author>>,
    /// Paths outside the roots that a person approved, with all below them.
    pub outside: Vec<(PathBuf, Access)>,
    /// Paths that rules keep from this call, and so from its walks.
    pub hidden: Option<PathFilter>,
    /// Those of them that it cannot open either. The others are open during `plan`, which must be able to name them.
    pub unreadable: Option<PathFilter>,
    /// The files of agent clients and editors that a person allowed this call to change.
    pub client_files: Vec<PathBuf>,
    /// Where the user keeps files for this tool. See [`Files::also_reading`].
    pub own_folders: Vec<PathBuf>,
}

impl Grant {
    /// The handle with these rights.
    pub fn into_files(self, scope: Arc<Scope>, cancel: Cancel) -> Files {
        Files { scope, grant: self, cancel }
    }
}

/// One call's access to files. Every method checks the path again, so a tool cannot forget to.
#[derive(Clone)]
pub struct Files {
    pub(crate) scope: Arc<Scope>,
    pub(crate) grant: Grant,
    pub(crate) cancel: Cancel,
}

impl Files {
    /// Resolves and shows paths.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The same, to keep.
    pub fn shared_scope(&self) -> &Arc<Scope> {
        &self.scope
    }

    /// The call's stop signal, for long loops.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// The same handle, which may also read `place` and all below it, if the path that named it lies in one of the
    /// folders that the tool declared as its own. A link there may lead anywhere. What is denied stays so.
    pub fn also_reading(&self, place: &Place) -> Self {
        let mut wider = self.clone();
        let is_own = |path: &Path| self.grant.own_folders.iter().any(|folder| path.starts_with(folder));
        if is_own(place.path()) || place.written().is_some_and(is_own) {
            wider.grant.outside.push((place.path().into(), Access::Read));
        }
        wider
    }

    /// The whole of a file of up to `limit` bytes.
    pub fn read(&self, place: &Place, limit: usize) -> Result<Vec<u8>> {
        let (file, mut bytes) = (self.open(place)?, Vec::new());
        let is_large = place.size().is_some_and(|size| size > limit as u64);
        if is_large || file.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(self.io_error(place.path()))? > limit
        {
            bail!(TooLarge, "{place} is over {} KiB", limit >> 10);
        }
        Ok(bytes)
    }

    /// Like `read`, decoded and with LF ends.
    pub fn read_text(&self, place: &Place, limit: usize) -> Result<String> {
        Ok(Document::parse(&self.read(place, limit)?, None).map_err(|error| error.within(place))?.text().into())
    }

    /// Whether the call may read `place` with the rights it has now.
    pub fn can_read(&self, place: &Place) -> bool {
        self.admit(place, Access::Read).is_ok()
    }

    pub(crate) fn admit(&self, place: &Place, access: Access) -> Result<()> {
        self.admit_standing(place.path(), self.scope.standing(place, access), access)
    }

    pub(crate) fn admit_path(&self, path: &Path, is_folder: bool, access: Access) -> Result<()> {
        self.admit_standing(path, self.scope.standing_of(path, is_folder, access), access)?;
        let needs_approval = access == Access::Write
            && self.scope.client_role(path).is_some_and(|role| role == Role::Settings || !is_folder);
        let is_approved = |approved: &PathBuf| path.starts_with(approved) || (is_folder && approved.starts_with(path));
        if needs_approval && !self.grant.client_files.iter().any(is_approved) {
            bail!(
                Denied,
                "{} can grant rights in an agent client or editor; leave it out, and change it with edit, which a person approves",
                self.scope.show(path)
            );
        }
        if access == Access::Write && self.grant.changes.as_ref().is_some_and(|planned| !planned.cover(path)) {
            bail!(Denied, "{} is not a path that the call's plan said it would change", self.scope.show(path));
        }
        Ok(())
    }

    fn admit_standing(&self, path: &Path, standing: Standing, access: Access) -> Result<()> {
        // The roots and the rules are compared with real paths, which `..` would get round.
        if path.is_relative() || path.components().any(|part| part == Component::ParentDir) {
            bail!(Denied, "{} is not a real path; resolve it first", path.display());
        }
        if access == Access::Read && self.grant.unreadable.as_ref().is_some_and(|covers| covers(path)) {
            bail!(Denied, "a rule in the settings keeps {} from this call", self.scope.show(path));
        }
        let approved = |(folder, given): &(PathBuf, Access)| {
            path.starts_with(folder) && (*given == Access::Write || access == Access::Read)
        };
        match standing {
            Standing::Barred(reason) => bail!(Denied, "{} {reason}", self.scope.show(path)),
            Standing::Outside if !self.grant.outside.iter().any(approved) => {
                bail!(Denied, "{} is outside the roots; --root DIR adds one", self.scope.show(path))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn io_error(&self, path: &Path) -> impl Fn(std::io::Error) -> Error {
        move |error| Error::io(self.scope.show(path), &error)
    }

    /// Opens a regular file for reading.
    pub fn open(&self, place: &Place) -> Result<File> {
        self.admit(place, Access::Read)?;
        // Merely opening a device can have an effect, so the kind is checked before as well as after.
        self.require_file(place.path(), place.kind())?;
        let file = sys::open_read(place.path()).map_err(self.io_error(place.path()))?;
        self.require_file(place.path(), Some(sys::meta_of(&file).map_err(self.io_error(place.path()))?.kind))?;
        Ok(file)
    }

    pub(crate) fn require_file(&self, path: &Path, kind: Option<Kind>) -> Result<()> {
        let shown = || self.scope.show(path);
        match kind {
            Some(Kind::File) => Ok(()),
            Some(Kind::Directory) => bail!(InvalidArguments, "{} is a folder; list_files shows what is in it", shown()),
            Some(_) => bail!(Unsupported, "{} is a pipe, socket or device, not a regular file", shown()),
            None => Err(self.not_found(path)),
        }
    }

    /// Whether a rule keeps `path` from this call.
    pub fn hides(&self, path: &Path) -> bool {
        self.grant.hidden.as_ref().is_some_and(|hidden| hidden(path))
    }

    /// `file_cache_dir` and `file_state_dir` count as existing, so they are made when first needed.
    pub(crate) fn ensure_own_root(&self, path: &Path) -> Result<()> {
        let folders = &self.scope.roots().folders;
        match [folders.file_cache(), folders.file_state()].into_iter().find(|root| path.starts_with(root)) {
            Some(root) => create_private_dir(&root).map_err(self.io_error(&root)),
            None => Ok(()),
        }
    }

    /// Everything below the folder `place`, named as it would be below `base`. Empty unless `place` is readable.
    pub fn contents(&self, place: &Place, base: &Place) -> Result<Vec<Place>> {
        if place.kind() != Some(Kind::Directory) || !self.can_read(place) {
            return Ok(Vec::new());
        }
        let entries = tree::entries(place.path(), &self.cancel).map_err(self.io_error(place.path()))?;
        let below = entries.into_iter().skip(1);
        Ok(below.map(|(rest, meta)| self.scope.place(joined(base.path(), &rest), Some(meta.kind))).collect())
    }
}

/// Whether the gate has let this handle change files.
pub fn may_change(files: &Files) -> bool {
    files.grant.changes.is_some()
}
