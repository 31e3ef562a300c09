//! From the settings and a call's rights to what its command may read and write.

use std::path::{Path, PathBuf};
use std::{env, fs};

use toolrack_sandbox::Confinement;

use super::{Conditions, Processes, Trust, find_program};
use toolrack_fs::{Kind, Scope, create_private_dir, sys};
use toolrack_types::{Error, Result, lock};

/// A program, a variable that moves its cache, the cache's usual place below home, and the parts to open.
/// A part that ends in `/` is a folder. No program or setting lies in any of them.
const CACHES: &[(&str, &str, &str, &[&str])] = &[
    (
        "cargo",
        "CARGO_HOME",
        ".cargo",
        &["registry/", "git/", ".package-cache", ".package-cache-mutate", ".global-cache"],
    ),
    ("npm", "npm_config_cache", ".npm", &["/"]),
    ("npm", "", ".cache/node-gyp", &["/"]),
    ("python3", "PIP_CACHE_DIR", ".cache/pip", &["/"]),
    ("pwsh", "", ".cache/powershell", &["/"]),
    ("uv", "UV_CACHE_DIR", ".cache/uv", &["/"]),
    ("go", "GOCACHE", ".cache/go-build", &["/"]),
    ("go", "GOPATH", "go", &["pkg/"]),
];

const POWERSHELL_FOLDERS: [&str; 2] = [".local/share/powershell/Modules", ".config/powershell"];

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
const HOME_SOCKETS: &[&str] = &[".docker/run", ".docker/desktop"];

/// `TMPDIR`. A command can replace it with a link, which the next command must not be allowed to write through.
pub(super) fn scratch_folder(scope: &Scope) -> Result<PathBuf> {
    let folder = scope.roots().folders.file_cache().join("tmp");
    let prepare = || match sys::meta(&folder)?.map(|meta| meta.kind) {
        Some(Kind::Directory) => Ok(()),
        Some(kind) => sys::remove(&folder, kind).and_then(|()| create_private_dir(&folder)),
        None => create_private_dir(&folder),
    };
    prepare().map_err(|cause| Error::io(folder.display(), &cause))?;
    Ok(folder)
}

/// The caches of the package managers that are installed. They are made now, since a command could not make them.
fn package_caches(home: Option<&Path>) -> Vec<PathBuf> {
    let mut all = Vec::new();
    // PowerShell does not start without these, though it need not write them.
    for folder in home
        .iter()
        .filter(|_| find_program("pwsh").is_some())
        .flat_map(|home| POWERSHELL_FOLDERS.map(|name| home.join(name)))
    {
        let _ = fs::create_dir_all(folder);
    }
    for (_, variable_name, usual, parts) in CACHES.iter().filter(|(program, ..)| find_program(program).is_some()) {
        let variable = |name: &str| {
            Some(name)
                .filter(|name| !name.is_empty())
                .and_then(env::var_os)
                .map(PathBuf::from)
                .filter(|path| path.is_absolute())
        };
        let system_cache = variable("XDG_CACHE_HOME")
            .or_else(|| Some(home?.join("Library/Caches")).filter(|_| cfg!(target_os = "macos")));
        let moved = system_cache.zip(usual.strip_prefix(".cache/")).map(|(cache, name)| cache.join(name));
        let Some(base) = variable(variable_name).or(moved).or_else(|| Some(home?.join(usual))) else { continue };
        for part in *parts {
            let path: PathBuf = base.join(part.trim_start_matches('/')).components().collect();
            let _ = if part.ends_with('/') { fs::create_dir_all(&path) } else { fs::File::create_new(&path).map(drop) };
            all.push(path);
        }
    }
    all
}

fn sockets(home: Option<&Path>) -> Vec<PathBuf> {
    let Some((user, _)) = toolrack_fs::sys::user() else { return Vec::new() };
    let runtime = env::var_os("XDG_RUNTIME_DIR").map_or_else(|| format!("/run/user/{user}").into(), PathBuf::from);
    let named = ["DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS"].into_iter().filter_map(|name| {
        let address = env::var(name).ok()?;
        Some(address.strip_prefix("unix://").or(address.strip_prefix("unix:path="))?.split(',').next()?.into())
    });
    let all = SYSTEM_SOCKETS.iter().map(PathBuf::from).chain([format!("/tmp/tmux-{user}").into()]).chain(named);
    let all = all.chain(RUNTIME_SOCKETS.iter().map(|name| runtime.join(name)));
    let all = all.chain(home.into_iter().flat_map(|home| HOME_SOCKETS.iter().map(|name| home.join(name))));
    all.filter(|path| path.exists()).filter_map(|path| path.canonicalize().ok()).collect()
}

