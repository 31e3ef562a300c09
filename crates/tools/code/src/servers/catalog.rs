//! Which programs could serve a file, and which folder they would serve.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolrack_api::exec::{Command, find_program};
use toolrack_api::fs::{Scope, canonical};
use toolrack_api::util::sha256;
use toolrack_api::{Result, bail};

use crate::settings::{ServerSettings, Settings};

/// The languages that one kind of server takes.
struct Family {
    extensions: &'static [&'static str],
    /// A folder with one of these is a project. A change to any of them means a new start.
    project_files: &'static [&'static str],
    /// The extensions of other files that its sources can name, and so depend on.
    imported: &'static [&'static str],
    /// The names of its programs, the preferred first.
    programs: &'static [&'static str],
    remedy: &'static str,
}

const FAMILIES: [Family; 5] = [
    Family {
        extensions: &["py", "pyi"],
        project_files: &["pyproject.toml", "ty.toml", "pyrightconfig.json", "setup.py", "setup.cfg"],
        imported: &[],
        programs: &["ty", "pyright-langserver", "basedpyright-langserver"],
        remedy: "ty or pyright",
    },
    Family {
        extensions: &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"],
        project_files: &["package.json", "tsconfig.json", "jsconfig.json"],
        imported: &["json", "jsonc", "vue", "svelte", "astro"],
        programs: &["tsc", "tsgo", "typescript-language-server"],
        remedy: "TypeScript 7, or typescript-language-server",
    },
    Family {
        extensions: &["rs"],
        project_files: &["Cargo.toml", "Cargo.lock", "rust-project.json", "build.rs"],
        imported: &["in"],
        programs: &["rust-analyzer"],
        remedy: "rust-analyzer",
    },
    Family {
        extensions: &["go"],
        project_files: &["go.mod", "go.work", "go.sum"],
        imported: &["h"],
        programs: &["gopls"],
        remedy: "gopls",
    },
    Family {
        extensions: &["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"],
        project_files: &["compile_commands.json", "compile_flags.txt", ".clangd"],
        imported: &["inl", "inc", "ipp", "tpp", "tcc", "txx", "def", "cuh"],
        programs: &["clangd"],
        remedy: "clangd",
    },
];

pub(super) const PYTHON_ENVIRONMENTS: [&str; 2] = [".venv", "venv"];
/// Where a project keeps programs of its own.
const PROGRAM_FOLDERS: [&str; 5] = [".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts", "node_modules/.bin"];

/// A program that may be a language server.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Program {
    pub name: String,
    pub path: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub options: Value,
    /// A shell script that starts it, in the same sandbox.
    pub launcher: Option<&'static str>,
    /// It finds the project's files by itself. Any other is shown those that mention a name before it is asked about that.
    pub finds_files: bool,
    /// It knows no file but those that it is shown, and those that they include.
    pub needs_each_file: bool,
    /// It says when it has loaded the project.
    pub reports_status: bool,
    /// It has TypeScript's `tsserver` behind it, which can be asked for diagnostics.
    pub wraps_tsserver: bool,
    /// Nothing is known about it, so it is not asked while it reports work in progress.
    pub is_unknown: bool,
    /// What its diagnostics leave out.
    pub caveat: Option<&'static str>,
}

impl Program {
    /// What starts it.
    pub fn command(&self, root: &Path) -> Command {
        let mut command = Command::new(&self.path, &self.args, root);
        if let Some(script) = self.launcher {
            // The server stays on the list, so that the sandbox shows its files.
            command.programs.insert(0, "/bin/sh".into());
            command.args.splice(..0, ["-c", script, &self.name, &self.path].map(Into::into));
        }
        command.env.clone_from(&self.env);
        command.network = Some(false);
        command
    }
}

/// A folder and a language, with the programs that could serve them.
#[derive(Clone, PartialEq)]
pub(crate) struct Project {
    pub root: PathBuf,
    pub extensions: Vec<String>,
    pub project_files: &'static [&'static str],
    /// They are tried in turn.
    pub programs: Vec<Program>,
}

fn extension_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn family_of(path: &Path) -> Option<&'static Family> {
    FAMILIES.iter().find(|family| family.extensions.contains(&extension_of(path).as_str()))
}

