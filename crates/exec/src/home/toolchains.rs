//! Finding the compilers, interpreters and other programs that the user has installed in home.

use std::env;
use std::path::{Path, PathBuf};

use super::{Followed, SHARED_FOLDERS, locate};

/// Where version managers and installers put programs, and where programs keep what they have downloaded to run.
const USUAL_PLACES: &str = ".rustup .cargo/bin .cargo/env .pyenv .local/bin .local/lib .local/include .local/pipx \
    .local/share/pipx .local/share/uv/python .local/share/uv/tools .local/share/virtualenvs .local/share/pypoetry \
    .local/share/hatch .virtualenvs .rye .pixi miniconda3 anaconda3 miniforge3 mambaforge micromamba .conda/envs \
    .nvm .config/nvm .fnm .local/share/fnm .volta .nodenv .npm-global .yarn/bin .config/yarn/global .bun/bin \
    .bun/install/global .deno/bin .local/share/pnpm .cache/ms-playwright .cache/puppeteer \
    .cache/Cypress .asdf .tool-versions .mise .local/share/mise .local/state/mise .proto .rbenv .rvm .rubies .gem \
    .local/share/gem .sdkman .jenv .jdks .m2/toolchains.xml .goenv go/bin .dotnet .nuget/packages .ghcup .opam .juliaup \
    .swiftly .nix-profile .linuxbrew Android/Sdk .local/share/powershell/Modules .terminfo .fonts \
    .local/share/fonts .python-version .node-version .ruby-version";

/// The variables that reach commands and that name programs, libraries or certificates.
const VARIABLES: &str = "RUSTUP_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYTHONPATH NVM_DIR NODE_PATH VOLTA_HOME PNPM_HOME \
    ASDF_DIR ASDF_DATA_DIR GOROOT GOMODCACHE JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH PKG_CONFIG_PATH LD_LIBRARY_PATH \
    SDKROOT DEVELOPER_DIR ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK_HOME ANDROID_NDK_ROOT FLUTTER_ROOT MAVEN_HOME \
    CARGO_TARGET_DIR SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO \
    PIP_CERT CARGO_HTTP_CAINFO";

/// The scripts of skills are run by commands. Each entry of these may be a link.
const SKILL_FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];

/// A folder with one of these beside its `bin` is an installation.
const LIBRARY_FOLDERS: [&str; 5] = ["lib", "lib64", "libexec", "pkg", "packages"];

/// Settings that an installation can have of its own, and the folders in which a version manager keeps installations.
const OWN_SETTINGS: [&str; 4] = ["etc/npmrc", ".condarc", "condarc", "pip.conf"];
const VERSION_FOLDERS: [&str; 7] =
    ["versions", "versions/node", "envs", "installs/node", "installs/nodejs", "installs/python", "node-versions"];

/// What a session has found.
pub(crate) struct Toolchains {
    pub paths: Vec<Followed>,
    /// The settings files inside them, which may hold credentials.
    pub settings: Vec<PathBuf>,
}

/// All that may be in home, with the links that lead there. `is_writable` says where a command could have made a link.
pub(crate) fn find(home: &Path, is_writable: &dyn Fn(&Path) -> bool) -> Toolchains {
    let mut paths: Vec<PathBuf> = USUAL_PLACES.split_ascii_whitespace().map(|usual| locate(usual, home)).collect();
    for variable in VARIABLES.split_ascii_whitespace() {
        paths.extend(paths_in(variable));
    }
    for name in SKILL_FOLDERS {
        paths.extend(links_in(&home.join(name)));
        paths.push(home.join(name));
    }

    let mut found: Vec<Followed> = paths.iter().filter_map(|path| Followed::from(path)).collect();
    for folder in paths_in("PATH").iter().filter_map(|folder| Followed::from(folder)) {
        if is_writable(&folder.real) || folder.passes_through(is_writable) {
            continue;
        }
        found.extend(installation_of(&folder.real, home));
        // The system's own folders are large, and do not lead into home.
        if folder.real.starts_with(home) || folder.real.starts_with("/usr/local") {
            for link in links_in(&folder.real) {
                found.extend(of_program(&link, home));
            }
        }
        found.push(folder);
    }

    found.retain(|path| !path.passes_through(is_writable) && !is_too_wide(&path.real, home));
    found.retain(|path| path.real.starts_with(home) || path.links.iter().any(|link| link.path.starts_with(home)));
    let settings = found.iter().flat_map(|path| settings_in(&path.real)).collect();
    Toolchains { paths: found, settings }
}

fn settings_in(folder: &Path) -> Vec<PathBuf> {
    let mut installations = vec![folder.to_owned()];
    for entries in VERSION_FOLDERS.iter().filter_map(|name| folder.join(name).read_dir().ok()) {
        for entry in entries.flatten() {
            installations.extend([entry.path().join("installation"), entry.path()]);
        }
    }
    let candidates = installations.iter().flat_map(|top| OWN_SETTINGS.map(|name| top.join(name)));
    candidates.filter(|path| path.is_file()).collect()
}

/// A program, and what it needs beside it.
pub(crate) fn of_program(path: &Path, home: &Path) -> Vec<Followed> {
    let Some(program) = Followed::from(path) else { return Vec::new() };
    let mut found = Vec::new();
    // A virtual environment's interpreter is a link, and needs what lies around the link.
    let places = program.links.iter().map(|link| &link.path).chain([&program.real]);
    for folder in places.filter_map(|place| place.parent()).filter(|folder| folder.starts_with(home)) {
        found.extend(installation_of(folder, home));
        if !is_too_wide(folder, home) {
            found.extend(Followed::from(folder));
        }
    }
    found.push(program);
    found
}

/// What belongs to the programs in `bin`.
fn installation_of(bin: &Path, home: &Path) -> Vec<Followed> {
    if let Some(packages) = bin.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
        return Followed::from(packages).into_iter().collect();
    }
    let Some(top) = bin.parent().filter(|top| top.starts_with(home) && !is_too_wide(top, home)) else {
        return Vec::new();
    };
    let libraries: Vec<Followed> = LIBRARY_FOLDERS.iter().filter_map(|name| Followed::from(&top.join(name))).collect();
    let is_named_like_one = ["bin", "sbin", "shims", "condabin"].iter().any(|name| bin.ends_with(name));
    if !is_named_like_one {
        return Vec::new();
    }
    // One of the user's projects can be on PATH too, and the rest of it stays hidden.
    if libraries.is_empty() || (top.join(".git").exists() && !top.ends_with("flutter")) {
        return libraries;
    }
    Followed::from(top).into_iter().collect()
}

/// These hold the files of many programs, or the user's own.
pub(crate) fn is_too_wide(folder: &Path, home: &Path) -> bool {
    let mut names = SHARED_FOLDERS.iter().chain(&["Documents", "Downloads", "Desktop", "Library"]);
    home.starts_with(folder) || folder.strip_prefix(home).is_ok_and(|rest| names.any(|name| rest == Path::new(name)))
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default()).filter(|path| path.is_absolute()).collect()
}

fn links_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let links = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    links.map(|entry| entry.path()).collect()
}
