//! The tools, one a file.

mod bash;
mod code_exec;
mod git_diff;
mod git_status;
mod job;
mod powershell;
mod run_process;

use std::time::Duration;

use toolrack_api::exec::Command;
use toolrack_api::{Context, Declaration, Effect, Group, Plan, Registry, Result, Subject, Tier, Tool};

use crate::git::GitOutput;
use crate::launch::Launch;
use crate::options::{Options, with_option_aliases};
use crate::report::CommandOutput;

/// The group `shell`: the command tools.
pub struct ShellGroup;

impl Group for ShellGroup {
    fn name(&self) -> &str {
        "shell"
    }

    fn register(&self, registry: &mut Registry) {
        registry.tool(Launching(bash::Bash));
        registry.tool(Launching(powershell::PowerShell));
        registry.tool(Launching(run_process::RunProcess));
        registry.tool(Launching(code_exec::CodeExec));
        registry.tool(job::JobTool);
        registry.tool(git_status::GitStatus);
        registry.tool(git_diff::GitDiff);
    }
}

/// A tool that runs a command. All that it decides is which command its arguments mean.
trait CommandTool: Send + Sync + 'static {
    type Args: serde::de::DeserializeOwned + schemars::JsonSchema + Send + 'static;

    fn declaration(&self) -> Declaration;
    /// The command in the workspace, and the options that are still to be applied to it.
    fn command(&self, args: Self::Args, cx: &Context) -> Result<(Command, Options)>;
}

/// Makes a [`Tool`] of a [`CommandTool`].
struct Launching<T>(T);

impl<T: CommandTool> Tool for Launching<T> {
    type Args = T::Args;
    type Prepared = Launch;
    type Output = CommandOutput;

    fn declaration(&self) -> Declaration {
        with_option_aliases(self.0.declaration())
            .effect(Effect::Process, Tier::T3)
            .at_most(&[Effect::Process, Effect::External], Tier::T4)
            .timeout(Duration::from_secs(120))
            .subject(Subject::Command)
            .also_selects("job")
            .returns::<CommandOutput>()
    }

    async fn plan(&self, args: T::Args, cx: &Context) -> Result<Plan<Launch>> {
        let (command, options) = self.0.command(args, cx)?;
        Launch::plan(command, options, cx)
    }

    fn preview(&self, launch: &Launch, cx: &Context) -> Result<Option<String>> {
        launch.preview(cx).map(Some)
    }

    async fn run(&self, launch: Launch, cx: &Context) -> Result<CommandOutput> {
        launch.run(cx).await
    }
}

fn declare_git_tool(name: &str, description: &str) -> Declaration {
    Declaration::new(name, description)
        .effect(Effect::Read, Tier::T0)
        .timeout(Duration::from_secs(55))
        .unlisted()
        .returns::<GitOutput>()
}