fn extensions_of(server: &ServerSettings) -> Vec<String> {
    server.extensions.iter().map(|written| written.trim_start_matches(['*', '.']).to_ascii_lowercase()).collect()
}

/// Whether there could be a server for files of this kind.
pub(crate) fn is_served(path: &Path, settings: &Settings) -> bool {
    family_of(path).is_some()
        || settings.servers.values().any(|server| extensions_of(server).contains(&extension_of(path)))
}

impl Project {
    /// Fails, with words that can follow "since", if there is no program for the file.
    pub fn of(file: &Path, scope: &Scope, settings: &Settings) -> Result<Self> {
        let Some(top) = scope.root_of(file) else { bail!(Unavailable, "the file is outside the roots") };
        // From the nearest up.
        let folders: Vec<&Path> = file.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
        let extension = extension_of(file);
        let family = family_of(file);
        let project_files = family.map_or(&[][..], |family| family.project_files);
        let root = root_among(&folders, project_files).unwrap_or(top).to_owned();

        if let Some((name, server)) =
            settings.servers.iter().find(|(_, server)| extensions_of(server).contains(&extension))
        {
            let programs = vec![configured(name, server, &root, scope)];
            return Ok(Self { root, extensions: extensions_of(server), project_files, programs });
        }
        let Some(family) = family.filter(|_| settings.find_servers) else {
            bail!(Unavailable, "[code.servers] in the settings has no language server for .{extension} files");
        };

        let programs = find_programs(family, &folders, &root, scope);
        if programs.is_empty() {
            bail!(Unavailable, "no language server is installed ({})", family.remedy);
        }
        Ok(Self {
            root,
            extensions: family.extensions.iter().map(|&known| known.into()).collect(),
            project_files,
            programs,
        })
    }

    /// Whether the file is in its language.
    pub fn serves(&self, path: &Path) -> bool {
        let Some(extension) = path.extension() else { return false };
        self.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
    }

    /// Whether it is in another language, and a source can import it by its name.
    pub fn may_import(&self, path: &Path) -> bool {
        let family = FAMILIES.iter().find(|family| family.project_files == self.project_files);
        family.is_some_and(|family| family.imported.contains(&extension_of(path).as_str()))
    }

    pub fn is_project_file(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // One tsconfig can extend another.
        let name = if name.starts_with("tsconfig.") && name.ends_with(".json") { "tsconfig.json" } else { &name };
        self.project_files.contains(&name)
    }
}

/// The outermost project, so that references are found in all its packages. One with its own Python environment stands alone.
fn root_among<'a>(folders: &[&'a Path], project_files: &[&str]) -> Option<&'a Path> {
    let is_python = project_files.contains(&"pyproject.toml");
    let has_environment =
        |folder: &&&Path| PYTHON_ENVIRONMENTS.iter().any(|name| folder.join(name).join("pyvenv.cfg").exists());
    let is_project = |folder: &&&Path| project_files.iter().any(|name| folder.join(name).exists());
    let with_environment = folders.iter().find(has_environment).filter(|_| is_python);
    with_environment.or_else(|| folders.iter().rfind(is_project)).copied()
}

/// The project's own come before those on PATH.
fn find_programs(family: &Family, folders: &[&Path], root: &Path, scope: &Scope) -> Vec<Program> {
    let own: Vec<PathBuf> = folders.iter().flat_map(|folder| PROGRAM_FOLDERS.map(|name| folder.join(name))).collect();
    let on_path: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();

    let mut programs: Vec<Program> = Vec::new();
    for places in [own, on_path] {
        let places: Vec<&PathBuf> = places.iter().filter(|place| place.is_absolute() && place.is_dir()).collect();
        for name in family.programs {
            for place in &places {
                if let Some(path) = find_program(&place.join(name).to_string_lossy())
                    && (*name != "tsc" || is_native_typescript(&path))
                {
                    programs.push(known_program(name, &path, root, scope));
                }
            }
        }
    }
    // A project that has configured pyright means to be checked by it.
    if root.join("pyrightconfig.json").exists() {
        programs.sort_by_key(|program| program.name == "ty");
    }
    programs
}

