//! What is known part of the way through a script: the folder, the variables, and what has been printed into pipes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::{MAX_BYTES, ShellContext};
use crate::{Script, UNKNOWN};

/// How deep text may lie within text, as `bash -c` and `eval` put it.
const MAX_NESTING: usize = 12;
/// How much nested text is analysed in all.
const MAX_NESTED_BYTES: usize = MAX_BYTES * 4;
/// A variable with a longer value counts as unknown.
const MAX_VALUE_BYTES: usize = 4096;
/// How many earlier outputs in a pipeline are looked at.
const MAX_PIPED_OUTPUTS: usize = 16;
/// How many of those pass their text on.
const MAX_PIPED_TEXTS: usize = 2;

/// Variables that change how a program reports, and not which code it runs.
const HARMLESS_VARIABLES: &[&str] = &[
    "CI",
    "COLUMNS",
    "DEBUG",
    "FORCE_COLOR",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TERM",
    "TZ",
];

/// Why setting any other variable makes a script opaque.
pub(super) const SETS_A_VARIABLE: &str = "it sets a variable that can change what a command does";

/// What a command reads on stdin, as far as can be told.
#[derive(Debug, Default)]
pub(super) struct Input {
    pub text: String,
    /// Some of it is the output of a download.
    pub downloaded: bool,
}

impl Input {
    pub fn from_text(text: String) -> Self {
        Self { text, downloaded: false }
    }
}

/// What a command prints, which becomes the input of those after it in a pipeline.
struct Output {
    /// The command's place in `Script::commands`.
    command_index: usize,
    printed: Input,
}

/// Who is meant to see a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum VariableScope {
    /// The shell itself, as in `x=1; command`.
    Shell,
    /// A program, as in `x=1 command`.
    Environment,
}

/// One run of the analysis. The other files of this module add their methods to it.
pub(super) struct Analysis<'a> {
    pub context: &'a ShellContext,
    /// The result so far.
    pub script: Script,
    /// `None` after a `cd` to an unknown place.
    pub cwd: Option<PathBuf>,
    /// The earlier values of `cwd`, for `popd` and `cd -`.
    pub earlier_folders: Vec<Option<PathBuf>>,
    variables: HashMap<String, String>,
    outputs: Vec<Output>,
    nesting: usize,
    /// Bytes that may still be analysed, which bounds text that multiplies itself.
    budget: usize,
}

impl<'a> Analysis<'a> {
    pub fn new(context: &'a ShellContext) -> Self {
        Self {
            context,
            script: Script { parsed: true, ..Script::default() },
            cwd: Some(context.cwd.clone()),
            earlier_folders: Vec::new(),
            variables: HashMap::new(),
            outputs: Vec::new(),
            nesting: 0,
            budget: MAX_NESTED_BYTES,
        }
    }

    /// Notes that the script may do more than its commands show. The first reason is kept.
    pub fn mark_opaque(&mut self, reason: &'static str) {
        if self.script.opaque.is_none() {
            self.script.opaque = Some(reason);
        }
    }

    /// Notes that the script is destructive (T4). The first reason is kept.
    pub fn mark_destructive(&mut self, reason: impl Into<String>) {
        if self.script.danger.is_none() {
            self.script.danger = Some(reason.into());
        }
    }

    /// Whether the text at hand is the call's own, and not text within it.
    pub fn is_top_level(&self) -> bool {
        self.nesting == 0
    }

    /// Analyses something within the text, at a `cost` to the budget. What is too involved to follow counts as
    /// destructive.
    pub fn nested(&mut self, cost: usize, analyse: impl FnOnce(&mut Self)) {
        if self.nesting >= MAX_NESTING || cost > self.budget {
            self.mark_opaque("it is too involved to follow");
            self.mark_destructive("it is nested too deeply to be judged");
            return;
        }

        self.budget -= cost;
        self.nesting += 1;
        analyse(self);
        self.nesting -= 1;
    }

    /// Notes a variable's value. One that programs may read can make an allowed command run anything.
    pub fn assign(&mut self, name: &str, value: String, scope: VariableScope) {
        let programs_may_read_it = scope == VariableScope::Environment || may_already_be_exported(name);
        if programs_may_read_it && !HARMLESS_VARIABLES.contains(&name) {
            self.mark_opaque(SETS_A_VARIABLE);
        }

        let value = if value.len() > MAX_VALUE_BYTES { UNKNOWN.to_string() } else { value };
        self.variables.insert(name.to_owned(), value);
    }

    /// A variable's value, if it is known.
    pub fn variable(&self, name: &str) -> Option<String> {
        if let Some(value) = self.variables.get(name) {
            return Some(value.clone());
        }
        let folder = match name {
            "HOME" => self.context.home.as_ref()?,
            "PWD" => self.cwd.as_ref()?,
            _ => return None,
        };
        Some(folder.display().to_string())
    }

    pub fn variable_or_unknown(&self, name: &str) -> String {
        self.variable(name).unwrap_or_else(|| UNKNOWN.to_string())
    }

    /// The place in `Script::commands` that the next command will get.
    pub fn next_command_index(&self) -> usize {
        self.script.commands.len()
    }

    /// Notes what the command that was recorded last prints.
    pub fn note_output(&mut self, printed: Input) {
        let command_index = self.next_command_index().saturating_sub(1);
        self.outputs.push(Output { command_index, printed });
    }

    /// The input of the next command in a pipeline: what the commands from `pipeline_start` on have printed, together
    /// with the pipeline's own input.
    pub fn piped_input(&self, pipeline_start: usize, pipeline_input: &Rc<Input>) -> Rc<Input> {
        let latest_first = self.outputs.iter().rev();
        let in_pipeline = latest_first.take_while(|output| output.command_index >= pipeline_start);
        let mut sources: Vec<&Input> = in_pipeline.take(MAX_PIPED_OUTPUTS).map(|output| &output.printed).collect();
        if sources.is_empty() {
            return Rc::clone(pipeline_input);
        }
        sources.push(pipeline_input);

        let texts = sources.iter().map(|source| source.text.as_str());
        let texts: Vec<&str> = texts.filter(|text| !text.is_empty()).take(MAX_PIPED_TEXTS).collect();
        let downloaded = sources.iter().any(|source| source.downloaded);
        Rc::new(Input { text: texts.join("\n"), downloaded })
    }
}

/// Assigning to a variable that is in the environment already changes it for programs too, with no `export`.
fn may_already_be_exported(name: &str) -> bool {
    name.contains(char::is_uppercase) || name.ends_with("_proxy") || name.starts_with("npm_")
}
