//! What a command still sees of the user's home, which is hidden: its `toolchains`, and the `settings` of git and package
//! managers without their credentials.

mod credentials;
pub(crate) mod settings;
pub(crate) mod toolchains;

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use toolrack_fs::sys;
use toolrack_sandbox::Link;

pub(crate) use credentials::without_credentials_in_urls;

/// The folders in home in which each program has a folder of its own.
pub(crate) const SHARED_FOLDERS: [&str; 5] = [".cache", ".config", ".local", ".local/share", ".local/state"];

const MAX_LINKS: usize = 40;

/// A path with its links followed.
#[derive(Debug, Clone)]
pub(crate) struct Followed {
    pub real: PathBuf,
    /// The links on the way. In a hidden folder they must be made again for the path to lead there.
    pub links: Vec<Link>,
}

impl Followed {
    /// `None` if nothing is at the end.
    pub fn from(path: &Path) -> Option<Self> {
        if sys::is_real_path(path) {
            return Some(Self { real: path.components().collect(), links: Vec::new() });
        }
        let mut followed = Self { real: PathBuf::new(), links: Vec::new() };
        let mut pending: Vec<_> = path.iter().rev().map(OsStr::to_owned).collect();
        while let Some(name) = pending.pop() {
            if name == Component::ParentDir.as_os_str() {
                followed.real.pop();
                continue;
            }
            if name == Component::CurDir.as_os_str() {
                continue;
            }

            followed.real.push(name);
            if followed.real.symlink_metadata().ok()?.is_symlink() {
                if followed.links.len() == MAX_LINKS {
                    return None;
                }
                let target = followed.real.read_link().ok()?;
                pending.extend(target.iter().rev().map(OsStr::to_owned));
                followed.links.push(Link { path: followed.real.clone(), target });
                followed.real.pop();
            }
        }
        Some(followed)
    }

    /// A link in a place that commands can write may be their doing, and lead anywhere.
    pub fn passes_through(&self, is_writable: impl Fn(&Path) -> bool) -> bool {
        self.links.iter().any(|link| is_writable(&link.path))
    }
}

/// The absolute path in an environment variable.
pub(crate) fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Where `usual`, a path below home, is for this user.
pub(crate) fn locate(usual: &str, home: &Path) -> PathBuf {
    const MOVED_BY: [(&str, &str); 6] = [
        ("XDG_CONFIG_HOME", ".config/"),
        ("XDG_DATA_HOME", ".local/share/"),
        ("XDG_STATE_HOME", ".local/state/"),
        ("XDG_CACHE_HOME", ".cache/"),
        ("CARGO_HOME", ".cargo/"),
        ("GRADLE_USER_HOME", ".gradle/"),
    ];
    for (variable, start) in MOVED_BY {
        if let Some(rest) = usual.strip_prefix(start)
            && let Some(moved) = path_in(variable)
        {
            return moved.join(rest);
        }
    }
    home.join(usual)
}
