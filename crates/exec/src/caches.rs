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
    whole("yarn", Some("YARN_CACHE_FOLDER"), ".cache/yarn"),
    whole("yarn", None, ".yarn/berry"),
    whole("bun", Some("BUN_INSTALL_CACHE_DIR"), ".bun/install/cache"),
    whole("poetry", Some("POETRY_CACHE_DIR"), ".cache/pypoetry"),
    whole("pre-commit", Some("PRE_COMMIT_HOME"), ".cache/pre-commit"),
];

const PNPM_HOME: &str = if cfg!(target_os = "macos") { "Library/pnpm" } else { ".local/share/pnpm" };

/// A project that has this file uses that program, which then need not be on PATH.
const SIGNS_OF_USE: [(&str, &str); 3] =
    [("gradlew", "gradle"), ("mvnw", "mvn"), (".pre-commit-config.yaml", "pre-commit")];

/// PowerShell does not start without these, though it need not write them.
const POWERSHELL_FOLDERS: [&str; 2] = [".local/share/powershell/Modules", ".config/powershell"];

impl Cache {
    fn is_wanted(&self, workspace: &Path) -> bool {
        let is_used =
            SIGNS_OF_USE.iter().any(|&(file, program)| program == self.program && workspace.join(file).exists());
        is_used || find_program(self.program).is_some()
    }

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
        Some(home?.join(self.usual))
    }
}

/// The caches of the package managers that are installed. They are made now, since a command could not make them.
pub(crate) fn package_caches(home: Option<&Path>, workspace: &Path) -> Vec<PathBuf> {
    if let Some(home) = home
        && find_program("pwsh").is_some()
    {
        for name in POWERSHELL_FOLDERS {
            let _ = fs::create_dir_all(home.join(name));
        }
    }
    let mut all = Vec::new();
    for cache in CACHES.iter().filter(|cache| cache.is_wanted(workspace)) {
        let Some(base) = cache.location(home) else { continue };
        // Going through the components drops a final separator.
        let part = |name: &str| base.join(name).components().collect::<PathBuf>();
        for folder in cache.folders {
            let _ = fs::create_dir_all(part(folder));
            all.push(part(folder));
        }
        for file in cache.files {
            let _ = fs::File::create_new(part(file));
            all.push(part(file));
        }
    }
    all
}
