//! The rules that a remembered approval ("for this session" or "always") adds.

use std::path::Path;

use crate::{Effect, Intent, PathUse, Policy, Rule, Script, Word};

/// A person would not read more than this many before answering.
const MAX_RULES: usize = 8;
/// A command prefix must be shorter than this.
const PREFIX_LIMIT_BYTES: usize = 200;

/// Programs whose second word says what they do.
const PROGRAMS_WITH_SUBCOMMANDS: &[&str] = &[
    "apt",
    "apt-get",
    "brew",
    "bun",
    "cargo",
    "deno",
    "docker",
    "dotnet",
    "gh",
    "git",
    "go",
    "gradle",
    "kubectl",
    "make",
    "mvn",
    "npm",
    "npx",
    "pip",
    "pip3",
    "pnpm",
    "podman",
    "poetry",
    "rustup",
    "systemctl",
    "uv",
    "yarn",
];
/// Programs that do whatever their arguments say, so that their name alone is no reason to allow them.
const GENERAL_PURPOSE_PROGRAMS: &[&str] = &[
    "awk", "bash", "bunx", "command", "dash", "env", "eval", "exec", "find", "nice", "node", "nohup", "perl", "php",
    "pwsh", "python", "python3", "ruby", "sed", "sh", "source", "ssh", "time", "timeout", "uvx", "watch", "xargs",
    "zsh", ".",
];

impl Policy {
    /// The `allow` rules that would let this call through, and others with its command prefixes or in its folders.
    /// `None` if any such rules would allow more than that. Empty if the call needs none.
    pub fn rules_to_remember(&self, intent: &Intent) -> Option<Vec<Rule>> {
        if self.permission(intent).is_some() {
            return Some(Vec::new());
        }
        if intent.script.is_none() && intent.hosts.is_empty() && intent.paths.is_empty() {
            return Some(vec![Rule::new(&intent.tool, None)]);
        }

        let mut patterns = patterns_for(intent)?;
        patterns.sort_unstable();
        patterns.dedup_by(|later, earlier| includes(earlier, later));
        if patterns.len() > MAX_RULES {
            return None;
        }
        Some(patterns.iter().map(|pattern| Rule::new(&intent.tool, Some(pattern))).collect())
    }
}

/// What goes in the brackets of each rule.
fn patterns_for(intent: &Intent) -> Option<Vec<String>> {
    if let Some(script) = &intent.script {
        return command_prefixes(script);
    }
    if intent.hosts.is_empty() {
        return intent.paths_to_cover().map(folder_pattern).collect();
    }
    // A rule about a host says nothing about writing a file.
    if intent.effects.contains(&Effect::Write) {
        return None;
    }
    Some(intent.hosts.iter().map(ToString::to_string).collect())
}

/// Whether the pattern `outer` makes `inner` needless.
fn includes(outer: &str, inner: &str) -> bool {
    outer == inner || outer.strip_suffix("**").is_some_and(|folder| inner.starts_with(folder))
}

/// A pattern for all that is in the path's folder.
fn folder_pattern(path: &PathUse) -> Option<String> {
    let shown = Path::new(&path.shown);
    let folder = if path.is_folder { shown } else { shown.parent()? };
    match folder.to_str()? {
        "" => Some("./**".to_owned()),
        folder => Some(format!("{}/**", globset::escape(folder))),
    }
}

/// The leading words of each command, if rules with those words would cover the script.
fn command_prefixes(script: &Script) -> Option<Vec<String>> {
    let mut prefixes = Vec::new();
    for command in &script.commands {
        prefixes.push(command_prefix(command)?);
    }
    prefixes.sort_unstable();
    prefixes.dedup();

    let is_covered = script.is_covered_by(prefixes.iter().map(String::as_str));
    is_covered.then_some(prefixes)
}

fn command_prefix(command: &[Word]) -> Option<String> {
    let length = prefix_length(command)?;
    let words: Vec<String> = command.iter().take(length).map(as_rule_word).collect();
    let prefix = words.join(" ");

    // A rule ignores a final `*`, so it would allow more than the person saw.
    if prefix.len() >= PREFIX_LIMIT_BYTES || prefix.ends_with('*') {
        return None;
    }
    Some(prefix)
}

/// How many leading words it takes to say what the command does. `None` if it has no words.
fn prefix_length(command: &[Word]) -> Option<usize> {
    let program = command.first()?.program();
    let second = command.get(1).map_or("", |word| word.text.as_str());
    let has_subcommands = PROGRAMS_WITH_SUBCOMMANDS.contains(&program);

    let length = if program.starts_with("python") && second == "-m" {
        3 // python -m pytest
    } else if GENERAL_PURPOSE_PROGRAMS.contains(&program) || (has_subcommands && second.starts_with('-')) {
        command.len()
    } else if has_subcommands && matches!(second, "run" | "exec") && program != "cargo" {
        3 // npm run build
    } else if has_subcommands {
        2 // git status
    } else {
        1
    };
    Some(length)
}

fn as_rule_word(word: &Word) -> String {
    if word.text.contains(' ') { format!("'{}'", word.text) } else { word.text.clone() }
}
