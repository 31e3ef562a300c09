//! Finding every command in shell text, and the destructive ones among them. Nothing is run, and no file is looked at.
//!
//! The result advises the gate. Text can always hide what it does, which is why the sandbox is what enforces.
//!
//! [`analyse`] goes through the text once, and fills in a [`Script`] on the way:
//!
//! 1. `bash` or `powershell` splits the text into commands, and works out the value of each word where it can.
//! 2. `commands` records each command. It follows those that run others, such as `env`, `xargs` and `bash -c`, which
//!    may lead back to step 1.
//! 3. `destructive` checks each command against the list of those that always need a person's approval.
//!
//! Any step can mark the script as *opaque*: it may do more than its commands show, so no `allow` rule covers it.

mod analysis;
mod arguments;
mod bash;
mod commands;
mod destructive;
mod find;
mod folder_names;
mod paths;
mod powershell;
mod wrappers;

use std::path::PathBuf;
use std::rc::Rc;

use analysis::{Analysis, Input, VariableScope};
pub use folder_names::{expand_in_argument, expand_in_bash, expand_in_powershell};

use crate::{Script, Word};

/// The longest text that is analysed, and so the longest that runs.
pub const MAX_BYTES: usize = 1 << 20;

/// Where a command would run.
#[derive(Debug, Clone, Default)]
pub struct ShellContext {
    /// The folder that it starts in.
    pub cwd: PathBuf,
    /// The user's home.
    pub home: Option<PathBuf>,
    /// The workspace.
    pub workspace: Option<PathBuf>,
    /// The folders that commands may write.
    pub writable: Vec<PathBuf>,
    /// The variables that the call sets.
    pub env: Vec<(String, String)>,
    /// What the call sends to stdin.
    pub input: String,
}

/// What a call asks to run.
#[derive(Debug, Clone)]
pub enum Source {
    /// Bash text.
    Bash(String),
    /// PowerShell text.
    PowerShell(String),
    /// A program and its arguments.
    Words(Vec<String>),
    /// Code for an interpreter, which is not looked into.
    Code {
        /// The interpreter.
        program: &'static str,
        /// The code.
        code: String,
    },
}

impl Source {
    /// The text, as a person should see it.
    fn display_text(&self) -> String {
        match self {
            Self::Bash(text) | Self::PowerShell(text) | Self::Code { code: text, .. } => text.clone(),
            Self::Words(words) => {
                let quoted: Vec<String> = words.iter().map(|word| bash::quote(word)).collect();
                quoted.join(" ")
            }
        }
    }
}

/// Analyses what a call would run.
pub fn analyse(source: &Source, context: &ShellContext) -> Script {
    let mut analysis = Analysis::new(context);
    for (name, value) in &context.env {
        analysis.assign(name, value.clone(), VariableScope::Environment);
    }
    let input = Rc::new(Input::from_text(context.input.clone()));

    match source {
        Source::Bash(text) => analysis.analyse_bash(text, &input),
        Source::PowerShell(text) => analysis.analyse_powershell(text),
        Source::Words(words) => {
            let words = words.iter().map(|word| Word::plain(word)).collect();
            analysis.analyse_command(words, &input);
        }
        Source::Code { program, .. } => {
            analysis.script.commands.push(vec![Word::plain(program)]);
            analysis.mark_opaque("it is code in another language");
        }
    }

    Script { text: source.display_text(), ..analysis.script }
}
