//! The caches of package managers, which every command may write.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::find_program;

/// One cache. No program or setting lies in any of its parts.
struct Cache {
    /// It is opened only if this is installed.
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
];

/// PowerShell does not start without these, though it need not write them.
const POWERSHELL_FOLDERS: [&str; 2] = [".local/share/powershell/Modules", ".config/powershell"];

fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

impl Cache {
    fn location(&self, home: Option<&Path>) -> Option<PathBuf> {
        if let Some(moved) = self.variable.and_then(folder_in) {
            return Some(moved);
        }
        if let Some(name) = self.usual.strip_prefix(".cache/") {
            if let Some(system_cache) = folder_in("XDG_CACHE_HOME") {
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
pub(crate) fn package_caches(home: Option<&Path>) -> Vec<PathBuf> {
    if let Some(home) = home
        && find_program("pwsh").is_some()
    {
        for name in POWERSHELL_FOLDERS {
            let _ = fs::create_dir_all(home.join(name));
        }
    }
    let mut all = Vec::new();
    for cache in CACHES.iter().filter(|cache| find_program(cache.program).is_some()) {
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
