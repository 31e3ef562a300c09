//! The tools in `tools/NAME/` beside the settings. They are read for each request, so a change needs no restart.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolrack_api::exec::{Command, Isolation, Keep};
use toolrack_api::fs::Access;
use toolrack_api::{
    Added, Context, Declaration, Effect, Plan, Rendered, Result, Source, Standing, Subject, Tier, Tool, View, bail,
    clip, error, portable,
};

use crate::manifest::{self, Manifest};

const GROUP: &str = "custom";
const MAX_OUTPUT_BYTES: usize = 16 << 20;

pub(crate) struct DropIns;

/// Each folder that has a manifest, with what that holds or what is wrong with it.
pub(crate) fn read_all(tools: &Path) -> Vec<(PathBuf, Result<Manifest, String>)> {
    let entries = tools.read_dir().into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> = entries
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .collect();
    folders.sort_unstable();
    let read = |folder: PathBuf| {
        let file = folder.join(manifest::FILE);
        let manifest = match file.metadata().ok()? {
            found if !found.is_file() || found.len() > manifest::MAX_BYTES as u64 => {
                Err("it is not a small file".into())
            }
            _ => std::fs::read(file).map_err(|cause| cause.to_string()).and_then(|bytes| Manifest::parse(&bytes)),
        };
        Some((folder, manifest))
    };
    folders.into_iter().filter_map(read).collect()
}

/// A broken tool keeps its name and group if they can be made out, so that settings which name them stay valid.
fn field_of_broken(folder: &Path, key: &str) -> Option<String> {
    let file = Some(folder.join(manifest::FILE)).filter(|file| file.is_file())?;
    let value = |line: &str| {
        Some(line.strip_prefix(key)?.trim_start().strip_prefix('=')?.split(['"', '\'']).nth(1)?.to_owned())
    };
    std::fs::read_to_string(file).ok()?.lines().find_map(value).filter(|name| toolrack_api::is_tool_name(name))
}

impl Source for DropIns {
    fn tools(&self, view: View) -> Vec<Added> {
        let (mut found, mut tools) = (read_all(&view.settings_folder().join("tools")), Vec::<Added>::new());
        found.sort_by_key(|(_, manifest)| manifest.is_err());
        for (folder, manifest) in found {
            let is_taken = |name: &str| view.is_built_in(name) || tools.iter().any(|tool| tool.name() == name);
            let fault = match manifest {
                Ok(manifest) if is_taken(&manifest.name) => format!("another tool is called {}", manifest.name),
                Ok(mut manifest) => {
                    let folder = toolrack_api::fs::canonical(&folder).unwrap_or(folder);
                    // A manifest that a model could write must not be a way round --allow-process.
                    if view.scope().standing_of(&folder, true, Access::Write) == Standing::Inside {
                        manifest.tier = manifest.tier.max(Some(Tier::T3));
                    }
                    tools.push(Added::new(
                        &manifest.group.clone().unwrap_or(GROUP.into()),
                        DropIn { folder, manifest: Ok(manifest) },
                    ));
                    continue;
                }
                Err(fault) => fault,
            };
            let by_folder = portable(&folder.file_name().unwrap_or_default().to_string_lossy());
            let name =
                field_of_broken(&folder, "name").into_iter().chain([by_folder.clone()]).find(|name| !is_taken(name));
            let group = field_of_broken(&folder, "group").unwrap_or(GROUP.into());
            let broken = Broken {
                name: name.unwrap_or(format!("{by_folder:.56}-broken")),
                fault: format!("{} is broken: {fault}", folder.join(manifest::FILE).display()),
            };
            tools.push(Added::new(&group, DropIn { folder, manifest: Err(broken) }));
        }
        tools
    }

    fn has_everyday_tools(&self) -> bool {
        true
    }
}

struct Broken {
    name: String,
    fault: String,
}

struct DropIn {
    folder: PathBuf,
    manifest: Result<Manifest, Broken>,
}

impl Tool for DropIn {
    type Args = Map<String, Value>;
    type Prepared = (Manifest, Value);
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        let declare = |name, description, tier| {
            Declaration::new(name, description).effect(Effect::Process, tier).subject(Subject::None)
        };
        match &self.manifest {
            Ok(Manifest { name, description, input_schema, tier, timeout_secs, .. }) => {
                declare(name, clip(description.trim(), 2000), tier.unwrap_or(Tier::T3))
                    .schema(input_schema.clone())
                    .timeout(Duration::from_secs(timeout_secs.map_or(30, |seconds| seconds.get().into())))
            }
            Err(Broken { name, fault }) => {
                declare(name, "A drop-in tool that is broken.".into(), Tier::T3).broken(fault.clone())
            }
        }
    }

    async fn plan(&self, args: Self::Args, _: &Context) -> Result<Plan<Self::Prepared>> {
        let (manifest, args) =
            (self.manifest.as_ref().map_err(|broken| error!(Unavailable, "{}", broken.fault))?, Value::from(args));
        let unusable = |cause| {
            error!(Unavailable, "input_schema in {} is broken: {cause}", self.folder.join(manifest::FILE).display())
        };
        if let Err(fault) = jsonschema::validator_for(&manifest.input_schema).map_err(unusable)?.validate(&args) {
            bail!(InvalidArguments, "arguments{}: {}", fault.instance_path(), fault.masked());
        }
        Ok(Plan::new((manifest.clone(), args)).starts_helper(manifest.command.first(), Isolation::Sandboxed))
    }

    async fn run(&self, (Manifest { name, command, .. }, args): Self::Prepared, cx: &Context) -> Result<Rendered> {
        let mut command =
            Command::new(command.first().cloned().unwrap_or_default(), command.iter().skip(1), &self.folder);
        command.env = vec![("TOOLRACK_WORKSPACE".into(), cx.scope().roots().base().display().to_string())];
        command.stdin = Some(format!("{args}\n").into());
        command.keep = Keep::Exact(MAX_OUTPUT_BYTES / 2);
        let finished = cx.commands().output(command).await?;
        let (code, is_cut) = (finished.exit_code, finished.is_stdout_cut);
        let [stdout, stderr] = [&finished.stdout, &finished.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let text = stdout.trim_start_matches('\u{feff}').trim_end();
        match code {
            Some(0) if is_cut => {
                bail!(TooLarge, "{name} ran, but wrote over {} MiB; ask it for less", MAX_OUTPUT_BYTES >> 20)
            }
            Some(0) => {}
            Some(code) => bail!(
                Failed,
                "{name} exited with {code}: {}",
                if stderr.trim().is_empty() { text } else { stderr.trim() }
            ),
            None => bail!(Cancelled, "{name} was ended"),
        }
        let data =
            serde_json::from_str(text).ok().filter(Value::is_object).unwrap_or_else(|| json!({ "content": text }));
        Ok(Rendered { data, text: if text.is_empty() { "Done, with no output.".into() } else { text.into() } })
    }
}
