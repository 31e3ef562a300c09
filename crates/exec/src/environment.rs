//! What a command is told: an allow list of toolrack's own variables, and some that keep it from waiting for a person.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use toolrack_sandbox::Confinement;

use super::{Command, Conditions};
use toolrack_fs::holds_credential;
use toolrack_fs::{Folders, Scope, create_private_dir};
use toolrack_types::{Result, bail, sha256};

pub(super) type Environment = BTreeMap<OsString, OsString>;

const ALLOWED: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO \
    CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS \
    VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION PYTHONPATH PIP_CACHE_DIR UV_CACHE_DIR \
    NVM_DIR NVM_BIN NODE_PATH VOLTA_HOME PNPM_HOME BUN_INSTALL npm_config_cache ASDF_DIR ASDF_DATA_DIR \
    GOPATH GOROOT GOCACHE GOMODCACHE GOFLAGS GOTOOLCHAIN JAVA_HOME GRADLE_USER_HOME DOTNET_ROOT GEM_HOME GEM_PATH \
    CC CXX CFLAGS CXXFLAGS LDFLAGS PKG_CONFIG_PATH LD_LIBRARY_PATH SDKROOT DEVELOPER_DIR \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL";

/// Programs on Windows do not start without most of these.
const ALLOWED_ON_WINDOWS: &str = "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS USERPROFILE USERNAME HOMEDRIVE HOMEPATH \
    APPDATA LOCALAPPDATA PROGRAM* COMMONPROGRAM* PSMODULEPATH PROCESSOR_* NUMBER_OF_PROCESSORS INCLUDE LIB";

const UNATTENDED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("PIP_NO_INPUT", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("NO_COLOR", "1"),
    // Otherwise the output so far of a Python program that is stopped would be lost in its buffer.
    ("PYTHONUNBUFFERED", "1"),
];

