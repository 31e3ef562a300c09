//! The arguments of other agents' command tools that differ from toolrack's in more than their names.

use serde_json::{Map, Value};
use toolrack_api::{Result, bail, error};

type Arguments = Map<String, Value>;

/// They tell a person why a command runs, or tune how another agent shows its output.
pub(crate) const IGNORED: [&str; 7] =
    ["description", "justification", "prefix_rule", "login", "shell", "yield_time_ms", "max_output_tokens"];
/// With a `description`, a round `timeout` from here on is taken for milliseconds.
const LEAST_MILLISECONDS: u64 = 5000;

pub(crate) fn of_any_command(arguments: &mut Arguments) -> Result<()> {
    // The agents that send a description count in milliseconds.
    if arguments.get("description").is_some_and(|description| !description.is_null())
        && let Some(timeout) = arguments.get("timeout").and_then(Value::as_u64)
        && timeout >= LEAST_MILLISECONDS
        && timeout.is_multiple_of(1000)
    {
        arguments.insert("timeout".into(), (timeout / 1000).into());
    }
    if arguments.remove("sandbox_permissions").is_some_and(|asked| asked == "require_escalated") {
        arguments.insert("unsandboxed".into(), true.into());
    }
    Ok(())
}

/// A list as `command` is a program and its arguments.
pub(crate) fn of_bash(arguments: &mut Arguments) -> Result<()> {
    for name in ["command", "cmd"] {
        let words: Vec<String> = match arguments.get(name) {
            Some(Value::Array(items)) => items.iter().map(word_of).collect::<Result<_>>()?,
            // `[ "$a" ]` is both JSON and a test, so a list in text needs two words.
            Some(Value::String(text)) => match serde_json::from_str::<Vec<String>>(text) {
                Ok(words) if words.len() > 1 => words,
                _ => continue,
            },
            _ => continue,
        };
        arguments.insert(name.into(), as_shell_text(&words)?.into());
    }
    of_any_command(arguments)
}

fn word_of(item: &Value) -> Result<String> {
    match item {
        Value::String(word) => Ok(word.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => bail!(InvalidArguments, "command is text, or a list of a program and its arguments"),
    }
}

fn as_shell_text(words: &[String]) -> Result<String> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        // A login shell would lose the PATH that it was given, and rules see a script best as it is.
        [shell, "-c" | "-lc", script] if matches!(shell.rsplit('/').next(), Some("bash" | "sh" | "zsh")) => {
            Ok(script.into())
        }
        [script] => Ok(script.into()),
        _ => shlex::try_join(words).map_err(|_| error!(InvalidArguments, "command cannot hold a NUL")),
    }
}
