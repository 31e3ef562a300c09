//! `run_process`: a program with its arguments, and no shell.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Expectation, Result, SelfTest, bail};
use toolrack_policy::shell::{MAX_BYTES, Source, expand_in_argument};

use crate::launch::{Spelling, check_text, folder_names};
use crate::options::Options;

pub(super) struct RunProcess;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// The program's name or path
    command: String,
    /// Passed as they are
    args: Option<Vec<String>>,
    #[serde(flatten)]
    options: Options,
}

impl super::CommandTool for RunProcess {
    type Args = Args;

    fn declaration(&self) -> Declaration {
        Declaration::new(
            "run_process",
            "Run one program with a list of arguments, with no shell and so no quoting, in a sandbox.",
        )
        .unlisted()
        .keywords("execute spawn command")
        .self_test(|| match cfg!(windows) {
            true => SelfTest::new(
                json!({ "command": "cmd", "args": ["/c", "echo", "$x"] }),
                Expectation::Says("exit 0\n$x"),
            ),
            false => {
                SelfTest::new(json!({ "command": "echo", "args": ["$HOME; x"] }), Expectation::Says("exit 0\n$HOME; x"))
            }
        })
    }

    fn spell(&self, Args { command, args, options }: Args, cx: &Context) -> Result<(Spelling, Options)> {
        check_text("command", &command)?;
        let (names, args) = (folder_names(cx), args.unwrap_or_default());
        if args.iter().any(|arg| arg.contains('\0')) {
            bail!(InvalidArguments, "an argument cannot hold a NUL");
        }
        if args.iter().map(|arg| arg.len() + 1).sum::<usize>() > MAX_BYTES {
            bail!(TooLarge, "args are over 1 MiB; pass them in a file or on stdin");
        }
        if command.contains(' ')
            && !command.split(' ').next().is_some_and(|first| first.contains(std::path::is_separator))
        {
            bail!(InvalidArguments, "command is the program alone; put the other words in args, or use bash");
        }
        let words: Vec<String> = [command].iter().chain(&args).map(|word| expand_in_argument(word, &names)).collect();
        let (programs, args) = (words[..1].to_vec(), words[1..].to_vec());
        Ok((
            Spelling {
                source: Source::Words(words),
                programs,
                remedy: "install it, or give its path",
                args,
                code: None,
            },
            options,
        ))
    }
}
