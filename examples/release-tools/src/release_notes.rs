//! `release_notes`: a tool that reads a file.

use toolrack::schemars::JsonSchema;
use toolrack::serde::{Deserialize, Serialize};
use toolrack::{Context, Declaration, Effect, Output, Place, Plan, Result, Tier, Tool, bail};

use crate::Settings;

const MAX_BYTES: usize = 1 << 20;

pub struct ReleaseNotes;

#[derive(Deserialize, JsonSchema)]
#[serde(crate = "toolrack::serde")]
#[schemars(crate = "toolrack::schemars")]
pub struct Args {
    /// As its heading has it, such as 1.2.0
    version: String,
}

pub struct Prepared {
    changelog: Place,
    version: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(crate = "toolrack::serde")]
#[schemars(crate = "toolrack::schemars")]
pub struct Notes {
    /// The lines under the version's heading
    lines: Vec<String>,
}

impl Output for Notes {
    fn text(&self) -> String {
        self.lines.join("\n")
    }
}

impl Tool for ReleaseNotes {
    type Args = Args;
    type Prepared = Prepared;
    type Output = Notes;

    fn declaration(&self) -> Declaration {
        Declaration::new("release_notes", "Read what the changelog says about one version.")
            .effect(Effect::Read, Tier::T0)
            .alias("changelog")
            .argument_alias("tag", "version")
            .returns::<Notes>()
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Prepared>> {
        let changelog = cx.resolve(&cx.settings::<Settings>().changelog)?;
        let prepared = Prepared { changelog: changelog.clone(), version: args.version };
        Ok(Plan::new(prepared).reads([changelog]))
    }

    async fn run(&self, Prepared { changelog, version }: Prepared, cx: &Context) -> Result<Notes> {
        let text = cx.with_files(move |files| files.read_text(&changelog, MAX_BYTES)).await?;
        let heading = format!("## {version}");
        let mut lines = text.lines().skip_while(|line| line.trim_end() != heading);
        if lines.next().is_none() {
            bail!(NotFound, "the changelog has no heading {heading:?}; give a version that it lists");
        }
        let section = lines.take_while(|line| !line.starts_with("## "));
        Ok(Notes { lines: section.filter(|line| !line.is_empty()).map(String::from).collect() })
    }
}
