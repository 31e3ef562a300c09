//! `skill_load`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::fs::{Files, Walk};
use toolrack_api::{Context, Expectation, Rendered, Result, SelfTest, Tool, clip, tool_fn};

use crate::library::{Library, Skill};

#[derive(Deserialize, JsonSchema)]
struct Args {
    name: String,
    /// The byte to go on from, in a long skill
    offset: Option<usize>,
}

pub(crate) fn tool() -> impl Tool {
    let declaration =
        crate::declare("skill_load", "Get a skill's instructions. skill_resource reads the files that they name.")
            .self_test(|| {
                crate::with_a_skill(SelfTest::new(json!({ "name": "probe" }), Expectation::Says("Boil the water")))
            });
    tool_fn(declaration, load)
}

/// The skill's other files, relative to its root.
pub(crate) fn resources(files: &Files, skill: &Skill) -> Vec<String> {
    let (root, walk) = (skill.root.path(), Walk { no_ignore: true, max_depth: Some(4), all_kinds: false });
    let found = files
        .also_reading(root)
        .walk(&skill.root, walk, &|path, _| !path.ends_with("node_modules") && !path.ends_with("__pycache__"));
    let others = found.iter().flat_map(|(found, _)| found).filter(|file| file.path() != skill.file);
    others.filter_map(|file| Some(file.path().strip_prefix(root).ok()?.display().to_string())).collect()
}

async fn load(Args { name, offset }: Args, cx: Context) -> Result<Rendered> {
    let skill = Library::read(&cx).await?.take(&name)?;
    let (resources, skill) = cx.with_files(move |files| Ok((resources(files, &skill), skill))).await?;
    let listed =
        if resources.is_empty() { String::new() } else { format!("; files: {}", clip(&resources.join(", "), 3000)) };
    let text = format!("[{} in {}{listed}]\n{}", skill.name, skill.root, crate::page(&skill.instructions, offset)?);
    let resources = &resources[..resources.len().min(500)];
    let data = json!({ "name": skill.name, "root": skill.root.to_string(), "instructions": skill.instructions, "resources": resources });
    Ok(Rendered { data, text })
}
