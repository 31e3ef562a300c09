//! `toolrack check`: one live call a tool, under the user's flags and settings but in scratch folders.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use toolrack::{Answer, Effect, Error, ErrorCode, Reply, Result, Session, ToolInfo, Toolrack, Verdict};
use toolrack_api::{Expectation, Requirement, SelfTest, bail, clip, error};

use crate::args::Flags;
use crate::terminal::Terminal;
use crate::{say, say_table};

const SHOWN_CALL_BYTES: usize = 50;

enum Outcome {
    Pass(String),
    /// With the remedy.
    Lacking(String),
    ProvidersFault(String),
    ToolsFault(String),
}

impl Outcome {
    fn of(result: Result<String>, requirement: Requirement) -> Self {
        let error = match result {
            Ok(proof) => return Self::Pass(proof),
            Err(error) => error,
        };
        let has_crashed = error.detail::<toolrack::Crash>().is_some();
        let Error { code, message, .. } = error;
        use ErrorCode::{Denied, Failed, InvalidArguments, Timeout, TooLarge, Unavailable};
        match code {
            Denied => Self::Lacking(message),
            // The call is a known good one, so what refuses it is the service.
            Unavailable | Timeout | Failed | InvalidArguments | TooLarge
                if requirement == Requirement::Outside && !has_crashed =>
            {
                Self::ProvidersFault(format!("the provider or its set-up is at fault, not the tool: {message}"))
            }
            Unavailable => Self::Lacking(message),
            code => Self::ToolsFault(format!("{}: {message}", code.as_str())),
        }
    }

    /// The status, whose fault it is, and the detail.
    fn parts(&self) -> (&'static str, Option<&'static str>, &str) {
        match self {
            Self::Pass(proof) => ("pass", None, proof),
            Self::Lacking(remedy) => ("skipped", None, remedy),
            Self::ProvidersFault(cause) => ("skipped", Some("provider"), cause),
            Self::ToolsFault(cause) => ("fail", Some("tool"), cause),
        }
    }
}

struct Checker<'a> {
    rack: &'a Toolrack,
    flags: &'a Flags,
    /// The user has named the tools, and so allowed what their calls cost.
    are_named: bool,
}

pub async fn check(rack: &Toolrack, flags: &Flags, names: &[String], as_json: bool) -> Result<bool> {
    let (session, checker) = (flags.session(rack), Checker { rack, flags, are_named: !names.is_empty() });
    let alone = session.inventory();
    toolrack_engine::SessionState::of(&session)?.serve(true);
    let with_approval = session.inventory();
    let engine = crate::engine_of(rack)?;
    let named = names.iter().map(|name| engine.tool_name(name)).collect::<Result<Vec<_>>>()?;
    let (mut rows, mut table) =
        (Vec::new(), vec![["tool", "effect", "call", "status", "proof or remedy"].map(Into::into)]);
    for name in if checker.are_named { named } else { alone.iter().map(|tool| tool.name.clone()).collect() } {
        let (call, effects, outcome) = match alone.iter().zip(&with_approval).find(|(tool, _)| tool.name == name) {
            Some((tool, if_approved)) => checker.try_tool(tool, if_approved).await,
            None => (Value::Null, vec![Effect::Mcp], Outcome::Lacking("try a bridged tool with toolrack call".into())),
        };
        let (status, fault, detail) = outcome.parts();
        let effect = effects.iter().map(|effect| effect.as_str()).collect::<Vec<_>>().join("+");
        let shown = if call.is_null() { "-".into() } else { clip(&call.to_string(), SHOWN_CALL_BYTES).into() };
        rows.push(
            json!({ "tool": name, "effect": effect, "call": call, "status": status, "fault": fault, "detail": detail }),
        );
        table.push([name, effect, shown, status.into(), detail.into()]);
    }
    let count = |status: &str| rows.iter().filter(|row| row["status"] == status).count();
    if as_json {
        say(format_args!("{:#}", json!(rows)));
    } else {
        say_table(&table);
        say(format_args!("\n{} passed, {} failed, {} skipped", count("pass"), count("fail"), count("skipped")));
    }
    Ok(count("fail") == 0)
}

