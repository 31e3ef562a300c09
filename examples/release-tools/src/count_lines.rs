//! `count_lines`: a tool that runs a command.

use toolrack::exec::Command;
use toolrack::schemars::JsonSchema;
use toolrack::serde::Deserialize;
use toolrack::{Context, Declaration, Effect, Plan, Result, Subject, Tier, Tool, bail};

pub struct CountLines;

#[derive(Deserialize, JsonSchema)]
#[serde(crate = "toolrack::serde")]
#[schemars(crate = "toolrack::schemars")]
pub struct Args {
    /// A text file
    path: String,
}

impl Tool for CountLines {
    type Args = Args;
    type Prepared = Command;
    type Output = String;

    fn declaration(&self) -> Declaration {
        Declaration::new("count_lines", "Count the lines of a file with wc.")
            .effect(Effect::Process, Tier::T3)
            .subject(Subject::Command)
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Command>> {
        let workspace = cx.scope().roots().base();
        let command = Command::new("wc", ["-l", "--", &args.path], workspace);
        Ok(Plan::new(command.clone()).runs(command))
    }

    async fn run(&self, command: Command, cx: &Context) -> Result<String> {
        let finished = cx.commands().output(command).await?;
        if finished.exit_code != Some(0) {
            bail!(Failed, "{}", String::from_utf8_lossy(&finished.stderr).trim());
        }
        Ok(String::from_utf8_lossy(&finished.stdout).trim().into())
    }
}
