//! Handing code to the interpreter of its language.

use std::ffi::OsString;

use toolrack_fs::{OutputFile, Roots};
use toolrack_types::{Result, error};

use crate::Command;

/// Linux takes no single argument over 128 KiB, and Windows no command line over 32 KiB once it is quoted.
const MAX_ARGUMENT_BYTES: usize = if cfg!(windows) { 15_000 } else { 120_000 };
/// By itself PowerShell exits with 1 whatever status the last program had. `exit` would drop a table not yet printed.
const PASS_ON_STATUS: &str =
    "\nif (-not $?) { $host.SetShouldExit($(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 })) }";
/// On Windows, PowerShell would write in the console's code page.
const WRITE_UTF8: &str = "[Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new($false); ";

/// A language that toolrack can run. The gate looks into the text of the two shells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// For bash, or else sh.
    Bash,
    /// For PowerShell.
    PowerShell,
    /// For Python 3.
    Python,
    /// For Node.js.
    JavaScript,
}

/// Text for an interpreter.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Code {
    /// What it is written in.
    pub language: Language,
    /// The code.
    pub text: String,
}

impl Language {
    /// The names of its interpreter, the usual one first.
    pub fn programs(self) -> [&'static str; 2] {
        match self {
            Self::Bash => ["bash", "sh"],
            Self::PowerShell => ["pwsh", "powershell"],
            Self::Python => ["python3", "python"],
            Self::JavaScript => ["node", "nodejs"],
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Bash => "install bash",
            Self::PowerShell => "install PowerShell 7",
            Self::Python => "install Python 3",
            Self::JavaScript => "install Node.js",
        }
    }
}

/// How an interpreter takes one piece of code.
#[derive(Default)]
struct Invocation {
    options: Vec<&'static str>,
    text: String,
    /// The option before the text.
    text_option: &'static str,
    /// The option before a file that holds the text instead.
    file_option: Option<&'static str>,
    extension: &'static str,
    needs_file: bool,
}

impl Code {
    fn invocation(&self, has_terminal: bool) -> Invocation {
        let mut how = Invocation { text: self.text.clone(), text_option: "-c", ..Invocation::default() };
        match self.language {
            Language::Bash => how.extension = "sh",
            Language::PowerShell => {
                how.options = vec!["-NoLogo", "-NoProfile"];
                if !has_terminal {
                    how.options.push("-NonInteractive");
                }
                if cfg!(windows) && !has_powershell_header(&self.text) {
                    how.text.insert_str(0, WRITE_UTF8);
                }
                how.text.push_str(PASS_ON_STATUS);
                how.text_option = "-Command";
                how.file_option = Some("-File");
                how.extension = "ps1";
                return how;
            }
            Language::Python => {
                how.extension = "py";
                how.needs_file = starts_python_workers(&self.text);
            }
            Language::JavaScript => {
                how.text_option = "-e";
                how.extension = "cjs";
                if is_javascript_module(&self.text) {
                    how.options = vec!["--input-type=module"];
                    how.extension = "mjs";
                }
            }
        }
        // It must not be taken for an option.
        if how.text.starts_with(['-', '+']) {
            how.text.insert(0, if self.language == Language::Bash { ' ' } else { '\n' });
        }
        how
    }
}

/// `command` with its code, if it has any, turned into a program and arguments. Long code is saved as an output file.
pub(crate) fn spell_out(command: &Command, roots: &Roots) -> Result<Command> {
    let mut spelt = command.clone();
    let Some(code) = spelt.code.take() else { return Ok(spelt) };
    let how = code.invocation(command.terminal);
    spelt.programs = code.language.programs().map(String::from).into();
    spelt.remedy = code.language.remedy();
    spelt.args = how.options.iter().map(OsString::from).collect();
    if how.needs_file || how.text.len() > MAX_ARGUMENT_BYTES {
        let file = OutputFile::save(roots, how.extension, how.text.as_bytes())
            .map_err(|cause| error!(Failed, "cannot save the long code to run it: {cause}").with_source(cause))?;
        spelt.args.extend(how.file_option.map(OsString::from));
        spelt.args.push(file.path().into());
    } else {
        spelt.args.push(how.text_option.into());
        spelt.args.push(how.text.into());
    }
    Ok(spelt)
}

/// Whether the script starts with something that must stand first.
fn has_powershell_header(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let starts_with = |word: &str| first.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    ["param", "using", "[CmdletBinding", "<#"].into_iter().any(starts_with)
}

/// Python's worker processes import the main script again, so it has to be a file.
fn starts_python_workers(text: &str) -> bool {
    text.contains("__main__") && (text.contains("multiprocessing") || text.contains("ProcessPool"))
}

/// Before version 22, Node does not notice by itself that code is a module.
fn is_javascript_module(text: &str) -> bool {
    let imports = |line: &str| ["import ", "import{", "export "].iter().any(|start| line.starts_with(start));
    let awaits_at_top =
        |line: &str| !line.starts_with([' ', '\t', '/']) && line.contains("await ") && !line.contains("async");
    text.lines().any(imports) || (text.lines().any(awaits_at_top) && !text.contains("require("))
}
