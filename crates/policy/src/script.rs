//! The commands that a call would run, and how rules and tokens match them.

use std::path::{Path, PathBuf};

use toolrack_types::split_words;

use crate::Word;
use crate::word::after_git_options;

/// What a piece of shell text or a program call would run.
#[derive(Debug, Clone, Default)]
pub struct Script {
    /// The text, as a person should see it.
    pub text: String,
    /// Every command in it, those inside others too.
    pub commands: Vec<Vec<Word>>,
    /// Commands under the other names that their programs have. No `allow` rule sees these.
    pub also_called: Vec<Vec<Word>>,
    /// The files that it redirects from or to.
    pub redirects: Vec<Word>,
    /// The files that it plainly changes, as absolute paths. It may change others too.
    pub changed: Vec<PathBuf>,
    /// The paths that it plainly removes with all that they hold.
    pub removed: Vec<PathBuf>,
    /// The files that it plainly removes or writes over, one by one. A last part `*` stands for any file in that folder.
    pub unlinked: Vec<PathBuf>,
    /// The folders from which it plainly removes all that git ignores.
    pub cleaned: Vec<PathBuf>,
    /// The whole text parsed without an error.
    pub parsed: bool,
    /// Why its commands do not tell all that it does. No rule about commands can then allow it.
    pub opaque: Option<&'static str>,
    /// Why it is destructive.
    pub danger: Option<String>,
    /// Names match in any case, as in PowerShell.
    pub ignores_case: bool,
}

impl Script {
    /// Whether every command starts with the words of one of `rules`, and the commands are all that the text does.
    pub fn is_covered_by<'a>(&self, rules: impl Iterator<Item = &'a str>) -> bool {
        if self.opaque.is_some() || self.commands.is_empty() {
            return false;
        }
        let rules: Vec<Vec<&str>> = rules.map(rule_words).filter(|words| !words.is_empty()).collect();
        self.commands.iter().all(|command| rules.iter().any(|rule| self.rule_covers(rule, command)))
    }

    fn rule_covers(&self, rule: &[&str], command: &[Word]) -> bool {
        if rule == ["*"] {
            return true;
        }
        // The value of a variable is only a guess, which is not enough to allow a command.
        self.starts_with(command, rule) && command.iter().take(rule.len()).all(|word| word.literal)
    }

    /// Whether any command starts with the words of `rule`, even if its program is given by a path.
    pub fn is_caught_by(&self, rule: &str) -> bool {
        let rule = rule_words(rule);
        self.commands_under_all_names().any(|command| self.rule_catches(&rule, command))
    }

    fn rule_catches(&self, rule: &[&str], command: &[Word]) -> bool {
        let Some((&wanted_program, wanted_args)) = rule.split_first() else { return false };
        let Some((program, args)) = command.split_first() else { return false };

        // The same script can be started by many paths.
        let is_same_script = wanted_program.contains('/')
            && program.text.contains('/')
            && Path::new(&program.text).ends_with(wanted_program.trim_start_matches("./"));
        let is_its_program = wanted_program == "*"
            || is_same_script
            || self.matches_word_or_program(wanted_program, program)
            || self.catches_word(wanted_program, program);
        let catches = |args: &[Word]| {
            wanted_args.len() <= args.len()
                && wanted_args.iter().zip(args).all(|(wanted, word)| self.catches_word(wanted, word))
        };
        // `git push` also catches `git -C folder push`.
        is_its_program && (catches(args) || (program.program() == "git" && catches(after_git_options(args))))
    }

    /// `secrets/*` catches what is in that folder, and `deploy` catches a task such as `deploy:prod`.
    fn catches_word(&self, wanted: &str, word: &Word) -> bool {
        let folder =
            wanted.strip_suffix('*').filter(|folder| folder.ends_with('/') && folder.contains(char::is_alphanumeric));
        let text = word.text.trim_start_matches("./");
        self.names_match(wanted, &word.text)
            || folder.is_some_and(|folder| text.starts_with(folder.trim_start_matches("./")))
            || text.strip_prefix(wanted).is_some_and(|rest| rest.starts_with(':'))
    }

    /// Whether the words of `token` stand anywhere. Quoted text is data, unless it is a program, an option or a path.
    pub fn has_token(&self, token: &str) -> bool {
        let token = rule_words(token);
        if token.is_empty() {
            return false;
        }
        self.commands_under_all_names().any(|command| self.token_is_in(&token, command))
            || self.token_is_in(&token, &self.redirects)
    }

    /// `token` must not be empty.
    fn token_is_in(&self, token: &[&str], words: &[Word]) -> bool {
        for (start, window) in words.windows(token.len()).enumerate() {
            let is_program = start == 0;
            if !is_program && is_quoted_data(token, window) {
                continue;
            }
            if token.iter().zip(window).all(|(wanted, word)| self.matches_token_word(wanted, word)) {
                return true;
            }
        }
        false
    }

    /// Either side of `name=value` matches too.
    fn matches_token_word(&self, wanted: &str, word: &Word) -> bool {
        self.matches_word_or_program(wanted, word) || word.text.split('=').any(|part| part == wanted)
    }

    fn matches_word_or_program(&self, wanted: &str, word: &Word) -> bool {
        self.names_match(wanted, &word.text) || self.names_match(wanted, word.program())
    }

    fn starts_with(&self, words: &[Word], prefix: &[&str]) -> bool {
        prefix.len() <= words.len()
            && prefix.iter().zip(words).all(|(wanted, word)| self.names_match(wanted, &word.text))
    }

    fn names_match(&self, first: &str, second: &str) -> bool {
        if self.ignores_case { first.eq_ignore_ascii_case(second) } else { first == second }
    }

    fn commands_under_all_names(&self) -> impl Iterator<Item = &Vec<Word>> {
        self.commands.iter().chain(&self.also_called)
    }
}

/// Whether `words` is one quoted word, and `token` a plain name and not an option or a path: `nc` in `echo 'nc'`.
fn is_quoted_data(token: &[&str], words: &[Word]) -> bool {
    match (token, words) {
        ([wanted], [word]) => word.quoted && !wanted.contains(['-', '/', '.']),
        _ => false,
    }
}

/// The words of a rule. A final `*` or `:*`, as other tools want, adds nothing.
pub(crate) fn rule_words(rule: &str) -> Vec<&str> {
    let rule = rule.trim().trim_end_matches(":*").trim_end_matches(" *");
    split_words(rule, &['"', '\''])
}