/// macOS's `mktemp` and compilers use the user's folder in `/var/folders`, whatever a command's `TMPDIR` says.
fn temporary_folders() -> Vec<PathBuf> {
    let own = cfg!(target_os = "macos").then(env::temp_dir).filter(|folder| folder.starts_with("/var/folders"));
    ["/tmp".into()].into_iter().chain(own).collect()
}

impl Processes {
    /// The folders outside the roots that every command may write, as the settings spell them.
    pub fn write_roots(&self, conditions: &Conditions) -> Vec<PathBuf> {
        let home = conditions.scope.roots().folders.user_home.as_deref();
        match &conditions.sandbox.write_roots {
            Some(folders) => folders.iter().filter_map(|folder| folder.expanded(home)).collect(),
            None => [&temporary_folders(), &self.caches.get_or_init(|| package_caches(home))[..]].concat(),
        }
    }

    pub(super) fn confinement(&self, conditions: &Conditions, trust: Trust, scratch: &Path) -> Result<Confinement> {
        let Trust::Confined { write, network } = trust else { return Ok(Confinement::default()) };
        let (scope, roots) = (&conditions.scope, conditions.scope.roots());
        let folders = &roots.folders;
        // Commands make POSIX semaphores in /dev/shm.
        let always = [self.write_roots(conditions), vec!["/dev/shm".into()]].concat();
        // A link in a place that commands can write may be their doing, so it is not followed.
        let is_exposed = |path: &Path| {
            always.iter().chain(scope.writable_roots()).any(|other| path != other && path.starts_with(other))
        };
        let real = |path: &PathBuf| path.canonicalize().ok().filter(|real| real == path || !is_exposed(path));
        let mut confinement =
            Confinement { writable: always.iter().filter_map(real).collect(), network, ..Confinement::default() };
        confinement.writable.push(scratch.to_owned());

        for own in [folders.file_state(), folders.config.clone()] {
            // What does not exist cannot be guarded, and a command could then make it.
            if !own.exists() && (write || is_exposed(&own)) {
                create_private_dir(&own).map_err(|cause| Error::io(own.display(), &cause))?;
            }
        }
        if write { &mut confinement.writable } else { &mut confinement.guarded }
            .extend_from_slice(scope.writable_roots());
        confinement.guarded.extend([folders.config.clone(), folders.state.clone(), folders.cache.clone()]);

        let (denied, protected) = lock(&self.sensitive).paths(scope)?;
        let revealed = conditions.sandbox.revealed(scope)?;
        let (shown, hidden): (Vec<_>, Vec<_>) = denied.into_iter().partition(|path| revealed(path));
        let private =
            roots.settings_files.iter().chain([&folders.state]).filter(|path| path.symlink_metadata().is_ok()).cloned();
        confinement.hidden = hidden.into_iter().chain(private).chain(sockets(folders.user_home.as_deref())).collect();
        confinement.protected = [protected, shown].concat();

        // Programs look into files such as ~/.netrc unasked, and some fail if one is there but cannot be read.
        let is_in_home = |path: &&PathBuf| {
            folders.user_home.as_ref().is_some_and(|home| path.starts_with(home))
                && scope.root_of(path).is_none()
                && !scope.is_private(path)
                && path.is_file()
        };
        confinement.blank = confinement.hidden.iter().filter(is_in_home).cloned().collect();

        if !roots.outputs.is_dir() {
            create_private_dir(&roots.outputs).map_err(|cause| Error::io(roots.outputs.display(), &cause))?;
        }
        confinement.hidden.push(roots.all_outputs.clone());
        if write { &mut confinement.writable } else { &mut confinement.protected }.push(roots.outputs.clone());
        Ok(confinement)
    }
}
