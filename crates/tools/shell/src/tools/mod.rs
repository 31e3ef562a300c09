//! The tools, one a file.

mod bash;
mod code_exec;
mod git_diff;
mod git_status;
mod job;
mod powershell;
mod run_process;

use std::time::Duration;

use toolrack_api::{Context, Declaration, Effect, Plan, Registry, Rendered, Result, Subject, Tier, Tool};

use crate::launch::{Launch, Spelling};
use crate::options::Options;

/// Adds the command tools, as the group `shell`.
pub fn register(registry: &mut Registry) {
    const GROUP: &str = "shell";
    registry
        .add(GROUP, Launching(bash::Bash))
        .add(GROUP, Launching(powershell::PowerShell))
        .add(GROUP, Launching(run_process::RunProcess))
        .add(GROUP, Launching(code_exec::CodeExec))
        .add(GROUP, job::JobTool)
        .add(GROUP, git_status::GitStatus)
        .add(GROUP, git_diff::GitDiff);
}

/// A tool that runs a command. All that it decides is how its arguments spell a program.
trait CommandTool: Send + Sync + 'static {
    type Args: serde::de::DeserializeOwned + schemars::JsonSchema + Send + 'static;

    fn declaration(&self) -> Declaration;
    fn spell(&self, args: Self::Args, cx: &Context) -> Result<(Spelling, Options)>;
}

struct Launching<T>(T);

impl<T: CommandTool> Tool for Launching<T> {
    type Args = T::Args;
    type Prepared = Launch;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        (self.0.declaration())
            .effect(Effect::Process, Tier::T3)
            .at_most(&[Effect::Process, Effect::External], Tier::T4)
            .timeout(Duration::from_secs(120))
            .subject(Subject::Command)
            .also_selects("job")
    }

    async fn plan(&self, args: T::Args, cx: &Context) -> Result<Plan<Launch>> {
        let (spelling, options) = self.0.spell(args, cx)?;
        Launch::plan(spelling, options, cx).await
    }

    fn preview(&self, launch: &Launch, cx: &Context) -> Result<Option<String>> {
        Ok(Some(launch.preview(cx)))
    }

    async fn run(&self, launch: Launch, cx: &Context) -> Result<Rendered> {
        launch.run(cx).await
    }
}

fn looking_at_git(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description).effect(Effect::Read, Tier::T0).timeout(Duration::from_secs(55)).unlisted()
}
