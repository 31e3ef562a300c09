//! `toolrack call`, `toolrack undo` and `toolrack explain`.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::Map;
use toolrack::util::warn;
use toolrack::{Explanation, REQUEST_BYTES, Reply, Result, Session, Value, bail, clip, envelope, error, json};

use crate::input::read_at_most;
use crate::output::{exit_status, say};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// How much of a bad word an error quotes.
const QUOTED_BYTES: usize = 80;

/// The arguments from a JSON object, `-`, or `key=value` words.
pub fn parse_arguments(words: &[String]) -> Result<Value> {
    match words {
        [word] if word == "-" => parse_json(&read_stdin()?),
        [word] if word.trim_start().starts_with('{') => parse_json(word.as_bytes()),
        pairs => parse_pairs(pairs),
    }
}

fn read_stdin() -> Result<Vec<u8>> {
    match read_at_most(io::stdin(), REQUEST_BYTES) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(error!(TooLarge, "the arguments are over 32 MiB")),
        Err(cause) => Err(error!(Failed, "cannot read stdin: {cause}").with_source(cause)),
    }
}

fn parse_json(bytes: &[u8]) -> Result<Value> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    toolrack::util::check_json_size(bytes)?;
    serde_json::from_slice(bytes)
        .map_err(|cause| error!(InvalidArguments, "the arguments are not JSON: {cause}").with_source(cause))
}

/// Every value is a string here. The engine gives it the type that the tool's schema has.
fn parse_pairs(words: &[String]) -> Result<Value> {
    let mut object = Map::new();
    for word in words {
        let Some((key, value)) = word.split_once('=') else {
            let word = clip(word, QUOTED_BYTES);
            bail!(InvalidArguments, "{word:?} is no argument; give a JSON object, - for stdin, or key=value");
        };
        if object.contains_key(key) {
            bail!(InvalidArguments, "{key} is given twice; write a list as {key}='[\"a\", \"b\"]'");
        }
        object.insert(key.into(), value.into());
    }
    Ok(object.into())
}

pub async fn run(session: &Session, tool: &str, arguments: Value, as_json: bool) -> ExitCode {
    let result = session.call(tool, arguments).await;

    if as_json {
        say(envelope(&result));
    } else {
        print_text(&result);
    }
    if let Ok(reply) = &result {
        warn_of_background_work(tool, reply);
    }
    exit_status(result.is_ok())
}

fn print_text(result: &Result<Reply>) {
    match result {
        Ok(reply) => say(&reply.text),
        Err(error) => {
            let _ = writeln!(io::stderr(), "{error}");
        }
    }
}

/// What the call has left running ends with this process.
fn warn_of_background_work(tool: &str, reply: &Reply) {
    if reply.data["running"] == true {
        warn("the job ends with this call; jobs last only under serve");
    }
    // The `task_` tools only report on a task that runs elsewhere.
    if reply.data["status"] == "running" && !tool.starts_with("task_") {
        warn("the task is cancelled when this call ends; background tasks last only under serve");
    }
}

pub async fn explain(session: &Session, tool: &str, arguments: Value, as_json: bool) -> ExitCode {
    let explanation = session.explain(tool, arguments).await;
    if as_json {
        say(json!(explanation));
    } else {
        say(explanation_line(&explanation));
    }
    ExitCode::SUCCESS
}

/// As in `deny (T2, write): the reason`.
fn explanation_line(explanation: &Explanation) -> String {
    let verdict = json!(explanation.verdict);
    let verdict = verdict.as_str().unwrap_or_default();
    let reason = &explanation.reason;

    let mut facts = Vec::new();
    if let Some(tier) = explanation.tier {
        facts.push(tier.to_string());
    }
    for effect in &explanation.effects {
        facts.push(effect.as_str().to_owned());
    }

    if facts.is_empty() {
        return format!("{verdict}: {reason}");
    }
    format!("{verdict} ({}): {reason}", facts.join(", "))
}
