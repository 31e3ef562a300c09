//! One command's words, and the commands that it runs in its turn.

use std::rc::Rc;

use super::{Analysis, Input};
use crate::script::among;
use crate::{UNKNOWN, Word};

pub(super) const DOWNLOADERS: &str = "curl wget fetch aria2c";
pub(super) const SHELLS: &str = "sh bash dash zsh ksh ash mksh fish csh tcsh";
const INTERPRETERS: &str = "python python2 python3 perl ruby node php pwsh";

/// A program that runs the rest of its words: its options that take a value, and its own words after those.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin busybox command coproc nohup setsid unbuffer caffeinate fakeroot pkexec run0", "", 0),
    ("sudo doas", "-u -g -h -p -C -D -R -T -U --user --group", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("exec", "-a", 0),
    ("time", "-f -o --format --output", 0),
    ("nice ionice", "-n -c -p --adjustment", 0),
    ("stdbuf", "-i -o -e", 0),
    ("strace ltrace", "-e -o -p -s -P -E", 0),
    ("xargs parallel", "-a -d -E -I -L -n -P -s -j -J --max-args --max-procs --delimiter --arg-file", 0),
    ("timeout", "-k -s --kill-after --signal", 1),
    ("chroot taskset chrt flock", "-w -E", 1),
];

fn joined(words: &[Word]) -> Word {
    let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    Word {
        text,
        literal: words.iter().all(|word| word.literal),
        quoted: false,
        downloaded: words.iter().any(|word| word.downloaded),
    }
}

fn after_options<'a>(mut args: &'a [Word], with_value: &str) -> &'a [Word] {
    while let [option, rest @ ..] = args
        && option.text.starts_with(['-', '+'])
    {
        // In a cluster such as `-euo`, the last letter may take a value.
        let is_cluster = option.text[1..].chars().all(|c| c.is_ascii_alphabetic());
        let last = option.text.chars().last().filter(|_| is_cluster).map(|letter| format!("-{letter}"));
        let takes_value = among(with_value, &option.text) || last.is_some_and(|last| among(with_value, &last));
        args = rest.get(usize::from(takes_value)..).unwrap_or_default();
        if option.text == "--" {
            break;
        }
    }
    args
}

fn has_short_option(args: &[Word], letter: char) -> bool {
    args.iter().any(|word| {
        word.text.strip_prefix('-').is_some_and(|letters| !letters.starts_with('-') && letters.contains(letter))
    })
}

