//! Where toolrack keeps its settings, state and cache.

use std::env;
use std::path::{Path, PathBuf};

use crate::paths::real_path;
use toolrack_types::{Result, bail, sha256};

const CALLERS: &str = "callers";

/// toolrack's own folders, as real paths. They are created on first use.
#[derive(Debug, Clone)]
pub struct Folders {
    /// Holds `config.toml`.
    pub config: PathBuf,
    /// The journal, the audit log and whatever else must last.
    pub state: PathBuf,
    /// What may be deleted at any time.
    pub cache: PathBuf,
    /// The user's home folder, if there is one.
    pub user_home: Option<PathBuf>,
    /// Whose they are, on a server that several callers share. `None` is the user who started toolrack.
    pub caller: Option<String>,
}

impl Folders {
    /// Everything under `home` or `TOOLRACK_HOME` if given, otherwise in the platform's usual places.
    pub fn locate(home: Option<&Path>) -> Result<Self> {
        let user_home = env::home_dir().and_then(|path| real_path(&path).ok());

        let toolrack_home = home.map(Path::to_owned).or_else(|| path_variable("TOOLRACK_HOME"));
        if let Some(home) = toolrack_home {
            let state = real_path(&home.join("state"))?;
            let cache = real_path(&home.join("cache"))?;
            return Ok(Self { config: real_path(&home)?, state, cache, user_home, caller: None });
        }

        if cfg!(windows)
            && let Some(roaming) = path_variable("APPDATA")
            && let Some(local) = path_variable("LOCALAPPDATA")
        {
            let config = real_path(&roaming.join("toolrack"))?;
            let state = real_path(&local.join("toolrack/state"))?;
            let cache = real_path(&local.join("toolrack/cache"))?;
            return Ok(Self { config, state, cache, user_home, caller: None });
        }

        let config = CONFIG.locate(user_home.as_deref())?;
        let state = STATE.locate(user_home.as_deref())?;
        let cache = CACHE.locate(user_home.as_deref())?;
        Ok(Self { config, state, cache, user_home, caller: None })
    }

    /// The default settings file.
    pub fn settings_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Holds the HTTP server's token, if toolrack made it.
    pub fn token_file(&self) -> PathBuf {
        self.state.join("token")
    }

    /// `file_cache_dir`: scratch files and long outputs, open to the tools.
    pub fn file_cache(&self) -> PathBuf {
        self.callers_part_of(&self.cache).join("files")
    }

    /// Where in `folder` the things are kept that no other caller may see.
    pub fn callers_part_of(&self, folder: &Path) -> PathBuf {
        match &self.caller {
            Some(name) => folder.join(CALLERS).join(format!("{:.24}", sha256(name.as_bytes()))),
            None => folder.into(),
        }
    }

    /// Whether `path` is in the `file_cache_dir` of another caller.
    pub(crate) fn is_another_callers(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.cache) else { return false };
        (below.starts_with(CALLERS) || below.starts_with("files")) && !path.starts_with(self.file_cache())
    }

    /// Whether `root` is `file_cache_dir` or `file_state_dir`.
    pub fn is_file_folder(&self, root: &Path) -> bool {
        root.ends_with("files") && (root == self.file_cache() || root == self.file_state())
    }

    /// `file_state_dir`: lasting files, open to the tools.
    pub fn file_state(&self) -> PathBuf {
        self.state.join("files")
    }
}

/// Where one of the folders usually is: as its XDG variable says, or else below the user's home.
struct UsualPlace {
    variable: &'static str,
    on_linux: &'static str,
    on_macos: &'static str,
}

const CONFIG: UsualPlace = UsualPlace {
    variable: "XDG_CONFIG_HOME",
    on_linux: ".config/toolrack",
    on_macos: "Library/Application Support/toolrack",
};
const STATE: UsualPlace = UsualPlace {
    variable: "XDG_STATE_HOME",
    on_linux: ".local/state/toolrack",
    on_macos: "Library/Application Support/toolrack/state",
};
const CACHE: UsualPlace =
    UsualPlace { variable: "XDG_CACHE_HOME", on_linux: ".cache/toolrack", on_macos: "Library/Caches/toolrack" };

impl UsualPlace {
    fn locate(&self, user_home: Option<&Path>) -> Result<PathBuf> {
        if let Some(base) = path_variable(self.variable)
            && base.is_absolute()
        {
            return real_path(&base.join("toolrack"));
        }

        let Some(user_home) = user_home else {
            bail!(Unavailable, "there is no home folder; set TOOLRACK_HOME");
        };
        let below_home = if cfg!(target_os = "macos") { self.on_macos } else { self.on_linux };
        real_path(&user_home.join(below_home))
    }
}

/// An empty variable counts as unset.
fn path_variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name)?;
    if value.is_empty() { None } else { Some(value.into()) }
}