/// Before version 7, TypeScript has a `tsserver`, which does not speak the protocol.
fn is_native_typescript(tsc: &Path) -> bool {
    let beside_its_target = canonical(tsc).map(|real| real.with_file_name("tsserver"));
    !beside_its_target.is_ok_and(|tsserver| tsserver.exists())
}

/// How to run the program of this name.
fn known_program(name: &str, path: &Path, root: &Path, scope: &Scope) -> Program {
    let words = |text: &str| text.split(' ').map(String::from).collect();
    let mut program = Program { name: name.into(), path: path.to_string_lossy().into(), ..Program::default() };
    // It can write only temporary files.
    let hash = sha256(root.as_os_str().as_encoded_bytes());
    let own_folder = scope.roots().folders.file_cache().join(format!("tmp/{name}-{hash:.12}"));
    let own_folder: String = own_folder.to_string_lossy().into();
    match name {
        "ty" => {
            program.env = vec![("XDG_CACHE_HOME".into(), own_folder)];
            program.args = words("server");
            program.finds_files = true;
        }
        "pyright-langserver" | "basedpyright-langserver" => {
            program.name = name.replace("-langserver", "");
            program.args = words("--stdio");
            let mut pythons = PROGRAM_FOLDERS.iter().map(|folder| root.join(folder).join("python"));
            if let Some(python) = pythons.find(|python| python.exists()) {
                program.options = json!({ "python": { "pythonPath": python } });
            }
        }
        "tsc" | "tsgo" => {
            program.name = "TypeScript".into();
            program.args = words("--lsp --stdio");
        }
        "typescript-language-server" => {
            program.wraps_tsserver = true;
            program.args = words("--stdio");
            program.options =
                json!({ "disableAutomaticTypingAcquisition": true, "tsserver": { "useSyntaxServer": "never" } });
        }
        "rust-analyzer" => {
            program.env = vec![("CARGO_TARGET_DIR".into(), own_folder), ("CARGO_NET_OFFLINE".into(), "true".into())];
            program.env.extend(env::var("RUST_SRC_PATH").map(|path| ("RUST_SRC_PATH".into(), path)));
            // The results of `cargo check` come with no version, so they could be stale.
            program.options = json!({
                "checkOnSave": false,
                "cachePriming": { "enable": false },
                "diagnostics": { "experimental": { "enable": true } },
            });
            program.finds_files = true;
            program.launcher = cfg!(unix).then_some(include_str!("rust-analyzer.sh"));
            program.reports_status = true;
            program.caveat = Some("rust-analyzer finds fewer faults than cargo check");
        }
        "gopls" => {
            program.env = vec![("GOPROXY".into(), "off".into()), ("GOPLSCACHE".into(), own_folder)];
            program.options = json!({ "pullDiagnostics": true });
            program.finds_files = true;
        }
        // Its background index is not told of changes, so only what it is shown counts.
        "clangd" => {
            program.args =
                words("--background-index=false --use-dirty-headers --limit-references=0 --rename-file-limit=0");
            program.needs_each_file = true;
            let databases = ["compile_commands.json", "build/compile_commands.json", "compile_flags.txt"];
            if !databases.iter().any(|name| root.join(name).exists()) {
                program.caveat = Some("there is no compile_commands.json, so clangd guesses the flags");
                let includes = [root.to_owned(), root.join("include"), root.join("src")];
                program.options = json!({ "fallbackFlags": includes.map(|folder| format!("-I{}", folder.display())) });
            }
        }
        _ => program.is_unknown = true,
    }
    program
}

/// A program that is known by its name keeps what is known about it, and the settings add to that.
fn configured(name: &str, server: &ServerSettings, root: &Path, scope: &Scope) -> Program {
    let mut path = PathBuf::from(&server.command);
    if let (Ok(rest), Some(home)) = (path.strip_prefix("~"), &scope.roots().folders.user_home) {
        path = home.join(rest);
    }
    let path = find_program(&path.to_string_lossy()).unwrap_or(path);
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();

    let mut program = known_program(&stem, &path, root, scope);
    if program.is_unknown {
        program.name = name.into();
    }
    if !server.args.is_empty() {
        program.args.clone_from(&server.args);
    }
    program.env.extend(server.env.clone());
    for (key, value) in server.options.as_object().into_iter().flatten() {
        program.options[key] = value.clone();
    }
    program
}
