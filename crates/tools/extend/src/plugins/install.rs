//! `plugin_install`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolrack_api::exec::Isolation;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Place, Plan, Rendered, Requirement, Result, SelfTest, Subject, Tier,
    Tool, bail, server_name,
};

use super::npm::Package;
use super::swap::Swap;
use super::{Installed, document, folder};

const SERVERS: &[&str] = &["mcp", "servers"];

pub(crate) struct PluginInstall;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// npm:PACKAGE[@VERSION] or the URL of an MCP server, or a folder of drop-in tools or skills
    spec: String,
    /// Default: from spec
    name: Option<String>,
    /// For an npm server's command line
    args: Option<Vec<String>>,
    /// For an npm server. Write a secret as ${VARIABLE}
    env: Option<BTreeMap<String, String>>,
}

#[derive(Clone)]
enum Origin {
    Npm(Package),
    Url(String),
    Folder(Place),
}

#[derive(Clone)]
pub(crate) struct Install {
    name: String,
    origin: Origin,
    /// What tells an upgrade from another plugin of the same name.
    source: String,
    spec: String,
    /// `args` and `env`.
    options: Value,
}

impl Install {
    /// Puts the staged folders in place of those of an earlier version, and records them. All of it lands, or none.
    fn land(&self, mut swap: Swap, folders: &[String], server: Option<&Value>, cx: &Context) -> Result<()> {
        let Self { name, source, .. } = self;
        let earlier = cx.session().with_view(|view| view.section::<Installed>().get(name).cloned());
        cx.files().cancel().commit()?;
        earlier.iter().flat_map(|plugin| &plugin.folders).try_for_each(|folder| swap.take_away(folder))?;
        folders.iter().try_for_each(|folder| swap.bring(folder))?;
        cx.settings_file()?.change(|settings| {
            if earlier.as_ref().map_or(document::has(settings, SERVERS, name), |earlier| earlier.source != *source) {
                bail!(Conflict, "another plugin or server is called {name}; give another name, or remove that one");
            }
            server.map_or(Ok(()), |server| document::set(settings, SERVERS, name, server))?;
            document::set(settings, &["plugins"], name, &json!({ "source": source, "folders": folders }))
        })?;
        swap.keep();
        Ok(())
    }

    fn of_folder(&self, source: &Place, base: &Path, cx: &Context) -> Result<Rendered> {
        let (parts, swap) = (folder::read(cx.files(), source, cx)?, Swap::new(base)?);
        for (other, manifest) in crate::drop_in::read_all(&base.join("tools")) {
            let clashes = |part: &&folder::Part| {
                part.tool_name() == manifest.as_ref().ok().map(|tool| &*tool.name) && base.join(&part.folder) != other
            };
            if let Some(name) = parts.iter().find(clashes).and_then(folder::Part::tool_name) {
                bail!(Conflict, "the tool in {} is called {name} already", other.display());
            }
        }
        parts.iter().try_for_each(|part| part.stage(&swap))?;
        let folders: Vec<String> = parts.into_iter().map(|part| part.folder).collect();
        self.land(swap, &folders, None, cx)?;
        let path = if let [only] = &folders[..] { base.join(only) } else { base.into() };
        Ok(Rendered {
            text: format!("Installed {}: {} in {}.", self.name, folders.join(", "), base.display()),
            data: json!({ "name": self.name, "path": path.display().to_string(), "config_entry": { "source": self.source, "folders": folders } }),
        })
    }
}

