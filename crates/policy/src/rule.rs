//! `allow`, `ask` and `deny` rules: `tool` or `tool(what)`.
//!
//! `what` is the leading words of a command, a host, or a path pattern. The call that it is compared with decides
//! which.

use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobMatcher};
use toolrack_types::plain_pattern;

use crate::script::rule_words;
use crate::{HostUse, Intent, PathUse};

/// These stand between commands, so they are never a word of one.
const SHELL_OPERATORS: &[&str] = &["|", "||", "&&", "&", ">", ">>", "<"];

/// One rule of the settings.
#[derive(Debug, Clone)]
pub struct Rule {
    /// The tool that it is about.
    pub tool: String,
    what: Option<String>,
    /// `what` as a path pattern, compiled on first use. `None` if it is not a valid one.
    glob: OnceLock<Option<GlobMatcher>>,
}

/// What a rule is being used for. A rule that restricts matches more paths than one that allows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// An `allow` rule.
    Allow,
    /// An `ask` or `deny` rule.
    Restrict,
}

impl Rule {
    /// A rule about every call of `tool`, or about those that touch `what`.
    pub fn new(tool: &str, what: Option<&str>) -> Self {
        Self { tool: tool.into(), what: what.map(Into::into), glob: OnceLock::new() }
    }

    /// Reads `tool` or `tool(what)`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let malformed =
            || format!("{text:?} is not a rule; write a tool's name, or name(what), as in \"write(src/**)\"");

        let rule = match text.trim().split_once('(') {
            None => Self::new(text.trim(), None),
            Some((tool, rest)) => {
                let what = rest.strip_suffix(')').ok_or_else(malformed)?;
                Self::new(tool.trim(), Some(what.trim()))
            }
        };

        if rule.tool.is_empty() || rule.tool.contains([' ', ')']) || rule.what() == Some("") {
            return Err(malformed());
        }
        Ok(rule)
    }

    /// The part in brackets.
    pub fn what(&self) -> Option<&str> {
        self.what.as_deref()
    }

    /// The rule with its path pattern spelt as paths are. Fails if the pattern could match nothing.
    pub fn with_plain_path(&self) -> Result<Self, String> {
        let pattern = self.what().map(plain_pattern).transpose()?;
        Ok(Self::new(&self.tool, pattern.as_deref()))
    }

    /// Fails if the part in brackets could not be the leading words of a command.
    pub fn check_as_command(&self) -> Result<(), String> {
        let words = rule_words(self.what().unwrap_or_default());
        let has_quotes = self.what().is_some_and(|what| what.contains(['"', '\'', '\\']));
        let last = words.len().saturating_sub(1);
        for (index, word) in words.into_iter().enumerate() {
            let means_any_program = index == 0 && word == "*";
            // A path such as /* is a word that a command can really have.
            let is_path = word.contains('/');
            let is_wildcard = word.contains('*') && !is_path && !means_any_program;

            let sets_variable = index == 0 && word.contains('=');
            let ends_command = word.len() > 1 && word.ends_with(';') && !has_quotes && index < last;

            if is_wildcard || sets_variable || ends_command || SHELL_OPERATORS.contains(&word) {
                return Err(format!(
                    "the rule \"{self}\" can match nothing because of {word:?}. A rule gives the whole leading words \
                     of one command, as in bash(git push); shell.deny_tokens finds a word anywhere"
                ));
            }
        }
        Ok(())
    }

    /// A bare `bash` guards every tool that runs commands, as `bash(x)` does. Empty for any other rule.
    pub fn for_other_command_tools(&self) -> Vec<Self> {
        if self.tool != "bash" || self.what.is_some() {
            return Vec::new();
        }
        ["powershell", "run_process", "code_exec"].map(|tool| Self::new(tool, None)).into()
    }

    /// Fails if an entry of `shell.deny_tokens` could not be the words of a command.
    pub fn check_token(token: &str) -> Result<(), String> {
        match token.split_whitespace().find(|word| SHELL_OPERATORS.contains(word)) {
            Some(operator) => {
                Err(format!("the token {token:?} can match nothing, since {operator} is no word of a command"))
            }
            None => Ok(()),
        }
    }

    /// Whether this rule, as a `deny` or `ask` rule, catches the call.
    pub fn catches(&self, intent: &Intent) -> bool {
        let names_the_tool = intent.has_name(&self.tool);
        let Some(what) = self.what() else { return names_the_tool };

        // `bash(x)` guards against every tool that runs commands, as `read(x)` does for paths.
        if let Some(script) = &intent.script
            && (names_the_tool || self.tool == "bash")
        {
            return script.is_caught_by(what);
        }

        if names_the_tool && !intent.hosts.is_empty() {
            return intent.hosts.iter().any(|host| self.matches_host(host));
        }

        intent.paths.iter().any(|path| {
            let spellings = path.spellings.iter().chain(&path.written);
            self.guards_paths_of(intent, path.writes) && self.catches_path(spellings)
        })
    }

    /// Whether the part in brackets is this host or a domain above it, with this port or none.
    pub(crate) fn matches_host(&self, used: &HostUse) -> bool {
        let what = self.what().unwrap_or_default().to_ascii_lowercase();
        let name_and_port = what.strip_prefix("domain:").unwrap_or(&what);
        let name = name_and_port.strip_suffix(&format!(":{}", used.port)).unwrap_or(name_and_port);
        if used.host == name {
            return true;
        }

        let domain = name.trim_start_matches("*.");
        used.host.strip_suffix(domain).is_some_and(|subdomain| subdomain.ends_with('.'))
    }

    /// `read(x)` and `write(x)` guard `x` against every tool; otherwise `grep` or `edit` would be a way round.
    pub fn guards_paths_of(&self, intent: &Intent, writes: bool) -> bool {
        let guards_every_tool = self.tool == "read" || (self.tool == "write" && writes);
        self.what.is_some() && (guards_every_tool || intent.has_name(&self.tool))
    }

    /// Whether this rule, as a `deny` or `ask` rule, covers a path with these spellings.
    pub fn catches_path<'a>(&self, mut spellings: impl Iterator<Item = &'a String>) -> bool {
        spellings.any(|spelling| self.matches_path(spelling, Purpose::Restrict))
    }

    /// Whether this rule, as an `allow` rule, covers the path. Only the real path counts, not a link to it.
    pub(crate) fn allows_path(&self, path: &PathUse) -> bool {
        path.spellings.iter().any(|spelling| self.matches_path(spelling, Purpose::Allow))
    }

    /// A pattern covers all below what it matches.
    fn matches_path(&self, spelling: &str, purpose: Purpose) -> bool {
        let Some(what) = self.what() else { return false };
        let path = Path::new(spelling);

        let is_bare_name = !what.trim_end_matches('/').contains('/');
        let matches_at_any_depth = is_bare_name && (purpose == Purpose::Restrict || what.starts_with('*'));

        // A relative pattern is about relative paths, and an absolute one about absolute paths. A name is about both.
        let is_about_both = matches_at_any_depth && what != "*" && what != "**";
        if Path::new(what).has_root() != path.has_root() && !is_about_both {
            return false;
        }

        let pattern = glob_text(what);
        let matches_everything = matches!(pattern, "" | "." | "*" | "**");
        if matches_everything && !spelling.starts_with("~/") {
            return true;
        }

        let Some(glob) = self.glob.get_or_init(|| compile_glob(pattern)) else { return false };
        if !matches_at_any_depth {
            return path.ancestors().any(|ancestor| glob.is_match(ancestor));
        }
        if path.has_root() || spelling.starts_with('~') {
            // The folders above a root say nothing about a file in it.
            return path.file_name().is_some_and(|name| glob.is_match(name));
        }
        path.iter().any(|name| glob.is_match(name))
    }
}

