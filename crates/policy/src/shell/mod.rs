//! Finding every command in shell text, and the destructive ones among them. Nothing is run, and no file is looked at.
//!
//! The result advises the gate. Text can always hide what it does, which is why the sandbox is what enforces.

mod bash;
mod commands;
mod destructive;
mod folder_names;
mod powershell;
mod words;

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

pub use folder_names::{expand_in_argument, expand_in_bash, expand_in_powershell};

use crate::{Script, Word};

/// The longest text that is analysed, and so the longest that runs.
pub const MAX_BYTES: usize = 1 << 20;
/// Text within text, as `bash -c` and `eval` make it.
const MAX_NESTING: usize = 12;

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

/// What a command reads on stdin, as far as can be told.
#[derive(Debug, Default)]
struct Input {
    text: String,
    downloaded: bool,
}

struct Analysis<'a> {
    around: &'a ShellContext,
    script: Script,
    /// `None` after a `cd` to an unknown place.
    cwd: Option<PathBuf>,
    earlier_folders: Vec<Option<PathBuf>>,
    variables: HashMap<String, String>,
    /// What commands print, each with the number of commands before it.
    printed: Vec<(usize, Input)>,
    nesting: usize,
    /// Bytes that may still be analysed, which bounds text that multiplies itself.
    budget: usize,
}

impl Analysis<'_> {
    fn opaque(&mut self, reason: &'static str) {
        self.script.opaque.get_or_insert(reason);
    }

    fn danger(&mut self, reason: impl Into<String>) {
        self.script.danger.get_or_insert_with(|| reason.into());
    }

    /// Analyses something within the text. What is too involved to follow counts as destructive.
    fn nested(&mut self, bytes: usize, analyse: impl FnOnce(&mut Self)) {
        if self.nesting >= MAX_NESTING || bytes > self.budget {
            self.opaque("it is too involved to follow");
            return self.danger("it is nested too deeply to be judged");
        }
        (self.nesting, self.budget) = (self.nesting + 1, self.budget - bytes);
        analyse(self);
        self.nesting -= 1;
    }
}

/// Analyses what a call would run.
pub fn analyse(source: &Source, around: &ShellContext) -> Script {
    let script = Script { parsed: true, ..Script::default() };
    let (earlier_folders, variables, printed) = Default::default();
    let mut analysis = Analysis {
        around,
        script,
        cwd: Some(around.cwd.clone()),
        earlier_folders,
        variables,
        printed,
        nesting: 0,
        budget: MAX_BYTES * 4,
    };
    for (name, value) in &around.env {
        analysis.assign(name, value.clone(), true);
    }
    let input = Rc::new(Input { text: around.input.clone(), downloaded: false });
    analysis.script.text = match source {
        Source::Bash(text) => {
            analysis.bash(text, input);
            text.clone()
        }
        Source::PowerShell(text) => {
            analysis.powershell(text);
            text.clone()
        }
        Source::Words(words) => {
            analysis.command(words.iter().map(|word| Word::plain(word)).collect(), &input);
            words.iter().map(|word| folder_names::quoted(word)).collect::<Vec<_>>().join(" ")
        }
        Source::Code { program, code } => {
            analysis.script.commands.push(vec![Word::plain(program)]);
            analysis.opaque("it is code in another language");
            code.clone()
        }
    };
    analysis.script
}
