//! `bash`: shell text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::exec::{Command, Language, expand_in_bash};
use toolrack_api::{Context, Declaration, Expectation, Result, SelfTest};

use crate::launch::{check_text, folder_names};
use crate::options::Options;

pub(super) struct Bash;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    command: String,
    #[serde(flatten)]
    options: Options,
}

/// `text` for bash, with toolrack's folder names turned into paths.
pub(super) fn command_of(text: &str, cx: &Context) -> Command {
    Command::code(Language::Bash, expand_in_bash(text, &folder_names(cx)), cx.scope().roots().base())
}

impl super::CommandTool for Bash {
    type Args = Args;

    fn declaration(&self) -> Declaration {
        let description = "Run a shell command in a sandbox. Each call is a new shell. \
                           A slow one, or what it leaves running, becomes a job.";
        Declaration::new("bash", description)
            .alias("shell")
            .translate_arguments(crate::spellings::of_bash)
            .enabled(cfg!(not(windows)))
            .keywords("execute terminal script build test git commit log install")
            .self_test(|| SelfTest::new(json!({ "command": "echo $((6 * 7))" }), Expectation::Says("exit 0\n42")))
    }

    fn command(&self, args: Args, cx: &Context) -> Result<(Command, Options)> {
        check_text("command", &args.command)?;
        Ok((command_of(&args.command, cx), args.options))
    }
}
