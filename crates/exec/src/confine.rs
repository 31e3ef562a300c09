//! From the settings and a call's rights to what its command may read and write.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolrack_fs::git::{absolute_target_of_pointer, folder_of_work_tree, read_git_file};
use toolrack_fs::{Access, Denial, Kind, Protection, Scope, create_private_dir, sys};
use toolrack_sandbox::{Confinement, Enforcement, Layer, StandIn, layer_at};
use toolrack_types::{Error, Result, bail, lock};

use crate::extent::{Extent, Opened};
use crate::home::{Followed, SHARED_FOLDERS, settings, toolchains};
use crate::sensitive::SensitivePaths;
use crate::workarounds::{cached_file, shared_cache};
use crate::{Conditions, Processes, WorkspaceAccess, sockets};

/// Each needs a mount and a descriptor.
const MAX_MOUNTED_PATHS: usize = 700;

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
        let sensitive = lock(&self.sensitive).paths(scope)?;
        let is_partial = sensitive.is_partial;

        if let Some(home) = &request.conditions.scope.roots().folders.user_home {
            builder.hide_home(home);
            let toolchains =
                self.toolchains.get_or_init(|| toolchains::find(home, &|path| builder.is_open_to_all(path)));
            builder.show(toolchains.paths.iter().chain(&request.also_shown));
            builder.show(pointers_of_worktrees(&request.conditions.scope).iter());
            builder.show_settings(home, &toolchains.settings);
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

    fn hide_home(&mut self, home: &Path) {
        let is_opened = self.extent.users_folders.iter().any(|folder| home.starts_with(folder))
            || self.confinement.writable.iter().any(|folder| folder == home)
            || self.write_roots.iter().any(|folder| folder.parent().is_none());
        // Some accounts have a folder of the system's for a home.
        let is_systems = home.parent().is_none()
            || ["/usr", "/bin", "/sbin", "/etc", "/dev"].iter().any(|top| home.starts_with(top));
        if !is_opened && !is_systems {
            self.confinement.hidden.push(home.to_owned());
            self.extent.hidden_home = Some(home.to_owned());
            // A program that cannot make its own folder in one of these then says which that is.
            // PowerShell does not start without its own.
            let shared = SHARED_FOLDERS.iter().chain(&[".config/powershell"]).map(|name| home.join(name));
            self.confinement.empty_folders.extend(shared.filter(|folder| sys::is_real_path(folder)));
        }

        let mut readable = self.readable.clone();
        readable.retain(|path| !path.passes_through(|link| self.is_open_to_all(link)));
        self.show(readable.iter());
    }

    /// Makes those readable that are in a hidden home.
    fn show<'p>(&mut self, paths: impl Iterator<Item = &'p Followed>) {
        let Some(home) = self.extent.hidden_home.clone() else { return };
        for path in paths {
            let new_links = path.links.iter().filter(|link| link.path.starts_with(&home));
            self.confinement.links.extend(new_links.cloned());
            if self.is_hidden_only_by_home(&path.real, &home) {
                self.confinement.shown.push(path.real.clone());
            }
        }
    }

    fn is_hidden_only_by_home(&self, path: &Path, home: &Path) -> bool {
        let Confinement { writable, guarded, hidden, shown, .. } = &self.confinement;
        let mut with_own_rule = writable.iter().chain(guarded).chain(hidden).chain(shown);
        let is_inside = |inner: &Path, outer: &Path| toolrack_sandbox::is_within(inner, outer) && inner != outer;
        is_inside(path, home)
            && !with_own_rule.any(|other| is_inside(other, home) && toolrack_sandbox::is_within(path, other))
            && self.extent.denial(path, Access::Read).is_none()
    }

    fn show_settings(&mut self, home: &Path, of_toolchains: &[PathBuf]) {
        for file in settings::find(home, of_toolchains) {
            let path = &file.place.real;
            if file.place.passes_through(|link| self.is_open_to_all(link)) {
                continue;
            }
            let is_denied = self.extent.denial(path, Access::Read).is_some();
            let is_given_whole = !is_denied && (self.extent.is_users(path) || self.is_lifted(path));
            // ~/.npmrc is denied whatever it holds.
            let needs_stand_in = |cleaned: &settings::Cleaned| cleaned.differs || path.ends_with(".npmrc");

            match file.cleaned.as_ref().filter(|cleaned| !is_given_whole && needs_stand_in(cleaned)) {
                Some(cleaned) => {
                    self.add_stand_in(path, &cleaned.text);
                    self.confinement.links.extend(file.place.links);
                }
                None if toolchains::is_too_wide(path, home) => {}
                None => self.show([&file.place].into_iter()),
            }
        }
    }

    /// Whether the call or `sandbox.reveal` opens a path that is otherwise denied or cleaned.
    fn is_lifted(&self, path: &Path) -> bool {
        let is_revealed = self.extent.revealed.as_ref().is_some_and(|list| list.covering(path, false, None).is_some());
        is_revealed || self.extent.names_exactly(path)
    }

    fn add_stand_in(&mut self, path: &Path, text: &str) {
        self.confinement.hidden.push(path.to_owned());
        if let Some(source) = cached_file(&self.scope().roots().folders, "settings", text) {
            self.confinement.stand_ins.push(StandIn { path: path.to_owned(), source });
        }
    }

    /// Gives the denied and protected paths that exist rules of their own.
    fn cover(&mut self, sensitive: SensitivePaths) -> Result<()> {
        let has_filter = self.request.enforcement.filters_files;
        let SensitivePaths { denied, mut protected, .. } = sensitive;
        let pointers = protected.iter().filter(|path| path.ends_with(".git"));
        self.extent.pointed_to = pointers.filter_map(|path| absolute_target_of_pointer(path)).collect();
        protected.retain(|path| self.needs_read_only_mount(path));

        let mut denied: Vec<PathBuf> = denied.into_iter().collect();
        if denied.len() + protected.len() > MAX_MOUNTED_PATHS && !has_filter {
            bail!(
                TooLarge,
                "the sandbox can cover up to {MAX_MOUNTED_PATHS} denied and protected paths; \
                 name their folders in the settings instead"
            );
        }
        // The filter guards those that get no mount.
        let mut protected: Vec<PathBuf> = protected.into_iter().collect();
        if has_filter {
            for paths in [&mut denied, &mut protected] {
                paths.sort_by_key(|path| (self.extent.is_users(path), path.as_os_str().len()));
                paths.truncate(MAX_MOUNTED_PATHS / 2);
            }
        }

        let layers: Vec<(PathBuf, Layer)> = owned_layers(&self.confinement);
        protected.retain(|path| layer_at(&layers, path) == Layer::Writable);
        self.confinement.protected.extend(protected);
        for path in denied {
            self.cover_denied(path, &layers);
        }
        if has_filter && self.confinement.hidden.iter().any(|path| self.extent.is_users(path)) {
            // A program passes over a device in silence. It tries to open a file, and the filter then tells the model.
            self.confinement.cover =
                cached_file(&self.scope().roots().folders, "cover", "# The sandbox hides this file.\n");
        }
        if !has_filter || self.request.conditions.sandbox.direct_network {
            let known = sockets::well_known(self.scope().roots().folders.user_home.as_deref());
            self.confinement.hidden.extend(known.into_iter().filter(|path| !self.extent.opens_socket(path)));
        }
        Ok(())
    }

    fn cover_denied(&mut self, path: PathBuf, layers: &[(PathBuf, Layer)]) {
        let is_folder = path.is_dir();
        let denial = |access| self.extent.denial_of(&path, is_folder, access);
        // A pattern that is a bare name can match outside the user's folders, where it does not count.
        let Some(for_writing) = denial(Access::Write) else { return };
        let is_hidden = layer_at(layers, &path) == Layer::Hidden;

        if for_writing == Denial::EnvFile && self.scope().holds_no_secret(&path) {
            return;
        }
        if denial(Access::Read).is_none() {
            self.confinement.protected.push(path);
            return;
        }
        if is_hidden || (self.request.enforcement.filters_files && self.extent.is_in_dependency_folder(&path)) {
            return;
        }
        if path.is_file() && !self.extent.is_users(&path) {
            // Programs look into files such as ~/.cargo/credentials unasked, and fail if one cannot be read.
            self.add_stand_in(&path, "");
        } else {
            self.confinement.hidden.push(path);
        }
    }

    /// With a filter, only the repository at the top of a root has mounts. Others can then be removed.
    fn needs_read_only_mount(&self, path: &Path) -> bool {
        if self.extent.lifted.write.iter().any(|lifted| lifted.starts_with(path) || path.starts_with(lifted)) {
            return false;
        }
        let scope = &self.extent.scope;
        let is_gits = matches!(scope.protection(path, path.is_dir()), Some(Protection::Git(_)));
        let Some(root) = scope.root_of(path).filter(|_| is_gits && self.request.enforcement.filters_files) else {
            return true;
        };

        let git_folder =
            if scope.roots().git_folder.as_deref() == Some(root) { root.to_owned() } else { root.join(".git") };
        let top = scope.roots().work_tree.as_deref().unwrap_or(scope.roots().base());
        let is_of_other_worktree = path.starts_with(git_folder.join("worktrees"))
            && !folder_of_work_tree(top).is_some_and(|own| own != git_folder && path.starts_with(own));
        path.starts_with(git_folder) && !is_of_other_worktree
    }
}

/// The `.git` files of the repository's other worktrees. git takes a worktree for gone if it cannot see that file.
fn pointers_of_worktrees(scope: &Scope) -> Vec<Followed> {
    let git_folder = scope.roots().git_folder.clone().unwrap_or_else(|| scope.roots().base().join(".git"));
    let Ok(worktrees) = git_folder.join("worktrees").read_dir() else { return Vec::new() };
    let mut pointers = Vec::new();
    for own_folder in worktrees.flatten().map(|entry| entry.path()) {
        let Ok(Some(named)) = read_git_file(&own_folder.join("gitdir")) else { continue };
        let Some(pointer) = Followed::from(&own_folder.join(String::from_utf8_lossy(&named).trim_end())) else {
            continue;
        };
        // A command can write any path there, so it must point back.
        let points_back =
            pointer.real.parent().and_then(folder_of_work_tree).is_some_and(|target| target == own_folder);
        if points_back && pointer.real.ends_with(".git") {
            pointers.push(pointer);
        }
    }
    pointers
}

pub(crate) fn owned_layers(confinement: &Confinement) -> Vec<(PathBuf, Layer)> {
    confinement.layers().into_iter().map(|(path, layer)| (path.to_owned(), layer)).collect()
}