impl Analysis<'_> {
    /// What the commands after the first `from` send down a pipe, with what they were sent themselves.
    pub(super) fn piped(&self, from: usize, input: &Rc<Input>) -> Rc<Input> {
        let printed = || {
            self.printed
                .iter()
                .rev()
                .take_while(|(at, _)| *at >= from)
                .map(|(_, printed)| printed)
                .take(16)
                .chain([&**input])
        };
        let text =
            printed().map(|printed| printed.text.as_str()).filter(|text| !text.is_empty()).take(2).collect::<Vec<_>>();
        if from >= self.script.commands.len() || self.printed.last().is_none_or(|(at, _)| *at < from) {
            return input.clone();
        }
        Rc::new(Input { text: text.join("\n"), downloaded: printed().any(|printed| printed.downloaded) })
    }

    pub(super) fn command(&mut self, words: Vec<Word>, input: &Rc<Input>) {
        let Some((first, args)) = words.split_first() else { return };
        let (name, number) = (first.program(), self.script.commands.len());
        self.script.commands.push(words.clone());
        self.judge(name, args, input);
        let mut prints = |text: String, downloaded| self.printed.push((number, Input { text, downloaded }));
        match name {
            _ if first.downloaded => self.danger("it runs a download as a command"),
            _ if among(DOWNLOADERS, name) => prints(String::new(), true),
            "echo" | "printf" => {
                prints(joined(after_options(args, "")).text.replace("\\n", "\n"), joined(args).downloaded)
            }
            "ls" if args.iter().all(|word| word.text.starts_with('-')) => prints("*".into(), false),
            "cat" if !input.text.is_empty() => prints(input.text.clone(), input.downloaded),
            "popd" | "cd" if name == "popd" || args.first().is_some_and(|word| word.text == "-") => {
                self.cwd = self.earlier_folders.pop().flatten();
            }
            "cd" | "pushd" => {
                self.earlier_folders.push(self.cwd.clone());
                let target = after_options(args, "")
                    .first()
                    .map_or_else(|| self.variable("HOME"), |word| Some(word.text.clone()));
                self.cwd = target.filter(|target| !target.contains(UNKNOWN)).and_then(|target| self.absolute(&target));
            }
            "eval" => self.shell_text(&joined(args), input),
            "watch" => self.shell_text(&joined(after_options(args, "-n --interval")), input),
            "trap" => args.first().into_iter().for_each(|text| self.shell_text(text, input)),
            "source" | "." => self.interpreter(args.first(), true, input),
            "find" => self.find(args, input),
            "pwsh" | "powershell" if args.iter().any(|word| word.text.starts_with('-')) => self.powershell_call(args),
            "su" | "runuser" | "script" | "flock" if args.iter().any(|word| word.text == "-c") => {
                args.iter()
                    .skip_while(|word| word.text != "-c")
                    .nth(1)
                    .into_iter()
                    .for_each(|text| self.shell_text(text, input));
            }
            _ if among(SHELLS, name) => {
                let rest = after_options(args, "-o -O --rcfile --init-file");
                let options = &args[..args.len() - rest.len()];
                match rest.first() {
                    Some(text) if has_short_option(options, 'c') => self.shell_text(text, input),
                    file => self.interpreter(file.filter(|_| !has_short_option(options, 's')), true, input),
                }
            }
            _ if among(INTERPRETERS, name) && args.first().is_some_and(|word| word.text.starts_with("-m")) => {}
            _ if among(INTERPRETERS, name) => {
                self.interpreter(after_options(args, "").first().filter(|_| args[0].text != "-"), false, input)
            }
            _ => self.wrapper(name, args, input),
        }
        if name == "printf" && has_short_option(args, 'v') {
            self.opaque("it sets a variable that can change what a command does");
        }
    }

    fn shell_text(&mut self, text: &Word, input: &Rc<Input>) {
        if text.downloaded {
            self.danger("it runs a download in a shell");
        }
        if !text.literal || text.text.contains(UNKNOWN) {
            self.opaque("it runs text that is only known later");
        }
        let (text, cwd) = (text.text.replace(UNKNOWN, "${unknown}"), self.cwd.clone());
        self.nested(text.len(), |this| this.bash(&text, input.clone()));
        self.cwd = cwd;
    }

    /// A program that runs `file`, or else what it reads.
    fn interpreter(&mut self, file: Option<&Word>, is_shell: bool, input: &Input) {
        let reads_input = file.is_none_or(|file| among("/dev/stdin -", &file.text));
        if file.is_some_and(|file| file.downloaded && !file.quoted) || (reads_input && input.downloaded) {
            self.danger("it runs a download in a shell");
        } else if reads_input && is_shell {
            self.opaque("a shell in it reads its commands from stdin");
            self.shell_text(&Word::plain(&input.text), &Rc::default());
        }
    }

    fn wrapper(&mut self, name: &str, args: &[Word], input: &Rc<Input>) {
        let Some(&(_, with_value, own)) = WRAPPERS.iter().find(|(names, ..)| among(names, name)) else { return };
        let mut rest = after_options(args, with_value);
        let options = &args[..args.len() - rest.len()];
        if name == "command" && (has_short_option(options, 'v') || has_short_option(options, 'V')) {
            return;
        }
        if let Some(at) = options
            .iter()
            .position(|word| name == "env" && (word.text.starts_with("-S") || word.text.starts_with("--split")))
        {
            let text = joined(&args[at..]);
            let split = text.text.trim_start_matches("--split-string").trim_start_matches("-S").trim_start_matches('=');
            return self.shell_text(&Word { text: split.into(), literal: false, ..text }, input);
        }
        while let Some((variable, value)) = rest.first().and_then(|word| word.text.split_once('=')) {
            self.assign(variable, value.into(), true);
            rest = &rest[1..];
        }
        let mut words = rest.get(own..).unwrap_or_default().to_vec();
        if among("xargs parallel", name) && !words.is_empty() {
            words.extend(
                input.text.split_whitespace().take(64).map(|text| Word { literal: false, ..Word::plain(text) }),
            );
        }
        let folder = options.iter().skip_while(|word| name != "env" || !among("-C --chdir", &word.text)).nth(1);
        let outer =
            folder.map(|folder| self.absolute(&folder.text)).map(|inner| std::mem::replace(&mut self.cwd, inner));
        self.nested(words.len(), |this| this.command(words, input));
        self.cwd = outer.unwrap_or(self.cwd.take());
    }

    fn find(&mut self, args: &[Word], input: &Rc<Input>) {
        let args = &args[args.iter().take_while(|word| among("-H -L -P", &word.text)).count()..];
        let (starts, tests) =
            args.split_at(args.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count());
        let is_action = |word: &Word| among("-exec -execdir -ok -okdir", &word.text);
        let is_filter = |word: &Word| {
            word.text == "l"
                || word.text.starts_with('-')
                    && !among("-delete -depth -mindepth -maxdepth -xdev -print -print0 -type", &word.text)
        };
        let is_narrowed = tests.iter().take_while(|word| !is_action(word)).any(is_filter);
        // What it finds is something below each start, or with no test all of it.
        let here = [Word::plain(".")];
        let found = |start: &Word| Word {
            text: if is_narrowed { format!("{}/{UNKNOWN}", start.text) } else { start.text.clone() },
            ..Word::default()
        };
        let found: Vec<Word> = if starts.is_empty() { &here[..] } else { starts }.iter().take(16).map(found).collect();
        // Whatever is then done to each file, reaching beyond the writable roots is too much.
        let below: Vec<Word> =
            found.iter().map(|word| Word { text: format!("{}/{UNKNOWN}", word.text), ..Word::default() }).collect();
        self.printed.push((self.script.commands.len() - 1, Input { text: joined(&below).text, downloaded: false }));
        if tests.iter().any(|word| word.text == "-delete") {
            self.recursive("removes", &found);
        }
        for part in tests.split(|word| word.text == ";" || word.text == "+") {
            let Some(action) = part.iter().position(is_action).map(|at| &part[at + 1..]) else { continue };
            if action.first().is_some_and(|program| program.program() == "rm")
                && action.iter().any(|word| word.text == "{}")
            {
                self.recursive("removes", &found);
            }
            if action.first().is_some_and(|program| among("chmod chown chgrp", program.program())) {
                self.recursive("changes the modes or owners in", &below);
            }
            let filled = |word: &Word| match word.text.contains("{}") {
                true if word.text == "{}" && is_narrowed => found.clone(),
                true => {
                    vec![Word { text: word.text.replace("{}", &UNKNOWN.to_string()), literal: false, ..word.clone() }]
                }
                false => vec![word.clone()],
            };
            self.nested(action.len(), |this| this.command(action.iter().flat_map(filled).collect(), input));
        }
    }
}