pub(super) fn for_command(command: &Command, conditions: &Conditions, scratch: &Path) -> Environment {
    let lists = [ALLOWED, if cfg!(windows) { ALLOWED_ON_WINDOWS } else { "" }];
    let added = conditions.shell.env_allow.iter().map(String::as_str);
    let allowed: Vec<&str> = lists.into_iter().flat_map(str::split_ascii_whitespace).chain(added).collect();
    let is_allowed = |name: &str| {
        allowed.iter().any(|one| {
            one.strip_suffix('*').map_or(*one == name || (cfg!(windows) && one.eq_ignore_ascii_case(name)), |start| {
                name.starts_with(start)
            })
        })
    };
    let mut all: Environment = UNATTENDED.iter().map(|(name, value)| (name.into(), value.into())).collect();
    if cfg!(windows) {
        all.extend(["TEMP", "TMP"].map(|name| (name.into(), scratch.into())));
        all.insert("PYTHONIOENCODING".into(), "utf-8".into());
    } else {
        all.extend([("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()), ("SHELL".into(), "/bin/sh".into())]);
    }
    all.insert("TERM".into(), if command.terminal { "xterm" } else { "dumb" }.into());
    // On Windows a name's case does not count, and PATH is usually Path.
    let own = env::vars_os().map(|(name, value)| (if cfg!(windows) { name.to_ascii_uppercase() } else { name }, value));
    all.extend(own.filter(|(name, _)| name != "TOOLRACK_TOKEN" && name.to_str().is_some_and(is_allowed)));
    all.extend([("TMPDIR".into(), scratch.into()), ("PWD".into(), command.cwd.clone().into())]);
    all.extend(command.env.iter().map(|(name, value)| (name.into(), value.into())));
    all
}

/// What a program needs to show a window. Commands do not get these.
pub fn desktop_variables() -> Vec<(String, String)> {
    const NAMES: [&str; 6] =
        ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_DATA_DIRS", "DBUS_SESSION_BUS_ADDRESS"];
    NAMES.into_iter().filter_map(|name| Some((name.into(), env::var(name).ok()?))).collect()
}

/// `path`, with the ending that it has on Windows, if it can be run.
fn executable(path: PathBuf) -> Option<PathBuf> {
    which::which(path).ok()
}

fn is_path(name: &str) -> bool {
    name.contains(std::path::is_separator)
}

/// A relative entry of PATH would let a file in the workspace stand in for `git` or `bash`.
fn search(name: &str, path: &OsStr) -> Option<PathBuf> {
    let absolute = env::join_paths(env::split_paths(path).filter(|folder| folder.is_absolute())).ok()?;
    which::which_in_global(name, Some(absolute)).ok()?.find(|program| program.is_absolute())
}

/// The program of this name on toolrack's own PATH.
pub fn find_program(name: &str) -> Option<PathBuf> {
    if is_path(name) { executable(name.into()) } else { search(name, &env::var_os("PATH")?) }
}

pub(super) fn resolve(command: &Command, env: &Environment) -> Result<PathBuf> {
    let find = |name: &String| match env.get(OsStr::new("PATH")) {
        Some(path) if !is_path(name) => search(name, path).or_else(|| find_program(name)),
        _ => Some(command.cwd.join(name)).filter(|file| file.exists()).or_else(|| executable(command.cwd.join(name))),
    };
    match (command.programs.iter().find_map(find), command.programs.first()) {
        (Some(program), _) => Ok(program),
        (None, Some(path)) if is_path(path) => {
            let advice = if path.contains(' ') { "; its arguments go in args" } else { "" };
            bail!(NotFound, "{path} does not exist{advice}")
        }
        (None, _) => bail!(Unavailable, "{} is not on PATH; {}", command.programs.join(" or "), command.remedy),
    }
}

/// The bare name by which a shell would have called the program, which is what `ps` and its own errors should show.
pub(super) fn name_on_path(command: &Command, words: &[OsString], env: &[(OsString, OsString)]) -> Option<OsString> {
    let (program, (_, path)) = (Path::new(words.first()?), env.iter().find(|(name, _)| name == "PATH")?);
    let name = command.programs.iter().find(|name| program.file_name() == Some(name.as_ref()))?;
    env::split_paths(path).any(|folder| Some(&*folder) == program.parent()).then(|| name.into())
}

/// Has git ignore the hidden files, on which `git add -A` would otherwise fail. The user's own excludes are kept.
pub(super) fn git_excludes(scope: &Scope, confinement: &Confinement, command: &Command) -> Vec<(OsString, OsString)> {
    let is_users = |path: &&PathBuf| !scope.is_private(path) && **path != scope.roots().all_outputs;
    let in_roots = confinement.hidden.iter().filter(|path| scope.root_of(path).is_some()).filter(is_users);
    let names: String =
        in_roots.filter_map(|path| Some(format!("\n{}", globset::escape(path.file_name()?.to_str()?)))).collect();
    if names.is_empty() || command.env.iter().any(|(name, _)| name.starts_with("GIT_CONFIG")) {
        return Vec::new();
    }
    let folders = &scope.roots().folders;
    let content = folders.user_home.as_deref().and_then(users_git_excludes).unwrap_or_default() + &names;
    let Some(file) = cached_file(folders, "git-excludes", &content) else { return Vec::new() };
    let variables = [("COUNT", "1".into()), ("KEY_0", "core.excludesFile".into()), ("VALUE_0", file.into())];
    variables.map(|(name, value)| (format!("GIT_CONFIG_{name}").into(), value)).into()
}

/// A copy of the hidden ~/.npmrc without its credentials, so that npm still knows the user's registry and proxy.
pub(super) fn npm_settings(scope: &Scope, confinement: &Confinement) -> Option<PathBuf> {
    let folders = &scope.roots().folders;
    let file = folders.user_home.as_ref()?.join(".npmrc");
    if !confinement.hidden.contains(&file) {
        return None;
    }
    let bytes = fs::read(file).ok()?;
    let mut kept = String::new();
    for line in String::from_utf8_lossy(&bytes).lines() {
        // A line that starts with // belongs to the login at one registry.
        let is_setting = line.contains('=') && !line.trim_start().starts_with(['#', ';', '/']);
        if is_setting && !holds_credential(line) {
            kept.push_str(line);
            kept.push('\n');
        }
    }
    cached_file(folders, "npmrc", &kept)
}

/// A file with this content in toolrack's cache, which commands can read and not write.
fn cached_file(folders: &Folders, name: &str, content: &str) -> Option<PathBuf> {
    let file = folders.cache.join(format!("{name}-{:.16}", sha256(content.as_bytes())));
    if !fs::read(&file).is_ok_and(|stored| stored == content.as_bytes()) {
        create_private_dir(&folders.cache).ok()?;
        fs::write(&file, content).ok()?;
    }
    Some(file)
}

fn users_git_excludes(home: &Path) -> Option<String> {
    // The search crate already knows where git looks for this file.
    let path = ignore::gitignore::gitconfig_excludes_path().unwrap_or_else(|| home.join(".config/git/ignore"));
    fs::read_to_string(path).ok()
}
