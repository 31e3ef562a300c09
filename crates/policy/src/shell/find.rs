//! `find`: which files it would reach, and what `-delete` and `-exec` would do to them.

use std::rc::Rc;

use super::analysis::{Analysis, Input};
use super::arguments::{guessed_word, join_words};
use super::paths::RecursiveChange;
use crate::{UNKNOWN, Word};

/// The options that may come before the starting points.
const LINK_OPTIONS: &[&str] = &["-H", "-L", "-P"];
/// The actions that run a command.
const EXEC_ACTIONS: &[&str] = &["-exec", "-execdir", "-ok", "-okdir"];
/// The parts of an expression that can leave nearly every file selected.
const NON_FILTERS: &[&str] = &["-delete", "-depth", "-mindepth", "-maxdepth", "-xdev", "-print", "-print0", "-type"];
/// In the command of an action, this stands for a file that was found.
const PLACEHOLDER: &str = "{}";
const MAX_STARTING_POINTS: usize = 16;

/// The files that one `find` selects.
struct Selection {
    /// A test such as `-name` selects only some of the files.
    is_filtered: bool,
    /// For each starting point: something unknown below it if a test filters, and otherwise the whole of it.
    found: Vec<Word>,
    /// Something unknown below each of `found`. Whatever is done to each file, it must not reach beyond the writable
    /// roots.
    below_found: Vec<Word>,
}

impl Selection {
    fn new(starting_points: &[Word], expression: &[Word]) -> Self {
        let mut tests = expression.iter().take_while(|word| !word.is_one_of(EXEC_ACTIONS));
        let is_filtered = tests.any(is_filter);

        let current_folder = [Word::plain(".")];
        let starting_points = if starting_points.is_empty() { &current_folder } else { starting_points };
        let mut found = Vec::new();
        for start in starting_points.iter().take(MAX_STARTING_POINTS) {
            found.push(if is_filtered { something_below(start) } else { guessed_word(&start.text) });
        }

        let below_found = found.iter().map(something_below).collect();
        Self { is_filtered, found, below_found }
    }

    /// The command of an action, with its placeholders filled in.
    fn fill_in(&self, command: &[Word]) -> Vec<Word> {
        let mut filled = Vec::new();
        for word in command {
            if word.text == PLACEHOLDER && self.is_filtered {
                filled.extend_from_slice(&self.found);
            } else if word.text.contains(PLACEHOLDER) {
                let text = word.text.replace(PLACEHOLDER, &UNKNOWN.to_string());
                filled.push(Word { text, literal: false, ..word.clone() });
            } else {
                filled.push(word.clone());
            }
        }
        filled
    }
}

impl Analysis<'_> {
    /// `find [-H | -L | -P] [STARTING_POINT...] [EXPRESSION]`
    pub(super) fn analyse_find(&mut self, args: &[Word], input: &Rc<Input>) {
        let (_, args) = split_while(args, |word| word.is_one_of(LINK_OPTIONS));
        let (starting_points, expression) = split_while(args, |word| !word.text.starts_with(['-', '(', '!']));
        let selection = Selection::new(starting_points, expression);

        self.note_output(Input::from_text(join_words(&selection.below_found).text));

        if expression.iter().any(|word| word.text == "-delete") {
            self.check_recursive_change(RecursiveChange::Remove, &selection.found);
        }

        // The command of an action ends with `;` or `+`.
        for part in expression.split(|word| word.is_one_of(&[";", "+"])) {
            let (_, action) = split_while(part, |word| !word.is_one_of(EXEC_ACTIONS));
            if let [_exec, command @ ..] = action {
                self.analyse_find_action(command, &selection, input);
            }
        }
    }

    fn analyse_find_action(&mut self, command: &[Word], selection: &Selection, input: &Rc<Input>) {
        match command.first().map(Word::program) {
            Some("rm") if command.iter().any(|word| word.text == PLACEHOLDER) => {
                self.check_recursive_change(RecursiveChange::Remove, &selection.found);
            }
            Some("chmod" | "chown" | "chgrp") => {
                self.check_recursive_change(RecursiveChange::ModesOrOwners, &selection.below_found);
            }
            _ => {}
        }
        self.nested(command.len(), |analysis| analysis.analyse_command(selection.fill_in(command), input));
    }
}

fn is_filter(word: &Word) -> bool {
    // `-type l` selects only links, while `-type f` selects nearly everything.
    word.text == "l" || (word.is_option() && !word.is_one_of(NON_FILTERS))
}

fn something_below(folder: &Word) -> Word {
    guessed_word(format!("{}/{UNKNOWN}", folder.text))
}

/// The leading words that pass `test`, and the rest.
fn split_while(words: &[Word], test: impl Fn(&Word) -> bool) -> (&[Word], &[Word]) {
    let count = words.iter().take_while(|word| test(word)).count();
    words.split_at(count)
}
