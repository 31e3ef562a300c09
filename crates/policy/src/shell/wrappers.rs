//! Programs that run the rest of their arguments as a command, such as `env`, `sudo`, `timeout` and `xargs`.

use std::rc::Rc;

use super::analysis::{Analysis, Input, VariableScope};
use super::arguments::{Arguments, guessed_word, has_short_option, join_words, option_value};
use crate::Word;

/// How many words of its input `xargs` is taken to add to its command.
const MAX_WORDS_FROM_INPUT: usize = 64;

/// Where a wrapper's own arguments end, and the wrapped command starts.
struct Wrapper {
    programs: &'static [&'static str],
    /// Its options that take the next word as their value.
    options_with_value: &'static [&'static str],
    /// How many operands it takes before the command, such as the duration in `timeout 3 ls`.
    own_operands: usize,
}

const WRAPPERS: &[Wrapper] = &[
    Wrapper {
        programs: &[
            "builtin",
            "busybox",
            "command",
            "coproc",
            "nohup",
            "setsid",
            "unbuffer",
            "caffeinate",
            "fakeroot",
            "pkexec",
            "run0",
        ],
        options_with_value: &[],
        own_operands: 0,
    },
    Wrapper {
        programs: &["sudo", "doas"],
        options_with_value: &["-u", "-g", "-h", "-p", "-C", "-D", "-R", "-T", "-U", "--user", "--group"],
        own_operands: 0,
    },
    Wrapper { programs: &["env"], options_with_value: &["-u", "-C", "--unset", "--chdir"], own_operands: 0 },
    Wrapper { programs: &["exec"], options_with_value: &["-a"], own_operands: 0 },
    Wrapper { programs: &["time"], options_with_value: &["-f", "-o", "--format", "--output"], own_operands: 0 },
    Wrapper { programs: &["nice", "ionice"], options_with_value: &["-n", "-c", "-p", "--adjustment"], own_operands: 0 },
    Wrapper { programs: &["stdbuf"], options_with_value: &["-i", "-o", "-e"], own_operands: 0 },
    Wrapper {
        programs: &["strace", "ltrace"],
        options_with_value: &["-e", "-o", "-p", "-s", "-P", "-E"],
        own_operands: 0,
    },
    Wrapper {
        programs: &["xargs", "parallel"],
        options_with_value: &[
            "-a",
            "-d",
            "-E",
            "-I",
            "-L",
            "-n",
            "-P",
            "-s",
            "-j",
            "-J",
            "--max-args",
            "--max-procs",
            "--delimiter",
            "--arg-file",
        ],
        own_operands: 0,
    },
    Wrapper { programs: &["timeout"], options_with_value: &["-k", "-s", "--kill-after", "--signal"], own_operands: 1 },
    Wrapper { programs: &["chroot", "taskset", "chrt", "flock"], options_with_value: &["-w", "-E"], own_operands: 1 },
];

impl Analysis<'_> {
    /// Analyses the command that `program` runs, if it is a wrapper.
    pub(super) fn analyse_wrapper(&mut self, program: &str, args: &[Word], input: &Rc<Input>) {
        let Some(wrapper) = WRAPPERS.iter().find(|wrapper| wrapper.programs.contains(&program)) else { return };
        let Arguments { options, rest } = Arguments::split(args, wrapper.options_with_value);

        // `command -v` only looks the program up.
        if program == "command" && (has_short_option(options, 'v') || has_short_option(options, 'V')) {
            return;
        }
        if program == "env"
            && let Some(index) = options.iter().position(is_split_string_option)
        {
            self.analyse_shell_text(&split_string_text(&args[index..]), input);
            return;
        }

        let rest = self.take_assignments(rest);
        let mut command = rest.get(wrapper.own_operands..).unwrap_or_default().to_vec();
        if matches!(program, "xargs" | "parallel") && !command.is_empty() {
            let from_input = input.text.split_whitespace().take(MAX_WORDS_FROM_INPUT);
            command.extend(from_input.map(guessed_word));
        }

        if program == "env"
            && let Some(folder) = option_value(options, &["-C", "--chdir"])
        {
            let outer_cwd = self.cwd.clone();
            self.cwd = self.absolute_path(&folder.text);
            self.analyse_nested_command(command, input);
            self.cwd = outer_cwd;
        } else {
            self.analyse_nested_command(command, input);
        }
    }

    /// Analyses a command that another one runs.
    pub(super) fn analyse_nested_command(&mut self, words: Vec<Word>, input: &Rc<Input>) {
        self.nested(words.len(), |analysis| analysis.analyse_command(words, input));
    }

    /// Notes the leading `NAME=value` words, and gives those after them.
    fn take_assignments<'w>(&mut self, mut words: &'w [Word]) -> &'w [Word] {
        while let [first, rest @ ..] = words
            && let Some((name, value)) = first.text.split_once('=')
        {
            self.assign(name, value.to_owned(), VariableScope::Environment);
            words = rest;
        }
        words
    }
}

/// `env -S 'TEXT'` splits the text into a command, much as a shell would.
fn is_split_string_option(word: &Word) -> bool {
    word.text.starts_with("-S") || word.text.starts_with("--split")
}

/// The text that `env` would split, given its arguments from that option on.
fn split_string_text(args: &[Word]) -> Word {
    let joined = join_words(args);
    let text = joined.text.trim_start_matches("--split-string").trim_start_matches("-S").trim_start_matches('=');
    Word { text: text.to_owned(), literal: false, ..joined }
}
