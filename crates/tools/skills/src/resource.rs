//! `skill_resource`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::fs::Kind;
use toolrack_api::{Context, Expectation, Rendered, Result, SelfTest, Tool, bail, clip, tool_fn};

use crate::library::{Library, place};

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// The skill
    name: String,
    /// Relative to the skill's root
    path: String,
    /// The byte to go on from, in a long file
    offset: Option<usize>,
}

pub(crate) fn tool() -> impl Tool {
    let declaration = crate::declare("skill_resource", "Read a text file that belongs to a skill.").self_test(|| {
        crate::with_a_skill(SelfTest::new(
            json!({ "name": "probe", "path": "times.md" }),
            Expectation::Says("3 minutes"),
        ))
    });
    tool_fn(declaration, read)
}

async fn read(Args { name, path, offset }: Args, cx: Context) -> Result<Rendered> {
    let skill = Library::read(&cx).await?.take(&name)?;
    cx.with_files(move |files| {
        let file = place(files, &skill.root.path().join(path.replace('\\', "/")))?;
        if !file.path().starts_with(skill.root.path()) {
            bail!(Denied, "{} is outside the skill's root, {}", clip(&path, 200), skill.root);
        }
        if file.kind().is_none_or(|kind| kind == Kind::Directory) {
            let all = crate::load::resources(files, &skill).join(", ");
            bail!(NotFound, "{} has no file {:?}. Its files: {}", skill.name, clip(&path, 200), clip(&all, 3000));
        }
        let content = files.also_reading(skill.root.path()).read_text(&file, crate::MAX_FILE_BYTES)?;
        Ok(Rendered {
            text: crate::page(&content, offset)?,
            data: json!({ "path": file.to_string(), "content": content }),
        })
    })
    .await
}
