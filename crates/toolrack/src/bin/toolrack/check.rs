//! `toolrack check`: one live call a tool, under the user's flags and settings but in scratch folders.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use toolrack::{Answer, Effect, Error, ErrorCode, Reply, Result, Session, ToolInfo, Toolrack};
use toolrack_core::{Probe, Proof, Reliance, bail, clip, error};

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
    fn of(result: Result<String>, reliance: Reliance) -> Self {
        let Error { code, message, .. } = match result {
            Ok(proof) => return Self::Pass(proof),
            Err(error) => error,
        };
        match code {
            ErrorCode::Denied => Self::Lacking(message),
            ErrorCode::Unavailable | ErrorCode::Timeout | ErrorCode::Failed
                if reliance == Reliance::Outside && !message.contains("fault in the tool") =>
            {
                Self::ProvidersFault(format!("the provider or its set-up is at fault, not the tool: {message}"))
            }
            ErrorCode::Unavailable => Self::Lacking(message),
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
    session.serve(true);
    let with_approval = session.inventory();
    let named = names.iter().map(|name| rack.inner().tool_name(name)).collect::<Result<Vec<_>>>()?;
    let (mut rows, mut table) =
        (Vec::new(), vec![["tool", "effect", "call", "status", "proof or remedy"].map(Into::into)]);
    let mut chosen: Vec<_> = alone.iter().zip(&with_approval).collect();
    if checker.are_named {
        chosen = named.iter().filter_map(|name| chosen.iter().find(|(tool, _)| tool.name == *name).copied()).collect();
    }
    for (tool, if_approved) in chosen {
        let (call, effects, outcome) = checker.try_tool(tool, if_approved).await;
        let (status, fault, detail) = outcome.parts();
        let effect = effects.iter().map(|effect| effect.as_str()).collect::<Vec<_>>().join("+");
        let shown = if call.is_null() { "-".into() } else { clip(&call.to_string(), SHOWN_CALL_BYTES).into() };
        rows.push(json!({ "tool": tool.name, "effect": effect, "call": call, "status": status, "fault": fault, "detail": detail }));
        table.push([tool.name.clone(), effect, shown, status.into(), detail.into()]);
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
        let (name, probe) = (&tool.name, self.rack.inner().with_view(|view| tool.definition.probe(view)));
        let is_approved = probe.as_ref().is_ok_and(|probe| probe.reliance == Reliance::OwnSettings);
        let remedy = match (&if is_approved { if_approved } else { tool }.reason, probe) {
            (Some(reason), _) => reason.clone(),
            (_, Err(error)) => error.message,
            (_, Ok(probe)) if probe.reliance == Reliance::Outside && !self.are_named => {
                format!("it uses an outside service; run toolrack check {name}")
            }
            (_, Ok(probe)) if probe.reliance == Reliance::Person && !(self.are_named && self.terminal().is_some()) => {
                format!("it asks you a question; run toolrack check {name} at a terminal")
            }
            (_, Ok(mut probe)) => {
                let mut effects = tool.effects.clone();
                let result = self.run(name, &mut probe, &mut effects).await;
                return (probe.args, effects, Outcome::of(result, probe.reliance));
            }
        };
        (Value::Null, tool.effects.clone(), Outcome::Lacking(remedy))
    }

    fn terminal(&self) -> Option<Terminal> {
        Terminal::open(self.flags.ask, false)
    }

    fn session_in(&self, scratch: &Path, reliance: Reliance) -> Result<Session> {
        let mut flags = self.flags.clone();
        let usual = || Some(self.rack.inner().folders().settings_file()).filter(|file| file.exists());
        flags.config = flags.config.or_else(usual).filter(|_| reliance != Reliance::OwnSettings);
        let builder =
            flags.builder().workspace(scratch.join("work")).home(scratch.join("home")).no_index().without_caches();
        let builder = match reliance {
            Reliance::OwnSettings => builder.approver(|_| std::future::ready(Answer::Once)),
            Reliance::Person => self.terminal().into_iter().fold(builder, |builder, person| person.attach(builder)),
            _ => builder,
        };
        Ok(flags.session(&builder.build()?))
    }

    /// Gives what proved the tool.
    async fn run(&self, tool: &str, probe: &mut Probe, effects: &mut Vec<Effect>) -> Result<String> {
        let no_scratch = |cause| error!(Unavailable, "cannot make a scratch workspace in TMPDIR: {cause}");
        let scratch = tempfile::Builder::new().prefix("toolrack-check-").tempdir().map_err(no_scratch)?;
        fs::create_dir(scratch.path().join("work")).map_err(no_scratch)?;
        let session = self.session_in(scratch.path(), probe.reliance)?;
        for (name, content) in &probe.files {
            let place = session.rack().with_view(|view| view.scope().resolve(name))?;
            let made = place.path().parent().map_or(Ok(()), fs::create_dir_all);
            made.and_then(|()| fs::write(place.path(), content)).map_err(no_scratch)?;
        }
        let mut earlier = Vec::new();
        for (other, args) in &probe.before {
            earlier.push(session.call(other, args.clone()).await?);
        }
        probe.taking.iter().try_for_each(|take| take(&earlier, &mut probe.args))?;
        *effects = session.explain(tool, probe.args.clone()).await.effects;
        proven(&session.call(tool, probe.args.clone()).await?, probe.proof, &scratch.path().join("work"))
    }
}

fn proven(Reply { data, text, .. }: &Reply, proof: Proof, workspace: &Path) -> Result<String> {
    // These are results to a model, yet they say that something else has failed.
    if data["available"] == false || data["status"] == "failed" || data["status"].as_u64() >= Some(400) {
        bail!(Unavailable, "{}", clip(text, 300));
    }
    match proof {
        Proof::Says(wanted) if text.contains(wanted) => Ok(format!("answered with {wanted:?}")),
        Proof::Gives(key) if !data[key].is_null() => Ok(format!("gave {key} {}", clip(&data[key].to_string(), 40))),
        Proof::Says(wanted) | Proof::Gives(wanted) => bail!(NoMatch, "expected {wanted:?} in {:?}", clip(text, 200)),
        Proof::File(name, wanted) => match fs::read_to_string(workspace.join(name)) {
            Ok(found) if found == wanted => Ok(format!("{name} holds {wanted:?}")),
            found => bail!(NoMatch, "expected {wanted:?} in {name}, found {found:?}"),
        },
    }
}
