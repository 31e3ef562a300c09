//! From the settings and a call's rights to what its command may read and write.

use std::env;
use std::path::{Path, PathBuf};

use toolrack_sandbox::Confinement;

use super::{Conditions, Processes, Trust};
use crate::caches::package_caches;
use toolrack_fs::{Kind, Scope, create_private_dir, sys};
use toolrack_types::{Error, Result, lock};

/// Whoever can talk to one of these can run programs outside the sandbox.
const SYSTEM_SOCKETS: &[&str] = &[
    "/run/docker.sock",
    "/run/docker",
    "/run/podman",
    "/run/containerd",
    "/run/dbus",
    "/run/systemd/private",
    "/tmp/.X11-unix",
];
const RUNTIME_SOCKETS: &[&str] = &["bus", "docker.sock", "podman", "systemd", "at-spi"];
const SOCKET_VARIABLES: &[&str] = &["DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS"];
const HOME_SOCKETS: &[&str] = &[".docker/run", ".docker/desktop"];

/// `TMPDIR`. A command can replace it with a link, which the next command must not be allowed to write through.
pub(super) fn scratch_folder(scope: &Scope) -> Result<PathBuf> {
    let folder = scope.roots().folders.file_cache().join("tmp");
    make_real_folder(&folder).map_err(|cause| Error::io(folder.display(), &cause))?;
    Ok(folder)
}

fn make_real_folder(folder: &Path) -> std::io::Result<()> {
    match sys::meta(folder)? {
        Some(meta) if meta.kind == Kind::Directory => return Ok(()),
        Some(meta) => sys::remove(folder, meta.kind)?,
        None => {}
    }
    create_private_dir(folder)
}

fn make_folder(folder: &Path) -> Result<()> {
    create_private_dir(folder).map_err(|cause| Error::io(folder.display(), &cause))
}

/// The socket in an address such as `unix:///run/docker.sock` or `unix:path=/run/bus,guid=1`.
fn socket_in(variable: &str) -> Option<PathBuf> {
    let address = env::var(variable).ok()?;
    let rest = address.strip_prefix("unix://").or(address.strip_prefix("unix:path="))?;
    Some(rest.split(',').next()?.into())
}

/// The real paths of the sockets to hide.
fn sockets(home: Option<&Path>) -> Vec<PathBuf> {
    let Some((user, _)) = sys::user() else { return Vec::new() };
    let runtime = PathBuf::from(env::var_os("XDG_RUNTIME_DIR").unwrap_or_else(|| format!("/run/user/{user}").into()));
    let mut all: Vec<PathBuf> = SYSTEM_SOCKETS.iter().map(PathBuf::from).collect();
    all.push(format!("/tmp/tmux-{user}").into());
    all.extend(SOCKET_VARIABLES.iter().filter_map(|variable| socket_in(variable)));
    all.extend(RUNTIME_SOCKETS.iter().map(|name| runtime.join(name)));
    if let Some(home) = home {
        all.extend(HOME_SOCKETS.iter().map(|name| home.join(name)));
    }
    all.iter().filter(|path| path.exists()).filter_map(|path| path.canonicalize().ok()).collect()
}

/// macOS's `mktemp` and compilers use the user's folder in `/var/folders`, whatever a command's `TMPDIR` says.
fn temporary_folders() -> Vec<PathBuf> {
    let mut folders = vec![PathBuf::from("/tmp")];
    if cfg!(target_os = "macos") && env::temp_dir().starts_with("/var/folders") {
        folders.push(env::temp_dir());
    }
    folders
}

impl Processes {
    /// The folders outside the roots that every command may write, as the settings spell them.
    pub fn write_roots(&self, conditions: &Conditions) -> Vec<PathBuf> {
        let home = conditions.scope.roots().folders.user_home.as_deref();
        match &conditions.sandbox.write_roots {
            Some(folders) => folders.iter().filter_map(|folder| folder.expanded(home)).collect(),
            None => {
                let caches = self.caches.get_or_init(|| package_caches(home, conditions.scope.roots().base()));
                [&temporary_folders()[..], caches].concat()
            }
        }
    }

    pub(super) fn confinement(&self, conditions: &Conditions, trust: Trust, scratch: &Path) -> Result<Confinement> {
        let Trust::Confined { write, network } = trust else { return Ok(Confinement::default()) };
        let mut confinement = Confinement { network, ..Confinement::default() };
        self.open_folders(&mut confinement, conditions, write, scratch)?;
        self.hide_paths(&mut confinement, conditions)?;

        // Only this workspace's output files can be seen.
        let roots = conditions.scope.roots();
        if !roots.outputs.is_dir() {
            make_folder(&roots.outputs)?;
        }
        confinement.hidden.push(roots.all_outputs.clone());
        if write {
            confinement.writable.push(roots.outputs.clone());
        } else {
            confinement.protected.push(roots.outputs.clone());
        }
        Ok(confinement)
    }

    /// Says what a command can write, and what it cannot although a folder above is writable.
    fn open_folders(
        &self,
        confinement: &mut Confinement,
        conditions: &Conditions,
        write: bool,
        scratch: &Path,
    ) -> Result<()> {
        let scope = &conditions.scope;
        let folders = &scope.roots().folders;
        let mut always = self.write_roots(conditions);
        // Commands make POSIX semaphores there.
        always.push("/dev/shm".into());
        let is_below_writable = |path: &Path| {
            always.iter().chain(scope.writable_roots()).any(|other| path != other && path.starts_with(other))
        };

        for folder in &always {
            // A link in a place that commands can write may be their doing, so it is not followed.
            if sys::is_real_path(folder) {
                confinement.writable.push(folder.clone());
            } else if !is_below_writable(folder)
                && let Ok(real) = folder.canonicalize()
            {
                confinement.writable.push(real);
            }
        }
        confinement.writable.push(scratch.to_owned());

        for own in [folders.file_state(), folders.config.clone()] {
            // What does not exist cannot be guarded, and a command could then make it.
            if !own.exists() && (write || is_below_writable(&own)) {
                make_folder(&own)?;
            }
        }
        if write {
            confinement.writable.extend_from_slice(scope.writable_roots());
        } else {
            confinement.guarded.extend_from_slice(scope.writable_roots());
        }
        confinement.guarded.extend([folders.config.clone(), folders.state.clone(), folders.cache.clone()]);
        Ok(())
    }

    /// Says what a command cannot read, and what it can only read.
    fn hide_paths(&self, confinement: &mut Confinement, conditions: &Conditions) -> Result<()> {
        let scope = &conditions.scope;
        let roots = scope.roots();
        let home = roots.folders.user_home.as_deref();
        let (denied, protected) = lock(&self.sensitive).paths(scope)?;
        confinement.protected = protected;

        let is_revealed = conditions.sandbox.revealed(scope)?;
        for path in denied {
            if is_revealed(&path) {
                confinement.protected.push(path);
            } else {
                confinement.hidden.push(path);
            }
        }
        for own in roots.settings_files.iter().chain([&roots.folders.state]) {
            if own.symlink_metadata().is_ok() {
                confinement.hidden.push(own.clone());
            }
        }
        confinement.hidden.extend(sockets(home));

        // Programs look into files such as ~/.netrc unasked, and some fail if one is there but cannot be read.
        for path in &confinement.hidden {
            let is_in_home = home.is_some_and(|home| path.starts_with(home)) && scope.root_of(path).is_none();
            if is_in_home && !scope.is_private(path) && path.is_file() {
                confinement.blank.push(path.clone());
            }
        }
        Ok(())
    }
}