impl Tool for PluginInstall {
    type Args = Args;
    type Prepared = Install;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        Declaration::new(
            "plugin_install",
            "Add an MCP server, drop-in tools or skills to toolrack. A person must approve it.",
        )
        .effect(Effect::Process, Tier::T4)
        .and_effect(Effect::External)
        .subject(Subject::None)
        .timeout(Duration::from_secs(600))
        .keywords("extension npm package")
        .self_test(|| {
            SelfTest::new(json!({ "spec": "tea" }), Expectation::Says("Installed tea"))
                .given("tea/SKILL.md", "---\nname: tea\ndescription: Brew tea\n---\nBoil the water\n")
                .requiring(Requirement::OwnSettings)
        })
        .unlisted()
    }

    async fn plan(&self, Args { spec, name, args, env }: Args, cx: &Context) -> Result<Plan<Install>> {
        let spec = spec.trim().to_owned();
        let (origin, source, usual_name) =
            if let Some(package) = spec.strip_prefix("npm:").map(Package::parse).transpose()? {
                (Origin::Npm(package.clone()), format!("npm:{}", package.name), package.short_name())
            } else if let Some(("http" | "https", rest)) = spec.split_once("://") {
                let mut labels = rest.split(['/', ':', '?']).next().unwrap_or_default().split('.');
                let site = labels
                    .find(|label| !matches!(*label, "mcp" | "api" | "www"))
                    .filter(|label| label.starts_with(char::is_alphabetic));
                (Origin::Url(spec.clone()), spec.clone(), site.unwrap_or("server").into())
            } else {
                let place = cx.resolve(&spec)?;
                let (path, name) = (
                    place.path().display().to_string(),
                    place.path().file_name().unwrap_or_default().to_string_lossy().into(),
                );
                (Origin::Folder(place), path, name)
            };
        let has_options =
            args.as_ref().is_some_and(|args| !args.is_empty()) || env.as_ref().is_some_and(|env| !env.is_empty());
        if has_options && !matches!(origin, Origin::Npm(_)) {
            bail!(InvalidArguments, "args and env are for an npm package only");
        }
        let read = if let Origin::Folder(place) = &origin { Some(place.clone()) } else { None };
        let name = server_name(&name.filter(|name| !name.trim().is_empty()).unwrap_or(usual_name));
        let install = Install { name, origin, source, spec, options: json!({ "args": args, "env": env }) };
        Ok(Plan::new(install).reads(read).changes_settings().starts_helper(["npm"], Isolation::Unconfined))
    }

    fn preview(&self, Install { name, origin, spec, options, .. }: &Install, cx: &Context) -> Result<Option<String>> {
        let details = match origin {
            Origin::Npm(_) => format!("An MCP server, which will run with no sandbox, with {options}"),
            Origin::Url(_) => "An MCP server, whose address will be trusted even if it is private".into(),
            Origin::Folder(source) => {
                folder::read(cx.files(), source, cx)?.iter().map(folder::Part::describe).collect::<Vec<_>>().join("\n")
            }
        };
        Ok(Some(format!("Install {spec} as {name}\n{details}")))
    }

    async fn run(&self, install: Install, cx: &Context) -> Result<Rendered> {
        let (base, inner, name) = (cx.view().settings_folder().to_owned(), cx.clone(), install.name.clone());
        let (swap, folders, mut server, version) = match install.origin.clone() {
            Origin::Folder(source) => return cx.with_files(move |_| install.of_folder(&source, &base, &inner)).await,
            Origin::Url(url) => (Swap::new(&base)?, Vec::new(), json!({ "url": url }), String::new()),
            Origin::Npm(package) => {
                let (swap, folder) = (Swap::new(&base)?, format!("plugins/{name}"));
                let (program, version) = package.install(&swap.staged(&folder), cx).await?;
                let command = base.join(&folder).join(program).display().to_string();
                (swap, vec![folder], json!({ "command": command }), format!(" {version}"))
            }
        };
        for (key, value) in install.options.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            server[key] = value.clone();
        }
        let path = folders.first().map(|folder| base.join(folder).display().to_string());
        let server =
            cx.with_files(move |_| install.land(swap, &folders, Some(&server), &inner).map(|()| server)).await?;
        let needs = if cx.is_open(Effect::Mcp) { "" } else { " They need --allow-mcp." };
        let text = format!("Installed {name}{version}. list_tools with category=mcp__{name} shows its tools.{needs}");
        Ok(Rendered { data: json!({ "name": name, "path": path, "config_entry": server }), text })
    }
}
