//! What a command is told: an allow list of toolrack's own variables, and some that keep it from waiting for a person.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::Path;

use toolrack_net::Destination;

use crate::home::{settings, without_credentials_in_urls};
use crate::{Command, Conditions};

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

/// Where SDKs are, and where package managers keep their caches.
const ALLOWED_PLACES: &str = "ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK_HOME ANDROID_NDK_ROOT FLUTTER_ROOT MAVEN_HOME \
    YARN_CACHE_FOLDER BUN_INSTALL_CACHE_DIR POETRY_CACHE_DIR PRE_COMMIT_HOME";

/// Where packages come from. A command gets these without the user and password that an address may hold.
const MIRRORS: &str = "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL \
    UV_EXTRA_INDEX_URL npm_config_registry NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER \
    COREPACK_NPM_REGISTRY GOPROXY GONOPROXY GOPRIVATE GOSUMDB GONOSUMDB RUSTUP_DIST_SERVER RUSTUP_UPDATE_ROOT";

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

fn allowed_names(conditions: &Conditions) -> Vec<&str> {
    let mut names: Vec<&str> = ALLOWED.split_ascii_whitespace().collect();
    names.extend(ALLOWED_PLACES.split_ascii_whitespace());
    if cfg!(windows) {
        names.extend(ALLOWED_ON_WINDOWS.split_ascii_whitespace());
    }
    names.extend(conditions.shell.env_allow.iter().map(String::as_str));
    names
}

fn name_matches(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None if cfg!(windows) => pattern.eq_ignore_ascii_case(name),
        None => pattern == name,
    }
}

pub(super) fn for_command(command: &Command, conditions: &Conditions, scratch: &Path) -> Environment {
    let mut all: Environment = UNATTENDED.iter().map(|(name, value)| (name.into(), value.into())).collect();
    if cfg!(windows) {
        all.extend(["TEMP", "TMP"].map(|name| (name.into(), scratch.into())));
        all.insert("PYTHONIOENCODING".into(), "utf-8".into());
    } else {
        all.extend([("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()), ("SHELL".into(), "/bin/sh".into())]);
    }
    all.insert("TERM".into(), if command.terminal { "xterm" } else { "dumb" }.into());

    let allowed = allowed_names(conditions);
    for (name, value) in env::vars_os() {
        // On Windows a name's case does not count, and PATH is usually Path.
        let name = if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        let Some(text) = name.to_str() else { continue };
        if text != "TOOLRACK_TOKEN" && allowed.iter().any(|pattern| name_matches(pattern, text)) {
            all.insert(name, value);
        } else if MIRRORS.split_ascii_whitespace().any(|mirror| name_matches(mirror, text)) {
            all.insert(name, without_credentials_in_urls(&value.to_string_lossy()).into());
        }
    }

    all.extend([("TMPDIR".into(), scratch.into()), ("PWD".into(), command.cwd.clone().into())]);
    all.extend(command.env.iter().map(|(name, value)| (name.into(), value.into())));
    all
}

/// The hosts of the package mirrors that the user's variables and settings name.
pub fn package_mirrors(home: Option<&Path>) -> Vec<Destination> {
    let mut lines: Vec<String> = MIRRORS.split_ascii_whitespace().filter_map(|name| env::var(name).ok()).collect();
    let settings = home.map(settings::of_package_managers).unwrap_or_default();
    lines.extend(settings.lines().filter(|line| names_a_mirror(line)).map(String::from));

    let mut mirrors = Vec::new();
    for line in lines.iter().map(|line| without_credentials_in_urls(line)) {
        for word in line.split(|c: char| c.is_whitespace() || "\"'<>,|=+".contains(c)) {
            if word.starts_with("http")
                && word.contains("://")
                && let Ok(mirror) = Destination::parse(word)
                && !mirrors.contains(&mirror)
            {
                mirrors.push(mirror);
            }
        }
    }
    mirrors
}

/// Settings hold other addresses too, such as those in the variables that they give to builds.
fn names_a_mirror(line: &str) -> bool {
    const KEYS: [&str; 9] =
        ["registry", "registryserver", "index", "index-url", "goproxy", "channel_alias", "url", "<url>", "mirror"];
    let Some((before, _)) = line.split_once("http://").or(line.split_once("https://")) else { return false };
    let key = before.trim_end_matches([' ', '\t', '=', ':', '"', '\'', '[']);
    let key = key.strip_suffix("sparse+").unwrap_or(key).trim_end_matches([' ', '=', '"', '\'']);
    let key = key.trim().to_ascii_lowercase();
    // A list can go on over several lines.
    matches!(&*key, "" | "-") || KEYS.iter().any(|known| key == *known || (*known != "url" && key.ends_with(known)))
}

/// What a program needs to show a window. Commands do not get these.
pub fn desktop_variables() -> Vec<(String, String)> {
    const NAMES: [&str; 6] =
        ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_DATA_DIRS", "DBUS_SESSION_BUS_ADDRESS"];
    NAMES.into_iter().filter_map(|name| Some((name.into(), env::var(name).ok()?))).collect()
}
