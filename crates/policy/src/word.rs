//! The words that a command is made of.

/// Stands in a word for a part whose value is not known before the command runs.
pub const UNKNOWN: char = '\0';

/// The options before git's subcommand that take the next word as their value.
const GIT_OPTIONS_WITH_VALUE: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

/// One word of a command, with its quotes removed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Word {
    /// Its value, as far as it can be told.
    pub text: String,
    /// It has no variable or substitution.
    pub literal: bool,
    /// Some of it was in quotes.
    pub quoted: bool,
    /// Some of it is the output of a download.
    pub downloaded: bool,
}

impl Word {
    /// A word that is just what it says.
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), literal: true, ..Self::default() }
    }

    /// The name of the program that this word would run: without its folder, and on Windows without `.exe`.
    pub(crate) fn program(&self) -> &str {
        let name = self.text.rsplit(std::path::is_separator).next().unwrap_or_default();
        if cfg!(windows)
            && let Some((stem, extension)) = name.rsplit_once('.')
            && extension.eq_ignore_ascii_case("exe")
        {
            return stem;
        }
        name
    }

    pub(crate) fn is_option(&self) -> bool {
        self.text.starts_with('-')
    }

    pub(crate) fn is_one_of(&self, list: &[&str]) -> bool {
        list.contains(&self.text.as_str())
    }
}

/// The arguments of git, from its subcommand on.
pub(crate) fn after_git_options(mut args: &[Word]) -> &[Word] {
    while let [option, rest @ ..] = args
        && option.is_option()
    {
        args = rest;
        if option.is_one_of(GIT_OPTIONS_WITH_VALUE) {
            args = args.get(1..).unwrap_or_default();
        }
    }
    args
}
