//! `powershell`: PowerShell text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::exec::{Command, Language, expand_in_powershell};
use toolrack_api::{Context, Declaration, Expectation, Result, SelfTest};

use crate::launch::{check_text, folder_names};
use crate::options::Options;

pub(super) struct PowerShell;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    command: String,
    #[serde(flatten)]
    options: Options,
}

impl super::CommandTool for PowerShell {
    type Args = Args;

    fn declaration(&self) -> Declaration {
        Declaration::new(
            "powershell",
            "Run PowerShell commands, in a sandbox where there is one. A slow one, or what it leaves running, becomes a job.",
        )
        .enabled(cfg!(windows))
        .translate_arguments(crate::spellings::of_any_command)
            .keywords("pwsh windows cmdlet")
        .self_test(|| SelfTest::new(json!({ "command": "Write-Output (6 * 7)" }), Expectation::Says("exit 0\n42")))
    }

    fn command(&self, Args { command, options }: Args, cx: &Context) -> Result<(Command, Options)> {
        check_text("command", &command)?;
        let text = expand_in_powershell(&command, &folder_names(cx));
        Ok((Command::code(Language::PowerShell, text, cx.scope().roots().base()), options))
    }
}
