//! `code_exec`: a snippet for an interpreter.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Result, SelfTest};
use toolrack_policy::shell::Source;

use crate::launch::{Code, Spelling, check_text};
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

/// Before version 22, Node does not notice by itself that code is a module.
fn is_module(code: &str) -> bool {
    let starts = |line: &str| ["import ", "import{", "export "].iter().any(|start| line.starts_with(start));
    let awaits_at_top =
        |line: &str| !line.starts_with([' ', '\t', '/']) && line.contains("await ") && !line.contains("async");
    code.lines().any(starts) || (code.lines().any(awaits_at_top) && !code.contains("require("))
}

impl super::CommandTool for CodeExec {
    type Args = Args;

    fn declaration(&self) -> Declaration {
        Declaration::new("code_exec", "Run a snippet of Python, JavaScript (Node) or shell code in a sandbox.")
            .unlisted()
            .keywords("execute evaluate calculate script interpreter")
            .self_test(|| {
                SelfTest::new(json!({ "language": "python", "code": "print(6 * 7)" }), Expectation::Says("exit 0\n42"))
            })
    }

    fn spell(&self, Args { language, code, options }: Args, cx: &Context) -> Result<(Spelling, Options)> {
        check_text("code", &code)?;
        let (programs, remedy, args, option, extension): ([_; 2], _, &[&str], _, _) = match language {
            Language::Shell => return Ok((super::bash::spelling(&code, cx), options)),
            Language::Python => (["python3", "python"], "install Python 3", &[], "-c", "py"),
            Language::Javascript if is_module(&code) => {
                (["node", "nodejs"], "install Node.js", &["--input-type=module"], "-e", "mjs")
            }
            Language::Javascript => (["node", "nodejs"], "install Node.js", &[], "-e", "cjs"),
        };
        let spelling = Spelling {
            source: Source::Code { program: programs[0], code: code.clone() },
            programs: programs.map(Into::into).into(),
            remedy,
            args: args.iter().map(|&arg| arg.into()).collect(),
            code: Some(Code {
                text: if code.starts_with('-') { format!("\n{code}") } else { code },
                option,
                as_file: (&[], extension),
            }),
        };
        Ok((spelling, options))
    }
}