impl Checker<'_> {
    /// Gives the call's arguments too, if one was tried, and its effects.
    async fn try_tool(&self, tool: &ToolInfo, if_approved: &ToolInfo) -> (Value, Vec<Effect>, Outcome) {
        let (name, probe) = (&tool.name, self.rack.session().with_view(|view| tool.definition.self_test(view)));
        let probe = probe.map(|mut probe| probe.if_named.take_if(|_| self.are_named).map_or(probe, |named| *named));
        let is_approved = probe.as_ref().is_ok_and(|probe| probe.requirement == Requirement::OwnSettings);
        let remedy = match (&if is_approved { if_approved } else { tool }.reason, probe) {
            (Some(reason), _) => reason.clone(),
            (_, Err(error)) => error.message,
            (_, Ok(probe)) if probe.requirement == Requirement::Outside && !self.are_named => {
                format!("it uses an outside service; run toolrack check {name}")
            }
            (_, Ok(probe))
                if probe.requirement == Requirement::Person && !(self.are_named && self.terminal().is_some()) =>
            {
                format!("it asks you a question; run toolrack check {name} at a terminal")
            }
            (_, Ok(mut probe)) => {
                let mut effects = tool.effects.clone();
                let mut result = self.run(name, &mut probe, &mut effects).await;
                if let (Err(error), Some(_)) = (&mut result, &probe.if_named) {
                    error.message += &format!("; toolrack check {name} tries the provider that you have set up");
                }
                return (probe.args, effects, Outcome::of(result, probe.requirement));
            }
        };
        (Value::Null, tool.effects.clone(), Outcome::Lacking(remedy))
    }

    fn terminal(&self) -> Option<Terminal> {
        Terminal::open(self.flags.ask, false)
    }

    fn session_in(&self, scratch: &Path, requirement: Requirement) -> Result<Session> {
        let mut flags = self.flags.clone();
        let engine = crate::engine_of(self.rack)?;
        let usual = || Some(engine.folders().settings_file()).filter(|file| file.exists());
        flags.config = flags.config.or_else(usual).filter(|_| requirement != Requirement::OwnSettings);
        let builder = flags.builder().workspace(scratch.join("work")).home(scratch.join("home")).no_index().for_trial();
        let builder = match requirement {
            Requirement::OwnSettings => builder.approver(|_| std::future::ready(Answer::Once)),
            Requirement::Person => self.terminal().into_iter().fold(builder, |builder, person| person.attach(builder)),
            _ => builder,
        };
        Ok(flags.session(&builder.build()?))
    }

    /// Gives what proved the tool.
    async fn run(&self, tool: &str, probe: &mut SelfTest, effects: &mut Vec<Effect>) -> Result<String> {
        let no_scratch = |cause| error!(Unavailable, "cannot make a scratch workspace in TMPDIR: {cause}");
        let scratch = tempfile::Builder::new().prefix("toolrack-check-").tempdir().map_err(no_scratch)?;
        fs::create_dir(scratch.path().join("work")).map_err(no_scratch)?;
        let session = self.session_in(scratch.path(), probe.requirement)?;
        for (name, content) in &probe.files {
            let place = session.with_view(|view| view.scope().resolve(name))?;
            let made = place.path().parent().map_or(Ok(()), fs::create_dir_all);
            made.and_then(|()| fs::write(place.path(), content)).map_err(no_scratch)?;
        }
        let mut earlier = Vec::new();
        for (other, args) in &probe.before {
            earlier.push(session.call(other, args.clone()).await?);
        }
        probe.completion.iter().try_for_each(|take| take(&earlier, &mut probe.args))?;
        *effects = session.explain(tool, probe.args.clone()).await.effects;
        let reply = session.call(tool, probe.args.clone()).await;
        let proof = reply.and_then(|reply| proven(&reply, probe, &scratch.path().join("work")));
        // A tool that passes over what the user's rules hide is doing right.
        if proof.as_ref().is_err_and(|error| matches!(error.code, ErrorCode::NoMatch | ErrorCode::NotFound)) {
            for (name, _) in &probe.files {
                let reading = session.explain("read", json!({ "path": name })).await;
                if reading.verdict == Verdict::Deny {
                    bail!(Denied, "your settings hide the file that it is tried on: {}", reading.reason);
                }
            }
        }
        proof
    }
}

fn proven(Reply { data, text, .. }: &Reply, probe: &SelfTest, workspace: &Path) -> Result<String> {
    // These are results to a model, yet they say that something else has failed.
    let is_empty = probe.requirement == Requirement::Outside && data["results"] == json!([]);
    if is_empty || data["available"] == false || data["status"] == "failed" || data["status"].as_u64() >= Some(400) {
        bail!(Unavailable, "{}", clip(text, 300));
    }
    match probe.expectation {
        Expectation::Says(wanted) if text.contains(wanted) => Ok(format!("answered with {wanted:?}")),
        Expectation::Gives(key) if !data[key].is_null() => {
            Ok(format!("gave {key} {}", clip(&data[key].to_string(), 40)))
        }
        Expectation::Says(wanted) | Expectation::Gives(wanted) => {
            bail!(NoMatch, "expected {wanted:?} in {:?}", clip(text, 200))
        }
        Expectation::File(name, wanted) => match fs::read_to_string(workspace.join(name)) {
            Ok(found) if found == wanted => Ok(format!("{name} holds {wanted:?}")),
            found => bail!(NoMatch, "expected {wanted:?} in {name}, found {found:?}"),
        },
    }
}