/// The part of a path pattern that is compiled as a glob.
fn glob_text(what: &str) -> &str {
    let pattern = what.strip_prefix("workspace_dir/").or(what.strip_prefix("./")).unwrap_or(what);
    // `src/**` covers listing or searching `src`, too.
    pattern.trim_end_matches("/**").trim_end_matches('/')
}

fn compile_glob(pattern: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().ok()?;
    Some(glob.compile_matcher())
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.what {
            Some(what) => write!(f, "{}({what})", self.tool),
            None => f.write_str(&self.tool),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_patterns() {
        // The pattern, a spelling, whether an allow rule covers it, whether a deny rule does.
        for (pattern, spelling, allows, denies) in [
            ("src/**", "src/a/b.rs", true, true),
            ("src/**", "src", true, true),
            ("src/**", "lib/src/a", false, false),
            ("src/*.rs", "src/a/b.rs", false, false),
            ("src", "lib/src/a", false, true),
            ("src", "/home/src/work/a", false, false),
            ("*.md", "docs/a.md", true, true),
            ("./a.md", "docs/a.md", false, false),
            ("/etc/**", "/etc/hosts", true, true),
            ("/etc/**", "etc/hosts", false, false),
            ("~/notes", "~/notes/a", true, true),
            ("./**", "a/b", true, true),
            ("./**", "/a/b", false, false),
        ] {
            let rule = Rule::new("write", Some(pattern));
            let found = (rule.matches_path(spelling, Purpose::Allow), rule.matches_path(spelling, Purpose::Restrict));
            assert_eq!(found, (allows, denies), "{pattern} on {spelling}");
        }
    }

    #[test]
    fn malformed_rules_are_refused() {
        for text in ["", "write(", "write()", "(x)", "git status", "write(x) y"] {
            assert!(Rule::parse(text).is_err(), "{text}");
        }
        assert_eq!(Rule::parse(" write( a(1) ) ").unwrap().to_string(), "write(a(1))");
    }
}
