//! `powershell`: PowerShell text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Result, SelfTest};
use toolrack_policy::shell::{Source, expand_in_powershell};

use crate::launch::{Code, Spelling, check_text, folder_names};
use crate::options::Options;

/// By itself PowerShell exits with 1 whatever status the last program had. `exit` would drop a table not yet printed.
const PASS_ON_STATUS: &str =
    "\nif (-not $?) { $host.SetShouldExit($(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 })) }";

/// On Windows it would write in the console's code page.
const IN_UTF8: &str = "[Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new($false); ";

/// These must stand first in a script.
fn has_header(text: &str) -> bool {
    let code = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let starts = |word: &&str| code.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    ["param", "using", "[CmdletBinding", "<#"].iter().any(starts)
}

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
        .keywords("pwsh windows cmdlet")
        .self_test(|| SelfTest::new(json!({ "command": "Write-Output (6 * 7)" }), Expectation::Says("exit 0\n42")))
    }

    fn spell(&self, Args { command, options }: Args, cx: &Context) -> Result<(Spelling, Options)> {
        check_text("command", &command)?;
        let text = expand_in_powershell(&command, &folder_names(cx));
        let prompts = (options.tty != Some(true)).then_some("-NonInteractive");
        let lead = if cfg!(windows) && !has_header(&text) { IN_UTF8 } else { "" };
        let spelling = Spelling {
            programs: vec!["pwsh".into(), "powershell".into()],
            remedy: "install PowerShell 7",
            args: ["-NoLogo", "-NoProfile"].into_iter().chain(prompts).map(Into::into).collect(),
            code: Some(Code {
                text: format!("{lead}{text}{PASS_ON_STATUS}"),
                option: "-Command",
                as_file: (&["-File"], "ps1"),
            }),
            source: Source::PowerShell(text),
        };
        Ok((spelling, options))
    }
}
