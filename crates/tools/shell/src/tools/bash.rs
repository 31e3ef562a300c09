//! `bash`: shell text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Result, SelfTest};
use toolrack_policy::shell::{Source, expand_in_bash};

use crate::launch::{Code, Spelling, check_text, folder_names};
use crate::options::Options;

pub(super) struct Bash;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    command: String,
    #[serde(flatten)]
    options: Options,
}

pub(super) fn spelling(text: &str, cx: &Context) -> Spelling {
    let text = expand_in_bash(text, &folder_names(cx));
    Spelling {
        source: Source::Bash(text.clone()),
        programs: vec!["bash".into(), "sh".into()],
        remedy: "install bash",
        args: Vec::new(),
        code: Some(Code {
            text: if text.starts_with(['-', '+']) { format!(" {text}") } else { text },
            option: "-c",
            as_file: (&[], "sh"),
        }),
    }
}

impl super::CommandTool for Bash {
    type Args = Args;

    fn declaration(&self) -> Declaration {
        Declaration::new("bash", "Run a shell command in a sandbox. Each call is a new shell. A slow one, or what it leaves running, becomes a job.")
            .enabled(cfg!(not(windows)))
            .keywords("execute terminal script build test git commit log install")
            .self_test(|| SelfTest::new(json!({ "command": "echo $((6 * 7))" }), Expectation::Says("exit 0\n42")))
    }

    fn spell(&self, args: Args, cx: &Context) -> Result<(Spelling, Options)> {
        check_text("command", &args.command)?;
        Ok((spelling(&args.command, cx), args.options))
    }
}
