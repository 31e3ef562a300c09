//! Finding the commands in bash text.
//!
//! The grammar is tree-sitter's, which does not always agree with bash. Where they may differ, the script is marked as
//! opaque, and the text is also read without the grammar.

mod redirects;
pub(super) mod syntax;
mod walk;
mod words;

use std::rc::Rc;

use redirects::extract_quoted_heredocs;
pub(super) use words::quote;

use super::analysis::{Analysis, Input};
use super::arguments::guessed_word;
use crate::{UNKNOWN, Word};

/// Keywords that may stand before a command.
const LEADING_KEYWORDS: &[&str] = &["if", "then", "else", "elif", "do", "while", "until", "!", "{"];

impl Analysis<'_> {
    pub(super) fn analyse_bash(&mut self, text: &str, input: &Rc<Input>) {
        let text = without_final_backslash(text);
        let tree = syntax::parse(text);
        let has_syntax_error = tree.as_ref().is_some_and(|tree| tree.root_node().has_error());

        // The grammar fails on some here-documents that bash accepts, so try again without them.
        if has_syntax_error && let Some(extracted) = extract_quoted_heredocs(text) {
            self.mark_opaque("it has a here-document that the grammar cannot place");
            self.analyse_nested_bash(&extracted.commands, &Rc::new(Input::from_text(extracted.bodies)));
            return;
        }

        if text.contains(is_unusual_whitespace) {
            self.mark_opaque("it has unusual whitespace");
        }
        if let Some(tree) = &tree {
            self.walk(tree.root_node(), text, input);
        }

        if tree.is_none() || has_syntax_error {
            if self.is_top_level() {
                self.script.parsed = false;
            }
            self.mark_opaque("it does not parse");
            self.analyse_without_grammar(text, input);
        }
    }

    /// Analyses bash text that stands within other text.
    pub(super) fn analyse_nested_bash(&mut self, text: &str, input: &Rc<Input>) {
        self.nested(text.len(), |analysis| analysis.analyse_bash(text, input));
    }

    /// Takes whatever could be a command for one. Bash runs the lines before a syntax error, and may accept what the
    /// grammar does not.
    fn analyse_without_grammar(&mut self, text: &str, input: &Rc<Input>) {
        for pipeline in text.split([';', '&', '\n', '(', ')', '`']) {
            let pipeline_start = self.next_command_index();
            for command in pipeline.split('|') {
                let words = command.split_whitespace().skip_while(|word| may_precede_command(word));
                let words = words.map(|word| self.guess_value(word)).collect();
                let input = self.piped_input(pipeline_start, input);
                self.analyse_command(words, &input);
            }
        }
    }

    /// The likely value of a word that was not parsed.
    fn guess_value(&self, word: &str) -> Word {
        let unquoted = word.replace(['\'', '"', '\\'], "");
        let after_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| unquoted.strip_prefix(home));
        if let Some(rest) = after_home
            && let Some(home) = self.variable("HOME")
        {
            return guessed_word(home + rest);
        }
        guessed_word(unquoted.replace('$', &UNKNOWN.to_string()))
    }
}

/// A final backslash stands for itself in bash, and is an error to the grammar.
fn without_final_backslash(text: &str) -> &str {
    match text.strip_suffix('\\') {
        Some(rest) if !rest.ends_with('\\') => rest,
        _ => text,
    }
}

fn is_unusual_whitespace(c: char) -> bool {
    (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n')
}

/// Whether the word is a keyword or an assignment.
fn may_precede_command(word: &str) -> bool {
    LEADING_KEYWORDS.contains(&word) || word.contains('=')
}
