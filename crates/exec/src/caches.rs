//! The caches of package managers, which every command may write.

use std::fs;
use std::path::{Path, PathBuf};

use crate::find_program;
use crate::home::path_in;

/// One cache. No setting or start-up script lies in any of its parts.
struct Cache {
    /// It is opened only if this is installed, or the workspace uses it.
    program: &'static str,
    /// The variable that moves it.
    variable: Option<&'static str>,
    /// Its usual place below home.
    usual: &'static str,
    /// The folders in it to open. The empty name is the whole.
    folders: &'static [&'static str],
    files: &'static [&'static str],
}

const fn whole(program: &'static str, variable: Option<&'static str>, usual: &'static str) -> Cache {
    Cache { program, variable, usual, folders: &[""], files: &[] }
}

const CACHES: &[Cache] = &[
    Cache {
        program: "cargo",
        variable: Some("CARGO_HOME"),
        usual: ".cargo",
        folders: &["registry", "git"],
        files: &[".package-cache", ".package-cache-mutate", ".global-cache"],
    },
    whole("npm", Some("npm_config_cache"), ".npm"),
    whole("npm", None, ".cache/node-gyp"),
    whole("corepack", None, ".cache/node/corepack"),
    whole("python3", Some("PIP_CACHE_DIR"), ".cache/pip"),
    whole("pwsh", None, ".cache/powershell"),
    whole("uv", Some("UV_CACHE_DIR"), ".cache/uv"),
    whole("go", Some("GOCACHE"), ".cache/go-build"),
    Cache { program: "go", variable: Some("GOPATH"), usual: "go", folders: &["pkg"], files: &[] },
    Cache {
        program: "gradle",
        variable: Some("GRADLE_USER_HOME"),
        usual: ".gradle",
        folders: &["caches", "wrapper", "daemon", "native", "notifications", "workers", "jdks", ".tmp"],
        files: &[],
    },
    Cache { program: "mvn", variable: None, usual: ".m2", folders: &["repository", "wrapper"], files: &[] },
    Cache { program: "pnpm", variable: Some("PNPM_HOME"), usual: PNPM_HOME, folders: &["store"], files: &[] },
    whole("pnpm", None, ".cache/pnpm"),
    whole("pnpm", None, ".local/state/pnpm"),
    whole("yarn", Some("YARN_CACHE_FOLDER"), ".cache/yarn"),
    whole("yarn", None, ".yarn/berry"),
    whole("bun", Some("BUN_INSTALL_CACHE_DIR"), ".bun/install/cache"),
    whole("poetry", Some("POETRY_CACHE_DIR"), ".cache/pypoetry"),
    whole("pre-commit", Some("PRE_COMMIT_HOME"), ".cache/pre-commit"),
    whole("virtualenv", None, ".cache/virtualenv"),
    whole("virtualenv", None, ".local/share/virtualenv"),
];

const PNPM_HOME: &str = if cfg!(target_os = "macos") { "Library/pnpm" } else { ".local/share/pnpm" };

/// A project that has this file uses that program, which then need not be on PATH.
const SIGNS_OF_USE: [(&str, &str); 9] = [
    ("gradlew", "gradle"),
    ("mvnw", "mvn"),
    (".pre-commit-config.yaml", "pre-commit"),
    ("uv.lock", "uv"),
    ("poetry.lock", "poetry"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];
/// Each of the first uses the second.
const ALSO_USED: [(&str, &str); 5] =
    [("poetry", "virtualenv"), ("pre-commit", "virtualenv"), ("tox", "virtualenv"), ("uvx", "uv"), ("bunx", "bun")];

/// PowerShell does not start without these, though it need not write them.
const POWERSHELL_FOLDERS: [&str; 2] = [".local/share/powershell/Modules", ".config/powershell"];

impl Cache {
    fn location(&self, home: Option<&Path>) -> Option<PathBuf> {
        if let Some(moved) = self.variable.and_then(path_in) {
            return Some(moved);
        }
        if let Some(name) = self.usual.strip_prefix(".cache/") {
            if let Some(system_cache) = path_in("XDG_CACHE_HOME") {
                return Some(system_cache.join(name));
            }
            if cfg!(target_os = "macos") {
                return Some(home?.join("Library/Caches").join(name));
            }
        }
        Some(crate::home::locate(self.usual, home?))
    }
}

/// The caches that a session has opened so far.
#[derive(Default)]
pub(crate) struct OpenCaches {
    programs: Vec<&'static str>,
    has_looked: bool,
    pub paths: Vec<PathBuf>,
}

impl OpenCaches {
    /// Opens those of the programs that are installed or that the workspace uses, unless that has been done.
    pub fn open_usual(&mut self, home: Option<&Path>, workspace: &Path) {
        if std::mem::replace(&mut self.has_looked, true) {
            return;
        }
        for program in all_programs() {
            let is_used = SIGNS_OF_USE.iter().any(|&(file, user)| user == program && workspace.join(file).exists());
            if !self.programs.contains(&program) && (is_used || find_program(program).is_some()) {
                self.open(program, home);
            }
        }
    }

    /// Opens those of the programs that a command names, as in `.venv/bin/uv` or `npx pnpm`.
    pub fn open_named(&mut self, command: &str, home: Option<&Path>) {
        for word in command.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)) {
            if let Some(program) = all_programs().find(|program| *program == word) {
                self.open(program, home);
            }
        }
    }

    /// A cache is made now, since a command could not make it.
    fn open(&mut self, program: &'static str, home: Option<&Path>) {
        if self.programs.contains(&program) {
            return;
        }
        self.programs.push(program);
        if let Some(home) = home.filter(|_| program == "pwsh") {
            for name in POWERSHELL_FOLDERS {
                let _ = fs::create_dir_all(home.join(name));
            }
        }

        for cache in CACHES.iter().filter(|cache| cache.program == program) {
            let Some(base) = cache.location(home) else { continue };
            // Going through the components drops a final separator.
            let part = |name: &str| base.join(name).components().collect::<PathBuf>();
            for folder in cache.folders {
                let _ = fs::create_dir_all(part(folder));
                self.paths.push(part(folder));
            }
            for file in cache.files {
                let _ = fs::File::create_new(part(file));
                self.paths.push(part(file));
            }
        }
        for (_, used) in ALSO_USED.into_iter().filter(|(user, _)| *user == program) {
            self.open(used, home);
        }
    }
}

fn all_programs() -> impl Iterator<Item = &'static str> {
    CACHES.iter().map(|cache| cache.program).chain(ALSO_USED.map(|(user, _)| user))
}
