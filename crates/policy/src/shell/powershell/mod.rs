//! PowerShell text, judged with no grammar and so with caution: anything that could be a command is taken for one.

mod tokens;

use std::rc::Rc;

use tokens::{Tokens, tokenise};

use super::analysis::{Analysis, Input};
use super::arguments::{join_words, operands};
use super::commands::DOWNLOADERS;
use super::paths::RecursiveChange;
use crate::{UNKNOWN, Word};

const DISK_CMDLETS: &[&str] = &["format-volume", "clear-disk", "initialize-disk", "remove-partition", "diskpart"];
/// With one of these in the text, any string may be run as code.
const STRING_RUNNERS: &[&str] =
    &["iex", "invoke-expression", "scriptblock", "invoke-command", "icm", "start-process", "saps"];
const POWERSHELL_DOWNLOADERS: &[&str] = &["iwr", "irm", "invoke-webrequest", "invoke-restmethod", "downloadstring"];

/// How a word can start with a known folder, and the variable that holds that folder.
const FOLDER_PREFIXES: &[(&str, &str)] =
    &[("~", "HOME"), ("$home", "HOME"), ("$env:home", "HOME"), ("$env:userprofile", "HOME"), ("$pwd", "PWD")];

impl Analysis<'_> {
    pub(super) fn analyse_powershell(&mut self, text: &str) {
        if self.is_top_level() {
            self.script.ignores_case = true;
        }
        if !text.chars().all(is_plain_character) {
            self.mark_opaque("it is more than a list of plain commands");
        }

        let Tokens { statements, mut embedded_code } = tokenise(text);
        let lowercase = text.to_lowercase();
        if mentions(&lowercase, STRING_RUNNERS) {
            if mentions(&lowercase, POWERSHELL_DOWNLOADERS) || mentions(&lowercase, DOWNLOADERS) {
                self.mark_destructive("it runs a download as code");
            }
            let strings = statements.iter().flatten().filter(|word| word.quoted);
            embedded_code.extend(strings.map(|word| word.text.clone()));
        }
        // Quotes in comments can make the lines between them look like a string, so each line is also read by itself.
        if text.contains('#') && text.contains(['\'', '"']) && text.trim().contains('\n') {
            embedded_code.extend(text.lines().map(str::to_owned));
        }

        self.analyse_statements(statements);

        // Only shorter text is followed, so that this comes to an end.
        for code in embedded_code.iter().filter(|code| code.len() < text.len()) {
            self.mark_opaque("it has strings that may be run");
            self.analyse_nested_powershell(code);
        }
    }

    /// `pwsh` started from other text.
    pub(super) fn analyse_powershell_call(&mut self, args: &[Word]) {
        if args.iter().any(|word| is_parameter(word, "encodedcommand") || word.text == "-ec") {
            self.mark_destructive("it runs encoded PowerShell, which cannot be judged");
        }

        let code = match args.iter().position(|word| is_parameter(word, "command")) {
            Some(index) => join_words(&args[index + 1..]).text,
            None => String::new(),
        };
        self.analyse_nested_powershell(&code);
    }

    fn analyse_nested_powershell(&mut self, code: &str) {
        self.nested(code.len(), |analysis| analysis.analyse_powershell(code));
    }

    /// Any statement may feed those after it, since a `|` is not told from a `;`.
    fn analyse_statements(&mut self, statements: Vec<Vec<Word>>) {
        let first_command = self.next_command_index();
        for words in statements {
            let input = self.piped_input(first_command, &Rc::default());
            let words = words.into_iter().map(|word| self.expand_variables(word));
            // A leading `.` only says to run the command in the current scope.
            let words = words.skip_while(|word| word.text == ".").collect();
            self.analyse_statement(words, &input);
        }
    }

    /// The word with forward slashes, with a leading home or current folder filled in, and other variables unknown.
    fn expand_variables(&self, word: Word) -> Word {
        let mut text = word.text.replace('\\', "/");
        let lowercase = text.to_ascii_lowercase();
        for (prefix, variable) in FOLDER_PREFIXES {
            if lowercase.starts_with(prefix)
                && let Some(folder) = self.variable(variable)
            {
                text.replace_range(..prefix.len(), &folder);
                break;
            }
        }
        Word { text: text.replace('$', &UNKNOWN.to_string()), ..word }
    }

    fn analyse_statement(&mut self, mut words: Vec<Word>, input: &Rc<Input>) {
        let Some((first, args)) = words.split_first_mut() else { return };
        let lowercase = first.program().to_lowercase();
        let name = lowercase.trim_end_matches(".exe");
        let cmdlet = cmdlet_for_alias(name);

        self.follow_cmdlet(cmdlet, args, input);

        // A rule about a cmdlet catches its aliases too.
        if cmdlet != name {
            let mut by_full_name = vec![Word::plain(cmdlet)];
            by_full_name.extend_from_slice(args);
            self.script.also_called.push(by_full_name);
        }
        if !first.text.contains('/') {
            first.text = name.to_owned();
        }

        if cmdlet == "set-location" {
            // The folder has been changed already. Analysed as bash's `cd`, it would be changed twice.
            self.script.commands.push(words);
        } else {
            self.analyse_command(words, input);
        }
    }

    /// Handles the commands that only PowerShell and Windows have.
    fn follow_cmdlet(&mut self, cmdlet: &str, args: &[Word], input: &Rc<Input>) {
        match cmdlet {
            "remove-item" if args.iter().any(is_recurse_option) => self.check_recursive_removal(&operands(args)),
            "start-process" if args.iter().any(|word| word.text.eq_ignore_ascii_case("runas")) => {
                self.mark_destructive("it runs a command as another user");
            }
            "start-process" => self.analyse_nested_command(operands(args), input),
            "set-location" => self.cwd = args.last().and_then(|folder| self.known_path(&folder.text)),
            _ if erases_a_disk(cmdlet, args) => self.mark_destructive(format!("{cmdlet} erases a disk")),
            _ => {}
        }
    }

    fn check_recursive_removal(&mut self, targets: &[Word]) {
        // With no target they come from a pipe. A `:` names a drive or a provider, which is not followed.
        let is_unknown = |target: &Word| target.text.starts_with(UNKNOWN) || target.text.contains(':');
        if targets.is_empty() || targets.iter().any(is_unknown) {
            self.mark_destructive("it removes folders that cannot be told before it runs");
        }
        self.check_recursive_change(RecursiveChange::Remove, targets);
    }
}

