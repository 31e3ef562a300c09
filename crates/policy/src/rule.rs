//! `allow`, `ask` and `deny` rules: `tool` or `tool(what)`.

use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobMatcher};

use crate::script::rule_words;
use crate::{HostUse, Intent, PathUse, plain_pattern};

/// One rule of the settings.
#[derive(Debug, Clone)]
pub struct Rule {
    /// The tool that it is about.
    pub tool: String,
    what: Option<String>,
    glob: OnceLock<Option<GlobMatcher>>,
}

impl Rule {
    /// A rule about every call of `tool`, or about those that touch `what`.
    pub fn new(tool: &str, what: Option<&str>) -> Self {
        Self { tool: tool.into(), what: what.map(Into::into), glob: OnceLock::new() }
    }

    /// Reads `tool` or `tool(what)`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let wrong = || format!("{text:?} is not a rule; write a tool's name, or name(what), as in \"write(src/**)\"");
        let (tool, what) = match text.trim().split_once('(') {
            None => (text.trim(), None),
            Some((tool, rest)) => (tool.trim(), Some(rest.strip_suffix(')').ok_or_else(wrong)?.trim())),
        };
        if tool.is_empty() || what == Some("") || tool.contains([' ', ')']) {
            return Err(wrong());
        }
        Ok(Self::new(tool, what))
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
        for (at, word) in words.iter().enumerate() {
            let is_operator = matches!(*word, "|" | "||" | "&&" | "&" | ">" | ">>" | "<");
            // A path such as /* is a word that a command can really have.
            let is_wildcard = word.contains('*') && !word.contains('/') && (at > 0 || *word != "*");
            if is_operator || is_wildcard {
                return Err(format!(
                    "the rule \"{self}\" can match nothing because of {word:?}. A rule gives the whole leading words of one \
                     command, as in bash(git push); shell.deny_tokens finds a word anywhere"
                ));
            }
        }
        Ok(())
    }

    /// Whether this rule, as an `allow` rule, vouches for the path. Only the real path counts.
    pub(crate) fn vouches_for(&self, path: &PathUse) -> bool {
        path.spellings.iter().any(|spelling| self.matches_path(spelling, false))
    }

    /// Whether this rule, as a `deny` or `ask` rule, catches the call.
    pub fn catches(&self, intent: &Intent) -> bool {
        if self.what.is_none() {
            return intent.goes_by(&self.tool);
        }
        // `bash(x)` guards against every tool that runs commands, as `read(x)` does for paths.
        let script = intent.script.as_ref().filter(|_| intent.goes_by(&self.tool) || self.tool == "bash");
        if let Some((script, what)) = script.zip(self.what()) {
            return script.is_caught_by(what);
        }
        if intent.goes_by(&self.tool) && !intent.hosts.is_empty() {
            return intent.hosts.iter().any(|host| self.matches_host(host));
        }
        intent.paths.iter().any(|path| {
            self.guards_paths_of(intent, path.writes) && self.catches_path(path.spellings.iter().chain(&path.written))
        })
    }

    /// Whether the part in brackets is this host or a domain above it, with this port or none.
    pub(crate) fn matches_host(&self, used: &HostUse) -> bool {
        let what = self.what().unwrap_or_default().to_ascii_lowercase();
        let what = what.strip_prefix("domain:").unwrap_or(&what);
        let name = what.strip_suffix(&format!(":{}", used.port)).unwrap_or(what);
        used.host == name
            || used.host.strip_suffix(name.trim_start_matches("*.")).is_some_and(|start| start.ends_with('.'))
    }

    /// `read(x)` and `write(x)` guard `x` against every tool; otherwise `grep` or `edit` would be a way round.
    pub fn guards_paths_of(&self, intent: &Intent, writes: bool) -> bool {
        self.what.is_some() && (intent.goes_by(&self.tool) || self.tool == "read" || (self.tool == "write" && writes))
    }

    /// Whether this rule, as a `deny` or `ask` rule, covers a path with these spellings.
    pub fn catches_path<'a>(&self, mut spellings: impl Iterator<Item = &'a String>) -> bool {
        spellings.any(|spelling| self.matches_path(spelling, true))
    }

    /// A pattern covers all below what it matches. A bare name matches at any depth if `broadly`, or if it starts
    /// with `*`.
    fn matches_path(&self, spelling: &str, broadly: bool) -> bool {
        let Some(what) = self.what() else { return false };
        let is_absolute = |text: &str| Path::new(text).has_root();
        let pattern = what.strip_prefix("workspace_dir/").or(what.strip_prefix("./")).unwrap_or(what);
        let by_name = !what.trim_end_matches('/').contains('/') && (broadly || what.starts_with('*'));
        // `src/**` covers listing or searching `src`, too.
        let pattern = pattern.trim_end_matches("/**").trim_end_matches('/');
        if is_absolute(what) != is_absolute(spelling) && !(by_name && what != "*" && what != "**") {
            return false;
        }
        if matches!(pattern, "" | "." | "*" | "**") && !spelling.starts_with("~/") {
            return true;
        }
        let compile = || Some(GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher());
        let Some(glob) = self.glob.get_or_init(compile) else { return false };
        let path = Path::new(spelling);
        match by_name {
            // The folders above a root say nothing about a file in it.
            true if is_absolute(spelling) || spelling.starts_with('~') => {
                path.file_name().is_some_and(|name| glob.is_match(name))
            }
            true => path.iter().any(|name| glob.is_match(name)),
            false => path.ancestors().any(|step| glob.is_match(step)),
        }
    }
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
            let found = (rule.matches_path(spelling, false), rule.matches_path(spelling, true));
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
