//! Where toolrack keeps its settings, state and cache.

use std::env;
use std::path::{Path, PathBuf};

use crate::paths::real_path;
use toolrack_types::{Result, error};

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
}

impl Folders {
    /// Everything under `home` or `TOOLRACK_HOME` if given, otherwise in the platform's usual places.
    pub fn locate(home: Option<&Path>) -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user_home = env::home_dir().and_then(|path| real_path(&path).ok());
        if let Some(home) = home.map(Path::to_owned).or_else(|| variable("TOOLRACK_HOME")) {
            let (state, cache) = (real_path(&home.join("state"))?, real_path(&home.join("cache"))?);
            return Ok(Self { config: real_path(&home)?, state, cache, user_home });
        }
        if let Some((roaming, local)) = variable("APPDATA").zip(variable("LOCALAPPDATA")).filter(|_| cfg!(windows)) {
            let [config, state, cache] =
                [roaming.join("toolrack"), local.join("toolrack/state"), local.join("toolrack/cache")]
                    .map(|path| real_path(&path));
            return Ok(Self { config: config?, state: state?, cache: cache?, user_home });
        }
        let folder = |xdg, linux: &str, macos: &str| {
            let usual = if cfg!(target_os = "macos") { macos } else { linux };
            let path = variable(xdg)
                .filter(|path| path.is_absolute())
                .map(|path| path.join("toolrack"))
                .or_else(|| Some(user_home.as_ref()?.join(usual)))
                .ok_or_else(|| error!(Unavailable, "there is no home folder; set TOOLRACK_HOME"))?;
            real_path(&path)
        };
        let config = folder("XDG_CONFIG_HOME", ".config/toolrack", "Library/Application Support/toolrack")?;
        let state = folder("XDG_STATE_HOME", ".local/state/toolrack", "Library/Application Support/toolrack/state")?;
        let cache = folder("XDG_CACHE_HOME", ".cache/toolrack", "Library/Caches/toolrack")?;
        Ok(Self { config, state, cache, user_home })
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
        self.cache.join("files")
    }

    /// Whether `root` is `file_cache_dir` or `file_state_dir`.
    pub fn is_file_folder(&self, root: &Path) -> bool {
        root.ends_with("files") && root.parent().is_some_and(|parent| parent == self.cache || parent == self.state)
    }

    /// `file_state_dir`: lasting files, open to the tools.
    pub fn file_state(&self) -> PathBuf {
        self.state.join("files")
    }
}
