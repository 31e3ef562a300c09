//! `skill_load`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::Files;
use toolrack_api::{Context, Expectation, Output, Result, SelfTest, Tool, tool_fn};

use crate::library::Library;
use crate::paging::page;
use crate::skill::{Skill, list_resources};

const MAX_RESOURCES: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Args {
    name: String,
    /// The byte to go on from, in a long skill
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct LoadOutput {
    /// The skill's name.
    name: String,
    /// Its folder.
    root: String,
    /// The whole of its SKILL.md after the front matter.
    instructions: String,
    /// Up to 500 of its other files, relative to its folder.
    resources: Vec<String>,
    #[serde(skip)]
    text: String,
}

impl Output for LoadOutput {
    fn text(&self) -> String {
        self.text.clone()
    }
}

pub(crate) fn tool() -> impl Tool {
    let description = "Get a skill's instructions. skill_resource reads the files that they name.";
    let declaration = crate::declare("skill_load", description)
        .alias("skill_read")
        .argument_alias("skill_name", "name")
        .returns::<LoadOutput>()
        .self_test(self_test);
    tool_fn(declaration, run)
}

fn self_test() -> SelfTest {
    crate::with_a_skill(SelfTest::new(json!({ "name": "probe" }), Expectation::Says("Boil the water")))
}

async fn run(args: Args, cx: Context) -> Result<LoadOutput> {
    let skill = Library::read(&cx).await?.into_skill(&args.name)?;
    let offset = args.offset.unwrap_or(0);
    cx.with_files(move |files| load(files, skill, offset)).await
}

fn load(files: &Files, skill: Skill, offset: usize) -> Result<LoadOutput> {
    let mut resources = skill.resources(files);

    let mut heading = format!("{} in {}", skill.name, skill.root);
    if !resources.is_empty() {
        heading.push_str(&format!("; files: {}", list_resources(&resources)));
    }
    let text = format!("[{heading}]\n{}", page(&skill.instructions, offset)?);

    resources.truncate(MAX_RESOURCES);
    Ok(LoadOutput { name: skill.name, root: skill.root.to_string(), instructions: skill.instructions, resources, text })
}
