//! Recording one command, and following what it does: what it prints, where it moves to, and what it runs in its turn.

use std::rc::Rc;

use super::analysis::{Analysis, Input, SETS_A_VARIABLE};
use super::arguments::{Arguments, after_options, has_short_option, join_words, option_value};
use crate::{UNKNOWN, Word};

pub(super) const DOWNLOADERS: &[&str] = &["curl", "wget", "fetch", "aria2c"];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "fish", "csh", "tcsh"];
const SHELL_OPTIONS_WITH_VALUE: &[&str] = &["-o", "-O", "--rcfile", "--init-file"];
const INTERPRETERS: &[&str] = &["python", "python2", "python3", "perl", "ruby", "node", "php", "pwsh"];

const RUNS_A_DOWNLOAD: &str = "it runs a download in a shell";

/// What a program takes its code to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    /// Shell text, which is analysed too.
    Shell,
    /// Another language, which is not looked into.
    Other,
}

impl Analysis<'_> {
    /// Records the command that `words` make, and all that it runs.
    pub(super) fn analyse_command(&mut self, words: Vec<Word>, input: &Rc<Input>) {
        let Some((first, args)) = words.split_first() else { return };
        let program = first.program();

        self.script.commands.push(words.clone());
        self.check_destructive(program, args, input);

        if first.downloaded {
            self.mark_destructive("it runs a download as a command");
        } else if let Some(output) = known_output(program, args, input) {
            self.note_output(output);
        } else {
            self.follow_command(program, args, input);
        }

        if program == "printf" && has_short_option(args, 'v') {
            self.mark_opaque(SETS_A_VARIABLE);
        }
    }

    /// Follows a command that changes the folder, or that runs other commands.
    fn follow_command(&mut self, program: &str, args: &[Word], input: &Rc<Input>) {
        match program {
            "popd" => self.return_to_earlier_folder(),
            "cd" if args.first().is_some_and(|word| word.text == "-") => self.return_to_earlier_folder(),
            "cd" | "pushd" => self.change_folder(args),
            "eval" => self.analyse_in_same_shell(&join_words(args), input),
            "watch" => {
                let command = after_options(args, &["-n", "--interval"]);
                self.analyse_shell_text(&join_words(command), input);
            }
            "trap" => {
                if let Some(handler) = args.first() {
                    self.analyse_shell_text(handler, input);
                }
            }
            "source" | "." => self.check_code_source(args.first(), Language::Shell, input),
            "find" => self.analyse_find(args, input),
            "pwsh" | "powershell" if args.iter().any(Word::is_option) => self.analyse_powershell_call(args),
            "su" | "runuser" | "script" | "flock" if args.iter().any(|word| word.text == "-c") => {
                if let Some(text) = option_value(args, &["-c"]) {
                    self.analyse_shell_text(text, input);
                }
            }
            _ if SHELLS.contains(&program) => self.analyse_shell_call(args, input),
            _ if INTERPRETERS.contains(&program) => self.analyse_interpreter_call(args, input),
            _ => self.analyse_wrapper(program, args, input),
        }
    }

    fn change_folder(&mut self, args: &[Word]) {
        let target = match after_options(args, &[]).first() {
            Some(word) => Some(word.text.clone()),
            None => self.variable("HOME"),
        };
        self.earlier_folders.push(self.cwd.clone());
        self.cwd = target.and_then(|target| self.known_path(&target));
    }

    fn return_to_earlier_folder(&mut self) {
        self.cwd = self.earlier_folders.pop().flatten();
    }

    /// `sh -c TEXT`, `sh FILE`, or `sh` with its commands on stdin.
    fn analyse_shell_call(&mut self, args: &[Word], input: &Rc<Input>) {
        let Arguments { options, rest } = Arguments::split(args, SHELL_OPTIONS_WITH_VALUE);
        if has_short_option(options, 'c')
            && let Some(text) = rest.first()
        {
            self.analyse_shell_text(text, input);
            return;
        }

        // With `-s` the operands are arguments for the commands on stdin.
        let file = if has_short_option(options, 's') { None } else { rest.first() };
        let outer_cwd = self.cwd.clone();
        self.check_code_source(file, Language::Shell, input);
        self.cwd = outer_cwd;
    }

    fn analyse_interpreter_call(&mut self, args: &[Word], input: &Input) {
        let first = args.first().map_or("", |word| word.text.as_str());
        // It runs an installed module, for which stdin is only data.
        if first.starts_with("-m") {
            return;
        }

        let file = if first == "-" { None } else { after_options(args, &[]).first() };
        self.check_code_source(file, Language::Other, input);
    }

    /// For a program that runs the code in `file`, or else the code on its stdin.
    fn check_code_source(&mut self, file: Option<&Word>, language: Language, input: &Input) {
        let reads_stdin = file.is_none_or(|file| file.is_one_of(&["/dev/stdin", "-"]));
        let file_is_download = file.is_some_and(|file| file.downloaded && !file.quoted);

        if file_is_download || (reads_stdin && input.downloaded) {
            self.mark_destructive(RUNS_A_DOWNLOAD);
        } else if reads_stdin && language == Language::Shell {
            self.mark_opaque("a shell in it reads its commands from stdin");
            self.analyse_in_same_shell(&Word::plain(&input.text), &Rc::default());
        }
    }

    /// Analyses a word that is run as shell text, as by `bash -c`. A `cd` in it does not move the commands after it.
    pub(super) fn analyse_shell_text(&mut self, word: &Word, input: &Rc<Input>) {
        let outer_cwd = self.cwd.clone();
        self.analyse_in_same_shell(word, input);
        self.cwd = outer_cwd;
    }

    /// Analyses text that the shell at hand runs itself, as for `eval` and `source`. A `cd` in it lasts.
    fn analyse_in_same_shell(&mut self, word: &Word, input: &Rc<Input>) {
        if word.downloaded {
            self.mark_destructive(RUNS_A_DOWNLOAD);
        }
        if !word.literal || word.text.contains(UNKNOWN) {
            self.mark_opaque("it runs text that is only known later");
        }

        // An unknown part stays unknown when it is parsed again.
        let text = word.text.replace(UNKNOWN, "${unknown}");
        self.analyse_nested_bash(&text, input);
    }
}

/// What the command prints, for the few whose output can be foreseen.
fn known_output(program: &str, args: &[Word], input: &Input) -> Option<Input> {
    match program {
        "echo" | "printf" => {
            let text = join_words(after_options(args, &[])).text.replace("\\n", "\n");
            let downloaded = args.iter().any(|word| word.downloaded);
            Some(Input { text, downloaded })
        }
        "ls" if args.iter().all(Word::is_option) => Some(Input::from_text("*".to_owned())),
        "cat" if !input.text.is_empty() => Some(Input { text: input.text.clone(), downloaded: input.downloaded }),
        _ if DOWNLOADERS.contains(&program) => Some(Input { text: String::new(), downloaded: true }),
        _ => None,
    }
}
