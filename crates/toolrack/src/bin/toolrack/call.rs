//! `toolrack call` and `toolrack explain`.

use std::io::{Read, Write};

use serde_json::{Map, Value, json};
use toolrack::{Result, Session, envelope};
use toolrack_api::{REQUEST_BYTES, bail, clip, error};

use crate::say;

/// The arguments from a JSON object, `-`, or `key=value` words. Coercion gives the values their types.
pub fn arguments(words: &[String]) -> Result<Value> {
    let parse = |bytes: &[u8]| {
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        serde_json::from_slice(bytes).map_err(|cause| error!(InvalidArguments, "the arguments are not JSON: {cause}"))
    };
    match words {
        [only] if only == "-" => {
            let mut bytes = Vec::new();
            let read = std::io::stdin().take(REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes);
            if read.map_err(|cause| error!(Failed, "cannot read stdin: {cause}"))? > REQUEST_BYTES {
                bail!(TooLarge, "the arguments are over 32 MiB");
            }
            parse(&bytes)
        }
        [only] if only.trim_start().starts_with('{') => parse(only.as_bytes()),
        pairs => {
            let mut object = Map::new();
            for word in pairs {
                let Some((key, value)) = word.split_once('=') else {
                    bail!(
                        InvalidArguments,
                        "{:?} is no argument; give a JSON object, - for stdin, or key=value",
                        clip(word, 80)
                    );
                };
                if object.insert(key.into(), value.into()).is_some() {
                    bail!(InvalidArguments, "{key} is given twice; write a list as {key}='[\"a\", \"b\"]'");
                }
            }
            Ok(object.into())
        }
    }
}

pub async fn call(session: &Session, tool: &str, arguments: Value, as_json: bool) -> bool {
    let result = session.call(tool, arguments).await;
    match &result {
        _ if as_json => say(envelope(&result)),
        Ok(reply) => say(&reply.text),
        Err(error) => drop(writeln!(std::io::stderr(), "{error}")),
    }
    if result.as_ref().is_ok_and(|reply| reply.data["running"] == true) {
        toolrack_api::util::warn("the job ends with this call; jobs last only under serve");
    }
    if result.as_ref().is_ok_and(|reply| reply.data["status"] == "running") && !tool.starts_with("task_") {
        toolrack_api::util::warn("the task is cancelled when this call ends; background tasks last only under serve");
    }
    result.is_ok()
}

pub async fn explain(session: &Session, tool: &str, arguments: Value, as_json: bool) -> Result<bool> {
    let explanation = session.explain(tool, arguments).await;
    let whole = json!(explanation);
    if as_json {
        say(whole);
    } else {
        let facts = explanation
            .tier
            .iter()
            .map(ToString::to_string)
            .chain(explanation.effects.iter().map(|effect| effect.as_str().into()));
        let facts = Some(facts.collect::<Vec<_>>().join(", "))
            .filter(|facts| !facts.is_empty())
            .map(|facts| format!(" ({facts})"));
        say(format_args!(
            "{}{}: {}",
            whole["verdict"].as_str().unwrap_or_default(),
            facts.unwrap_or_default(),
            explanation.reason
        ));
    }
    Ok(true)
}
