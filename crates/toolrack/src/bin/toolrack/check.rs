//! `toolrack check`: one live call a tool, under the user's flags and settings but in scratch folders.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use toolrack::{ErrorCode, Result, ToolInfo, Toolrack};
use toolrack_core::{Probe, Proof, clip, error};

use crate::args::Flags;
use crate::{say, say_table};

pub async fn check(rack: &Toolrack, flags: &Flags, names: &[String], as_json: bool) -> Result<bool> {
    let inventory = flags.session(rack).inventory();
    let named = names.iter().map(|name| rack.inner().tool_name(name)).collect::<Result<Vec<_>>>()?;
    let mut chosen: Vec<&ToolInfo> =
        named.iter().filter_map(|name| inventory.iter().find(|tool| tool.name == *name)).collect();
    if names.is_empty() {
        chosen = inventory.iter().collect();
    }
    let mut rows = Vec::new();
    for tool in chosen {
        let (status, detail) = match (&tool.reason, tool.definition.probe()) {
            (Some(reason), _) => ("skipped", reason.clone()),
            (_, None) => ("skipped", "it declares no probe".into()),
            (_, Some(probe)) if probe.contacts_outside && names.is_empty() => {
                ("skipped", format!("it contacts an outside service; run toolrack check {}", tool.name))
            }
            (_, Some(probe)) => match run(rack, flags, &tool.name, probe).await {
                Ok(proof) => ("pass", proof),
                Err(error) if matches!(error.code, ErrorCode::Denied | ErrorCode::Unavailable) => {
                    ("skipped", error.message)
                }
                Err(error) => ("fail", error.to_string()),
            },
        };
        rows.push([tool.name.clone(), status.into(), detail]);
    }
    if as_json {
        let row = |[tool, status, detail]: &[String; 3]| json!({ "tool": tool, "status": status, "detail": detail });
        say(format_args!("{:#}", rows.iter().map(row).collect::<Value>()));
    } else {
        say_table(&rows);
    }
    Ok(rows.iter().all(|[_, status, _]| status != "fail"))
}

/// Gives what proved the tool.
async fn run(rack: &Toolrack, flags: &Flags, tool: &str, mut probe: Probe) -> Result<String> {
    let no_scratch = |cause| error!(Failed, "cannot make a scratch workspace: {cause}");
    let scratch = tempfile::Builder::new().prefix("toolrack-check-").tempdir().map_err(no_scratch)?;
    let workspace = scratch.path().join("work");
    fs::create_dir(&workspace).and_then(|()| create_files(&workspace, &probe)).map_err(no_scratch)?;
    let settings =
        flags.config.clone().or_else(|| Some(rack.inner().folders().settings_file()).filter(|file| file.exists()));
    let builder = flags.builder().workspace(&workspace).home(scratch.path().join("home"));
    let session = flags.session(&settings.iter().fold(builder, toolrack::Builder::settings_file).build()?);

    for (earlier, args) in probe.before {
        let mut result = session.call(earlier, args).await?.data;
        probe.taken.into_iter().for_each(|key| probe.args[key] = result[key].take());
    }
    let reply = session.call(tool, probe.args).await?;
    if reply.data["available"] == false {
        return Err(error!(Unavailable, "{}", reply.text));
    }
    match probe.proof {
        Proof::Says(wanted) if reply.text.contains(wanted) => Ok(format!("answered with {wanted:?}")),
        Proof::Says(wanted) => Err(error!(Failed, "expected {wanted:?} in {:?}", clip(&reply.text, 200))),
        Proof::File(name, wanted) => match fs::read_to_string(workspace.join(name)) {
            Ok(found) if found == wanted => Ok(format!("{name} holds {wanted:?}")),
            found => Err(error!(Failed, "expected {wanted:?} in {name}, found {found:?}")),
        },
    }
}

fn create_files(workspace: &Path, probe: &Probe) -> std::io::Result<()> {
    probe.files.iter().try_for_each(|(name, content)| {
        let path = workspace.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content))
    })
}
