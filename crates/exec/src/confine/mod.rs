//! From the settings and a call's rights to what its command may read and write.

mod cover;
mod in_home;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolrack_fs::{Kind, Listings, Scope, create_private_dir, sys};
use toolrack_sandbox::{Confinement, Enforcement, Layer};
use toolrack_types::{Error, Result, lock};

use crate::extent::{Extent, Opened};
use crate::home::{Followed, settings, toolchains};
use crate::workarounds::shared_cache;
use crate::{Conditions, Processes, WorkspaceAccess};

/// `TMPDIR`. A command can replace it with a link, which the next command must not be allowed to write through.
pub(super) fn scratch_folder_in(parent: &Path) -> Result<PathBuf> {
    let folder = parent.join("tmp");
    make_real_folder(&folder)?;
    Ok(folder)
}

fn make_real_folder(folder: &Path) -> Result<()> {
    let failed = |cause| Error::io(folder.display(), &cause);
    match sys::meta(folder).map_err(failed)? {
        Some(meta) if meta.kind == Kind::Directory => return Ok(()),
        Some(meta) => sys::remove(folder, meta.kind).map_err(failed)?,
        None => {}
    }
    create_private_dir(folder).map_err(failed)
}

fn make_folder(folder: &Path) -> Result<()> {
    create_private_dir(folder).map_err(|cause| Error::io(folder.display(), &cause))
}

/// macOS's `mktemp` and compilers use the user's folder in `/var/folders`, whatever a command's `TMPDIR` says.
fn temporary_folders() -> Vec<PathBuf> {
    let mut folders = vec![PathBuf::from("/tmp")];
    if cfg!(target_os = "macos") && env::temp_dir().starts_with("/var/folders") {
        folders.push(env::temp_dir());
    }
    folders
}

/// What one program was given.
pub(crate) struct Request<'a> {
    pub conditions: &'a Conditions,
    pub enforcement: &'a Enforcement,
    pub roots: WorkspaceAccess,
    pub opened: Opened,
    /// The folder that it starts in, and its program if toolrack's user chose that.
    pub also_shown: Vec<Followed>,
    pub scratch: &'a Path,
}

/// The same rights in two forms: for the kernel, and for looking single paths up.
pub(crate) struct Outcome {
    pub confinement: Confinement,
    pub extent: Extent,
    /// Some denied or protected paths may not have been found.
    pub is_partial: bool,
}

impl Processes {
    /// The folders outside the roots that every command may write, as the settings spell them.
    pub fn write_roots(&self, conditions: &Conditions) -> Vec<PathBuf> {
        let home = conditions.scope.roots().folders.user_home.as_deref();
        match &conditions.sandbox.write_roots {
            Some(folders) => folders.iter().filter_map(|folder| folder.expanded(home)).collect(),
            None => {
                let mut caches = lock(&self.caches);
                caches.open_usual(home, conditions.scope.roots().base());
                [&temporary_folders()[..], &caches.paths].concat()
            }
        }
    }

    pub(crate) fn confine(&self, request: Request) -> Result<Outcome> {
        let mut builder = Builder::new(&request)?;
        builder.open_folders(self.write_roots(request.conditions))?;
        builder.hide_own_folders()?;

        // Without a filter, a scan is all that guards the folders that were opened.
        let scope = if request.enforcement.filters_files { &request.conditions.scope } else { &builder.extent.scope };
        let mut listings = Listings::default();
        let sensitive = lock(&self.sensitive).paths(scope, &mut listings)?;
        let is_partial = sensitive.is_partial;

        if let Some(home) = &request.conditions.scope.roots().folders.user_home {
            builder.hide_home(home);
            let toolchains =
                self.toolchains.get_or_init(|| toolchains::find(home, &|path| builder.is_open_to_all(path)));
            builder.show(toolchains.paths.iter().chain(&request.also_shown));
            builder.show(in_home::pointers_of_worktrees(&request.conditions.scope).iter());
            let files = settings::find(home, &toolchains.settings, &mut listings, &|path| builder.is_open_to_all(path));
            builder.show_settings(home, files);
        }
        builder.cover(sensitive)?;

        let Builder { confinement, extent, .. } = builder;
        Ok(Outcome { confinement, extent, is_partial })
    }
}

struct Builder<'a> {
    request: &'a Request<'a>,
    confinement: Confinement,
    /// All but its layers and stand-ins, which the caller adds once the confinement is complete.
    extent: Extent,
    /// What the settings and the call let it read.
    readable: Vec<Followed>,
    write_roots: Vec<PathBuf>,
}

