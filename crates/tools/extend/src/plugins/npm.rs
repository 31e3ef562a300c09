//! Installing an npm package that is an MCP server.

use std::fs;
use std::path::Path;

use serde_json::Value;
use toolrack_api::exec::{Command, Keep};
use toolrack_api::fs::create_private_dir;
use toolrack_api::{Context, Error, Result, bail, error};

#[derive(Clone)]
pub(crate) struct Package {
    pub name: String,
    version: Option<String>,
}

impl Package {
    /// Only a name in the registry: npm would also take a path, a URL or a git repository.
    pub fn parse(text: &str) -> Result<Self> {
        let split = text.rfind('@').filter(|&at| at > 0).map(|at| (&text[..at], Some(&text[at + 1..])));
        let (name, version) = split.unwrap_or((text, None));
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.bytes().all(|c| c.is_ascii_alphanumeric() || b"._-".contains(&c))
        };
        let is_name = name
            .strip_prefix('@')
            .and_then(|scoped| scoped.split_once('/'))
            .map_or(is_word(name), |(scope, own)| is_word(scope) && is_word(own));
        let is_version =
            |version: &str| is_word(&version.trim_start_matches(['^', '~', '=', '>', '<']).replace(['+', '*'], "x"));
        let is_archive = [".tgz", ".tar", ".tar.gz"].iter().any(|ending| text.ends_with(ending));
        if !is_name || !version.is_none_or(is_version) || is_archive || text.len() > 300 {
            bail!(
                InvalidArguments,
                "{text:.100} is no package; write npm:NAME or npm:@SCOPE/NAME, and @VERSION after it if you want one"
            );
        }
        Ok(Self { name: name.into(), version: version.map(Into::into) })
    }

    /// Its name without the words that all servers have, such as `everything` or `playwright`.
    pub fn short_name(&self) -> String {
        let (scope, own) = self.name.split_once('/').unwrap_or(("", &self.name));
        let words: Vec<&str> = own.split('-').filter(|word| !matches!(*word, "mcp" | "server")).collect();
        [words.join("-"), scope.trim_start_matches('@').into()]
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or(own.into())
    }

    /// Installs it in `folder`, with no install script run. Gives its program, relative to `folder`, and its version.
    pub async fn install(&self, folder: &Path, cx: &Context) -> Result<(String, String)> {
        // Without this file npm would look for a project in the folders above.
        let made =
            create_private_dir(folder).and_then(|()| fs::write(folder.join("package.json"), "{\"private\": true}\n"));
        made.map_err(|cause| Error::io(folder.display(), &cause))?;
        let wanted = format!("{}@{}", self.name, self.version.as_deref().unwrap_or("latest"));
        let args = [
            "install",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--no-update-notifier",
            "--global=false",
            "--loglevel=error",
            "--",
            &wanted,
        ];
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut command = Command::new("npm", args, folder);
        command.remedy = "install Node.js";
        command.env = variables.filter(|(name, _)| name.to_ascii_lowercase().starts_with("npm_config_")).collect();
        command.keep = Keep::Exact(2000);
        cx.progress(&format!("npm install {wanted}"));
        let finished = cx.commands().output(command).await?;
        let said = String::from_utf8_lossy(&finished.stderr);
        match finished.exit_code {
            Some(0) => {}
            _ if said.contains("E404") || said.contains("ETARGET") => bail!(NotFound, "the registry has no {wanted}"),
            _ => bail!(Failed, "npm did not install {wanted}: {}", said.trim()),
        }
        let facts = fs::read(folder.join("node_modules").join(&self.name).join("package.json")).unwrap_or_default();
        let (facts, own) = (
            serde_json::from_slice::<Value>(&facts).unwrap_or_default(),
            self.name.rsplit('/').next().unwrap_or_default(),
        );
        let names: Vec<&str> =
            facts["bin"].as_object().map_or(vec![own], |programs| programs.keys().map(String::as_str).collect());
        let ending = if cfg!(windows) { ".cmd" } else { "" };
        let programs = names.into_iter().map(|name| (name, format!("node_modules/.bin/{name}{ending}")));
        let found = programs.filter(|(name, path)| !name.contains('/') && folder.join(path).is_file());
        let (_, program) = found
            .min_by_key(|(name, _)| (!name.contains("mcp"), *name != own))
            .ok_or_else(|| error!(Unsupported, "{} has no program to run, so it is not an MCP server", self.name))?;
        Ok((program, facts["version"].as_str().unwrap_or_default().into()))
    }
}
