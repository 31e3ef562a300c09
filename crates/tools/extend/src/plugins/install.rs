//! `plugin_install`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::exec::Isolation;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Output, Place, Plan, Requirement, Result, SelfTest, Subject, Tier, Tool,
    bail, server_name,
};

use super::document::{self, PLUGINS, SERVERS};
use super::folder::{self, Part};
use super::npm::Package;
use super::spec::Origin;
use super::swap::Swap;
use super::{Installed, Plugin};
use crate::drop_in::tool_folders;

const TIMEOUT: Duration = Duration::from_secs(600);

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

pub(crate) struct PreparedInstall {
    name: String,
    spec: String,
    origin: Origin,
    args: Option<Vec<String>>,
    env: Option<BTreeMap<String, String>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct InstallOutput {
    /// The plugin's name
    name: String,
    /// Where its files are. A server at a URL has none
    path: Option<String>,
    /// What was added to the settings
    config_entry: ConfigEntry,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum ConfigEntry {
    Server(ServerEntry),
    Folders(Plugin),
}

/// One `[mcp.servers.NAME]`.
#[derive(Default, Serialize, JsonSchema)]
struct ServerEntry {
    /// The program of an npm server
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// The address of a server on HTTP
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// The program's arguments
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Vec<String>>,
    /// The program's variables
    #[serde(skip_serializing_if = "Option::is_none")]
    env: Option<BTreeMap<String, String>>,
}

impl Output for InstallOutput {
    fn text(&self) -> String {
        self.text.clone()
    }
}

impl Tool for PluginInstall {
    type Args = Args;
    type Prepared = PreparedInstall;
    type Output = InstallOutput;

    fn declaration(&self) -> Declaration {
        let description = "Add an MCP server, drop-in tools or skills to toolrack. A person must approve it.";
        Declaration::new("plugin_install", description)
            .effect(Effect::Process, Tier::T4)
            .and_effect(Effect::External)
            .subject(Subject::None)
            .timeout(TIMEOUT)
            .keywords("extension npm package")
            .returns::<InstallOutput>()
            .self_test(self_test)
            .unlisted()
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedInstall>> {
        let spec = args.spec.trim().to_owned();
        let origin = Origin::parse(&spec, cx)?;

        let has_args = args.args.as_ref().is_some_and(|args| !args.is_empty());
        let has_env = args.env.as_ref().is_some_and(|env| !env.is_empty());
        if (has_args || has_env) && !matches!(origin, Origin::Npm(_)) {
            bail!(InvalidArguments, "args and env are for an npm package only");
        }

        let name = match &args.name {
            Some(name) if !name.trim().is_empty() => server_name(name),
            _ => server_name(&origin.default_name()),
        };
        let source_folder = match &origin {
            Origin::Folder(place) => Some(place.clone()),
            Origin::Npm(_) | Origin::Url(_) => None,
        };

        let install = PreparedInstall { name, spec, origin, args: args.args, env: args.env };
        Ok(Plan::new(install).reads(source_folder).changes_settings().starts_helper(["npm"], Isolation::Unconfined))
    }

    fn preview(&self, install: &PreparedInstall, cx: &Context) -> Result<Option<String>> {
        let details = match &install.origin {
            Origin::Npm(_) => {
                let options = json!({ "args": install.args, "env": install.env });
                format!("An MCP server, which will run with no sandbox, with {options}")
            }
            Origin::Url(_) => "An MCP server, whose address will be trusted even if it is private".into(),
            Origin::Folder(source) => {
                let lines: Vec<String> = folder::read(source, cx)?.iter().map(Part::describe).collect();
                lines.join("\n")
            }
        };
        Ok(Some(format!("Install {} as {}\n{details}", install.spec, install.name)))
    }

    async fn run(&self, install: PreparedInstall, cx: &Context) -> Result<InstallOutput> {
        match install.origin.clone() {
            Origin::Folder(source) => blocking(cx, move |cx| install.copy_folder(&source, cx)).await,
            Origin::Url(url) => blocking(cx, move |cx| install.add_url(url, cx)).await,
            Origin::Npm(package) => install.add_package(&package, cx).await,
        }
    }
}

fn self_test() -> SelfTest {
    SelfTest::new(json!({ "spec": "tea" }), Expectation::Says("Installed tea"))
        .given("tea/SKILL.md", "---\nname: tea\ndescription: Brew tea\n---\nBoil the water\n")
        .requiring(Requirement::OwnSettings)
}

/// Runs `work` off the async threads.
async fn blocking<T: Send + 'static>(
    cx: &Context,
    work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
) -> Result<T> {
    let own_cx = cx.clone();
    cx.with_files(move |_| work(&own_cx)).await
}

/// All but `add_package` block.
impl PreparedInstall {
    fn copy_folder(&self, source: &Place, cx: &Context) -> Result<InstallOutput> {
        let settings_folder = cx.view().settings_folder().to_owned();
        let parts = folder::read(source, cx)?;
        let swap = Swap::new(&settings_folder)?;
        check_tool_names(&parts, &settings_folder)?;

        let mut folders = Vec::new();
        for part in parts {
            part.stage(&swap)?;
            folders.push(part.folder);
        }
        let plugin = self.commit(swap, folders, None, cx)?;

        let text = format!("Installed {}: {} in {}.", self.name, plugin.folders.join(", "), settings_folder.display());
        let path = match plugin.folders.as_slice() {
            [only] => settings_folder.join(only),
            _ => settings_folder,
        };
        let path = Some(path.display().to_string());
        Ok(InstallOutput { name: self.name.clone(), path, config_entry: ConfigEntry::Folders(plugin), text })
    }

    fn add_url(&self, url: String, cx: &Context) -> Result<InstallOutput> {
        let swap = Swap::new(cx.view().settings_folder())?;
        let server = ServerEntry { url: Some(url), ..self.server_options() };
        self.commit(swap, Vec::new(), Some(&server), cx)?;

        let text = self.server_text(&self.name, cx);
        Ok(InstallOutput { name: self.name.clone(), path: None, config_entry: ConfigEntry::Server(server), text })
    }

    async fn add_package(self, package: &Package, cx: &Context) -> Result<InstallOutput> {
        let folder = format!("plugins/{}", self.name);
        let swap = blocking(cx, |cx| Swap::new(cx.view().settings_folder())).await?;
        let installed = package.install(swap.staging_path(&folder), cx).await;

        // A failure is passed on in there too, since dropping the swap deletes all that npm wrote.
        blocking(cx, move |cx| {
            let installed = installed?;
            let path = cx.view().settings_folder().join(&folder);
            let command = path.join(&installed.program).display().to_string();
            let server = ServerEntry { command: Some(command), ..self.server_options() };
            self.commit(swap, vec![folder], Some(&server), cx)?;

            let text = self.server_text(&format!("{} {}", self.name, installed.version), cx);
            let path = Some(path.display().to_string());
            Ok(InstallOutput { name: self.name, path, config_entry: ConfigEntry::Server(server), text })
        })
        .await
    }

    fn server_options(&self) -> ServerEntry {
        ServerEntry { args: self.args.clone(), env: self.env.clone(), ..ServerEntry::default() }
    }

    fn server_text(&self, title: &str, cx: &Context) -> String {
        let advice = if cx.is_open(Effect::Mcp) { "" } else { " They need --allow-mcp." };
        format!("Installed {title}. list_tools with category=mcp__{} shows its tools.{advice}", self.name)
    }

    /// Puts the staged `folders` in place of those of an earlier version, and records them. All of it lands, or none.
    fn commit(
        &self,
        mut swap: Swap,
        folders: Vec<String>,
        server: Option<&ServerEntry>,
        cx: &Context,
    ) -> Result<Plugin> {
        let name = &self.name;
        let plugin = Plugin { source: self.origin.source(), folders };
        let earlier = cx.session().with_view(|view| view.section::<Installed>().get(name).cloned());

        cx.files().cancel().commit()?;
        if let Some(earlier) = &earlier {
            for folder in &earlier.folders {
                swap.take_out(folder)?;
            }
        }
        for folder in &plugin.folders {
            swap.put_in(folder)?;
        }

        cx.settings_file()?.change(|settings| {
            let is_taken = match &earlier {
                Some(earlier) => earlier.source != plugin.source,
                None => document::has(settings, SERVERS, name),
            };
            if is_taken {
                bail!(Conflict, "another plugin or server is called {name}; give another name, or remove that one");
            }
            if let Some(server) = server {
                document::set(settings, SERVERS, name, server)?;
            }
            document::set(settings, PLUGINS, name, &plugin)
        })?;
        swap.commit();
        Ok(plugin)
    }
}

/// Fails if one of `parts` has the name of a drop-in tool that is in another folder.
fn check_tool_names(parts: &[Part], settings_folder: &Path) -> Result<()> {
    for existing in tool_folders(settings_folder) {
        let Ok(manifest) = &existing.manifest else { continue };
        for part in parts {
            if part.tool_name() == Some(&manifest.name) && settings_folder.join(&part.folder) != existing.path {
                bail!(Conflict, "the tool in {} is called {} already", existing.path.display(), manifest.name);
            }
        }
    }
    Ok(())
}
