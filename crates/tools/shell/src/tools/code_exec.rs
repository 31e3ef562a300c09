//! `code_exec`: a snippet for an interpreter.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::exec::{self, Command};
use toolrack_api::{Context, Declaration, Expectation, Result, SelfTest};

use crate::launch::check_text;
use crate::options::Options;

pub(super) struct CodeExec;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Language {
    Shell,
    Python,
    Javascript,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    language: Language,
    code: String,
    #[serde(flatten)]
    options: Options,
}

impl super::CommandTool for CodeExec {
    type Args = Args;

    fn declaration(&self) -> Declaration {
        Declaration::new("code_exec", "Run a snippet of Python, JavaScript (Node) or shell code in a sandbox.")
            .unlisted()
            .translate_arguments(crate::spellings::of_any_command)
            .keywords("execute evaluate calculate script interpreter")
            .self_test(|| {
                SelfTest::new(json!({ "language": "python", "code": "print(6 * 7)" }), Expectation::Says("exit 0\n42"))
            })
    }

    fn command(&self, Args { language, code, options }: Args, cx: &Context) -> Result<(Command, Options)> {
        check_text("code", &code)?;
        let workspace = cx.scope().roots().base();
        let command = match language {
            Language::Shell => super::bash::command_of(&code, cx),
            Language::Python => Command::code(exec::Language::Python, code, workspace),
            Language::Javascript => Command::code(exec::Language::JavaScript, code, workspace),
        };
        Ok((command, options))
    }
}