impl<'a> Builder<'a> {
    fn new(request: &'a Request) -> Result<Self> {
        let Conditions { scope, sandbox, .. } = request.conditions;
        let home = scope.roots().folders.user_home.as_deref();
        let opened = &request.opened;

        let mut readable = scope.configured_read_roots();
        readable.extend(sandbox.read_roots.iter().filter_map(|folder| folder.expanded(home)));
        readable.extend(opened.read.iter().cloned());
        if request.roots != WorkspaceAccess::None {
            readable.extend(scope.roots().work_tree.clone());
        }
        let readable: Vec<Followed> = readable.iter().filter_map(|path| Followed::from(path)).collect();

        let mut users_folders = scope.writable_roots().to_vec();
        users_folders.retain(|root| *root == scope.roots().base() || *root != scope.roots().folders.file_cache());
        users_folders.extend(readable.iter().map(|path| path.real.clone()).chain(opened.write.iter().cloned()));
        users_folders.retain(|folder| !folder.is_file());

        let is_barred = |path: &&PathBuf| {
            let root = scope.root_of(path).or(path.parent()).unwrap_or(path);
            scope.is_private(path)
                || scope.denial(path, path.is_dir(), root).is_some()
                || scope.protection(path, path.is_dir()).is_some()
        };
        let lifted = Opened {
            read: opened.read.iter().filter(is_barred).cloned().collect(),
            write: opened.write.iter().filter(is_barred).cloned().collect(),
        };
        let has_secrets =
            lifted.all().any(|path| scope.protection(path, path.is_dir()).is_none()) || sandbox.reveals_any();

        let mut new_roots = opened.write.clone();
        new_roots.retain(|path| path.is_dir() && scope.root_of(path).is_none() && !lifted.write.contains(path));
        let extent = Extent {
            scope: if new_roots.is_empty() { scope.clone() } else { Arc::new(scope.with_more_roots(new_roots)) },
            layers: Vec::new(),
            stand_ins: Vec::new(),
            pointed_to: Vec::new(),
            users_folders,
            hidden_home: None,
            opened: opened.clone(),
            lifted,
            revealed: sandbox.revealed_patterns(scope)?,
            sockets: sandbox.sockets.iter().filter_map(|path| path.expanded(home)?.canonicalize().ok()).collect(),
            has_secrets,
        };
        Ok(Self { request, confinement: Confinement::default(), extent, readable, write_roots: Vec::new() })
    }

    fn scope(&self) -> &'a Scope {
        &self.request.conditions.scope
    }

    /// Whether some command may be able to write `path`. A home below /tmp is still a home.
    fn is_open_to_all(&self, path: &Path) -> bool {
        let home = self.scope().roots().folders.user_home.as_deref().filter(|home| path.starts_with(home));
        let opens = |folder: &PathBuf| path.starts_with(folder) && home.is_none_or(|home| folder.starts_with(home));
        self.scope().root_of(path).is_some() || self.write_roots.iter().any(opens)
    }

    /// Says what it can write, and what it cannot although a folder above is writable.
    fn open_folders(&mut self, write_roots: Vec<PathBuf>) -> Result<()> {
        self.write_roots = write_roots;
        // Commands make POSIX semaphores there.
        self.write_roots.push("/dev/shm".into());
        for folder in self.write_roots.iter().filter_map(|folder| Followed::from(folder)) {
            if !folder.passes_through(|path| self.is_open_to_all(path.parent().unwrap_or(path))) {
                self.confinement.writable.push(folder.real);
                self.confinement.links.extend(folder.links);
            }
        }
        self.confinement.writable.push(self.request.scratch.to_owned());

        let scope = self.scope();
        let folders = &scope.roots().folders;
        for own in [folders.file_state(), folders.config.clone()] {
            // What does not exist cannot be guarded, and a command could then make it.
            if !own.exists() && (self.request.roots == WorkspaceAccess::Write || self.is_open_to_all(&own)) {
                make_folder(&own)?;
            }
        }
        let roots = match self.request.roots {
            WorkspaceAccess::Write => &mut self.confinement.writable,
            WorkspaceAccess::Read => &mut self.confinement.guarded,
            WorkspaceAccess::None => &mut self.confinement.hidden,
        };
        roots.extend(scope.writable_roots().iter().filter(|root| !self.request.opened.write.contains(root)).cloned());
        self.confinement.writable.extend(self.request.opened.write.iter().cloned());
        Ok(())
    }

    /// Of toolrack's own files it sees the user's tools and skills, and this workspace's output files.
    fn hide_own_folders(&mut self) -> Result<()> {
        let roots = self.scope().roots();
        let folders = &roots.folders;
        for folder in [&roots.outputs, &shared_cache(folders)] {
            if !folder.is_dir() {
                make_folder(folder)?;
            }
        }

        let confinement = &mut self.confinement;
        confinement.guarded.extend([folders.config.clone(), folders.state.clone(), folders.cache.clone()]);
        confinement.hidden.extend([folders.cache.clone(), roots.all_outputs.clone()]);
        confinement.shown.push(shared_cache(folders));
        match self.request.roots {
            WorkspaceAccess::Write => confinement.writable.push(roots.outputs.clone()),
            WorkspaceAccess::Read => confinement.shown.push(roots.outputs.clone()),
            WorkspaceAccess::None => {}
        }
        for own in roots.settings_files.iter().chain([&folders.state]) {
            if own.symlink_metadata().is_ok() {
                confinement.hidden.push(own.clone());
            }
        }
        Ok(())
    }
}

pub(crate) fn owned_layers(confinement: &Confinement) -> Vec<(PathBuf, Layer)> {
    confinement.layers().into_iter().map(|(path, layer)| (path.to_owned(), layer)).collect()
}
