//! `skill_resource`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::{Files, Kind};
use toolrack_api::{Context, Expectation, Output, Place, Result, SelfTest, Tool, bail, clip, tool_fn};

use crate::library::Library;
use crate::paging::page;
use crate::resolve;
use crate::skill::{Skill, list_resources};

/// How much of a wrong path an error repeats.
const SHOWN_PATH_BYTES: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// The skill
    name: String,
    /// Relative to the skill's root
    path: String,
    /// The byte to go on from, in a long file
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct ResourceOutput {
    /// Where the file is.
    path: String,
    /// The whole of its text.
    content: String,
    #[serde(skip)]
    text: String,
}

impl Output for ResourceOutput {
    fn text(&self) -> String {
        self.text.clone()
    }
}

pub(crate) fn tool() -> impl Tool {
    let declaration = crate::declare("skill_resource", "Read a text file that belongs to a skill.")
        .argument_alias("skill_name", "name")
        .returns::<ResourceOutput>()
        .self_test(self_test);
    tool_fn(declaration, run)
}

fn self_test() -> SelfTest {
    let args = json!({ "name": "probe", "path": "times.md" });
    crate::with_a_skill(SelfTest::new(args, Expectation::Says("3 minutes")))
}

async fn run(args: Args, cx: Context) -> Result<ResourceOutput> {
    let skill = Library::read(&cx).await?.into_skill(&args.name)?;
    cx.with_files(move |files| {
        let file = find_file(files, &skill, &args.path)?;
        let content = skill.read_resource(files, &file)?;
        let text = page(&content, args.offset.unwrap_or(0))?;
        Ok(ResourceOutput { path: file.to_string(), content, text })
    })
    .await
}

/// The file that `path` names, which must lie below the skill's root even after links are followed.
fn find_file(files: &Files, skill: &Skill, path: &str) -> Result<Place> {
    let root = skill.root.path();
    let file = resolve(files, &root.join(path.replace('\\', "/")))?;
    let shown_path = clip(path, SHOWN_PATH_BYTES);

    if !file.path().starts_with(root) {
        bail!(Denied, "{shown_path} is outside the skill's root, {}", skill.root);
    }
    if matches!(file.kind(), None | Some(Kind::Directory)) {
        let resources = list_resources(&skill.resources(files));
        bail!(NotFound, "{} has no file {shown_path:?}. Its files: {resources}", skill.name);
    }
    Ok(file)
}