/// The cmdlet that `name` stands for, or `name` itself if it is not a known alias.
fn cmdlet_for_alias(name: &str) -> &str {
    match name {
        "ri" | "rm" | "rmdir" | "rd" | "del" | "erase" => "remove-item",
        "iwr" => "invoke-webrequest",
        "irm" => "invoke-restmethod",
        "iex" => "invoke-expression",
        "saps" | "start" => "start-process",
        "spps" | "kill" => "stop-process",
        "gc" | "cat" | "type" => "get-content",
        "sl" | "cd" | "chdir" => "set-location",
        other => other,
    }
}

/// Whether the character can stand in a list of commands that has no variable, expression or redirection.
fn is_plain_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || " \t\n-_./\\:;|'\"*,".contains(c)
}

/// Whether one of `names` stands anywhere in the text, even in a string or a comment.
fn mentions(text: &str, names: &[&str]) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    words.any(|word| names.contains(&word))
}

/// Whether `word` is the parameter `full_name`. It may be shortened, and may have a value, as in `-Rec:$true`.
fn is_parameter(word: &Word, full_name: &str) -> bool {
    let Some(parameter) = word.text.strip_prefix('-') else { return false };
    let name = parameter.split(':').next().unwrap_or_default().to_lowercase();
    !name.is_empty() && full_name.starts_with(&name)
}

/// `-Recurse`, or the `/s` of cmd's `rd` and `del`.
fn is_recurse_option(word: &Word) -> bool {
    is_parameter(word, "recurse") || word.text.eq_ignore_ascii_case("/s")
}

fn erases_a_disk(cmdlet: &str, args: &[Word]) -> bool {
    let formats_a_drive = cmdlet == "format" && args.iter().any(|word| word.text.ends_with(':'));
    formats_a_drive || DISK_CMDLETS.contains(&cmdlet)
}
