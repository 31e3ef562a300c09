//! Installing an npm package that is an MCP server.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use toolrack_api::exec::{Command, Keep};
use toolrack_api::fs::create_private_dir;
use toolrack_api::{Context, Error, Result, bail};

const MAX_SPEC_BYTES: usize = 300;
const ARCHIVE_EXTENSIONS: [&str; 3] = [".tgz", ".tar", ".tar.gz"];
const INSTALL_OPTIONS: [&str; 6] =
    ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--global=false", "--loglevel=error"];
const KEPT_OUTPUT_BYTES: usize = 2000;
/// What npm adds to the name of a program in `node_modules/.bin`.
const PROGRAM_EXTENSION: &str = if cfg!(windows) { ".cmd" } else { "" };

#[derive(Clone)]
pub(super) struct Package {
    /// `NAME` or `@SCOPE/NAME`.
    pub name: String,
    version: Option<String>,
}

pub(super) struct InstalledPackage {
    /// Relative to the folder that it was installed in.
    pub program: String,
    pub version: String,
}

/// What is read of a `package.json`. npm lets its members have more than one type.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PackageJson {
    /// An object whose keys name the programs, or the path of the only program, which has the package's name.
    bin: Value,
    version: Value,
}

impl Package {
    /// Only a name in the registry: npm would also take a path, a URL or a git repository.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, version) = match text.rsplit_once('@') {
            // An `@` at the start is that of a scope.
            Some((name, version)) if !name.is_empty() => (name, Some(version)),
            _ => (text, None),
        };

        let is_archive = ARCHIVE_EXTENSIONS.iter().any(|extension| text.ends_with(extension));
        if !is_package_name(name) || !version.is_none_or(is_version) || is_archive || text.len() > MAX_SPEC_BYTES {
            bail!(
                InvalidArguments,
                "{text:.100} is no package; write npm:NAME or npm:@SCOPE/NAME, and @VERSION after it if you want one"
            );
        }
        Ok(Self { name: name.into(), version: version.map(Into::into) })
    }

    /// Its name without the words that all servers have, such as `everything` or `playwright`.
    pub fn short_name(&self) -> String {
        let words: Vec<&str> =
            self.unscoped_name().split('-').filter(|word| !matches!(*word, "mcp" | "server")).collect();
        let distinctive = words.join("-");
        if !distinctive.is_empty() {
            return distinctive;
        }
        match self.name.split_once('/') {
            Some((scope, _)) => scope.trim_start_matches('@').into(),
            None => self.name.clone(),
        }
    }

    fn unscoped_name(&self) -> &str {
        match self.name.split_once('/') {
            Some((_, name)) => name,
            None => &self.name,
        }
    }

    /// Installs it in `folder`, with no install script run.
    pub async fn install(&self, folder: PathBuf, cx: &Context) -> Result<InstalledPackage> {
        let project = folder.clone();
        cx.with_files(move |_| create_project(&project).map_err(|cause| Error::io(project.display(), &cause))).await?;

        self.run_npm(&folder, cx).await?;

        let package = self.clone();
        cx.with_files(move |_| package.inspect(&folder)).await
    }

    async fn run_npm(&self, folder: &Path, cx: &Context) -> Result<()> {
        let wanted = format!("{}@{}", self.name, self.version.as_deref().unwrap_or("latest"));
        let mut args = vec!["install"];
        args.extend(INSTALL_OPTIONS);
        args.extend(["--", &wanted]);

        let mut command = Command::new("npm", args, folder);
        command.remedy = "install Node.js";
        command.env = npm_config_variables();
        command.keep = Keep::Exact(KEPT_OUTPUT_BYTES);

        cx.progress(&format!("npm install {wanted}"));
        let finished = cx.commands().output(command).await?;
        if finished.exit_code == Some(0) {
            return Ok(());
        }

        let stderr = String::from_utf8_lossy(&finished.stderr);
        if stderr.contains("E404") || stderr.contains("ETARGET") {
            bail!(NotFound, "the registry has no {wanted}");
        }
        bail!(Failed, "npm did not install {wanted}: {}", stderr.trim())
    }

    /// What npm has put in `folder`. This blocks.
    fn inspect(&self, folder: &Path) -> Result<InstalledPackage> {
        let file = folder.join("node_modules").join(&self.name).join("package.json");
        let bytes = fs::read(file).unwrap_or_default();
        let package_json: PackageJson = serde_json::from_slice(&bytes).unwrap_or_default();

        let Some(program) = self.choose_program(&package_json, folder) else {
            bail!(Unsupported, "{} has no program to run, so it is not an MCP server", self.name);
        };
        Ok(InstalledPackage { program, version: package_json.version.as_str().unwrap_or_default().into() })
    }

    /// Of several programs, one with `mcp` in its name is taken first, and then the one that is named like the package.
    fn choose_program(&self, package_json: &PackageJson, folder: &Path) -> Option<String> {
        let own_name = self.unscoped_name();
        let mut names: Vec<&str> = match &package_json.bin {
            Value::Object(programs) => programs.keys().map(String::as_str).collect(),
            _ => vec![own_name],
        };
        names.retain(|name| !name.contains('/') && folder.join(program_path(name)).is_file());

        let best = names.into_iter().min_by_key(|name| (!name.contains("mcp"), *name != own_name))?;
        Some(program_path(best))
    }
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn is_package_name(text: &str) -> bool {
    if let Some(scoped) = text.strip_prefix('@')
        && let Some((scope, name)) = scoped.split_once('/')
    {
        return is_word(scope) && is_word(name);
    }
    is_word(text)
}

/// A version, a tag or a simple range, such as `1.2.3+build`, `next` or `^1.*`.
fn is_version(text: &str) -> bool {
    let without_operator = text.trim_start_matches(['^', '~', '=', '>', '<']);
    is_word(&without_operator.replace(['+', '*'], "x"))
}

fn program_path(name: &str) -> String {
    format!("node_modules/.bin/{name}{PROGRAM_EXTENSION}")
}

/// Without a `package.json`, npm would look for a project in the folders above.
fn create_project(folder: &Path) -> io::Result<()> {
    create_private_dir(folder)?;
    fs::write(folder.join("package.json"), "{\"private\": true}\n")
}

/// The user's settings for npm, such as its registry. A program does not otherwise inherit them.
fn npm_config_variables() -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        if let Ok(name) = name.into_string()
            && name.to_ascii_lowercase().starts_with("npm_config_")
            && let Ok(value) = value.into_string()
        {
            variables.push((name, value));
        }
    }
    variables
}
