//! `run_process`: a program with its arguments, and no shell.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::exec::{Command, MAX_COMMAND_BYTES, expand_in_argument};
use toolrack_api::{Context, Declaration, Expectation, Result, SelfTest, bail};

use crate::launch::{check_text, folder_names};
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
        .translate_arguments(crate::spellings::of_any_command)
        .keywords("execute spawn command")
        .self_test(self_test)
    }

    fn command(&self, Args { command: program, args, options }: Args, cx: &Context) -> Result<(Command, Options)> {
        check_text("command", &program)?;
        let args = args.unwrap_or_default();
        if args.iter().any(|arg| arg.contains('\0')) {
            bail!(InvalidArguments, "an argument cannot hold a NUL");
        }
        if args.iter().map(|arg| arg.len() + 1).sum::<usize>() > MAX_COMMAND_BYTES {
            bail!(TooLarge, "args are over 1 MiB; pass them in a file or on stdin");
        }
        // A path may have a space in it, but a bare name may not.
        if let Some((first_word, _)) = program.split_once(' ')
            && !first_word.contains(std::path::is_separator)
        {
            bail!(InvalidArguments, "command is the program alone; put the other words in args, or use bash");
        }
        let names = folder_names(cx);
        let args = args.iter().map(|arg| expand_in_argument(arg, &names));
        let mut command = Command::new(expand_in_argument(&program, &names), args, cx.scope().roots().base());
        command.remedy = "install it, or give its path";
        Ok((command, options))
    }
}

fn self_test() -> SelfTest {
    if cfg!(windows) {
        return SelfTest::new(
            json!({ "command": "cmd", "args": ["/c", "echo", "$x"] }),
            Expectation::Says("exit 0\n$x"),
        );
    }
    SelfTest::new(json!({ "command": "echo", "args": ["$HOME; x"] }), Expectation::Says("exit 0\n$HOME; x"))
}
