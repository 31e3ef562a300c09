//! `toolrack check`: runs the self-test of each tool whose requirement is met, and reports the outcomes.

use std::process::ExitCode;

use serde::Serialize;
use toolrack::{Crash, Effect, Error, ErrorCode, Requirement, Result, SelfTest, ToolInfo, Value, clip, json};
use toolrack_engine::SessionState;

use crate::app::App;
use crate::output::{exit_status, say, say_pretty, say_table};
use crate::self_test::{self, TestRun};
use crate::tools::effect_names;

const SHOWN_CALL_BYTES: usize = 50;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(into = "&str")]
enum Status {
    Pass,
    Skipped,
    Fail,
}

impl From<Status> for &'static str {
    fn from(status: Status) -> Self {
        match status {
            Status::Pass => "pass",
            Status::Skipped => "skipped",
            Status::Fail => "fail",
        }
    }
}

/// What is to blame for a self-test that ran and did not pass.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Fault {
    Provider,
    Tool,
}

#[derive(Serialize)]
struct Outcome {
    status: Status,
    fault: Option<Fault>,
    /// How the expectation was met, or the remedy, or the error.
    detail: String,
}

impl Outcome {
    fn passed(detail: String) -> Self {
        Self { status: Status::Pass, fault: None, detail }
    }

    fn skipped(remedy: String) -> Self {
        Self { status: Status::Skipped, fault: None, detail: remedy }
    }

    fn of_error(error: Error, requirement: Requirement) -> Self {
        if is_providers_fault(&error, requirement) {
            let detail = format!("the provider or its set-up is at fault, not the tool: {}", error.message);
            return Self { status: Status::Skipped, fault: Some(Fault::Provider), detail };
        }
        if matches!(error.code, ErrorCode::Denied | ErrorCode::Unavailable) {
            return Self::skipped(error.message);
        }
        let detail = format!("{}: {}", error.code.as_str(), error.message);
        Self { status: Status::Fail, fault: Some(Fault::Tool), detail }
    }
}

/// A self-test's call is known to be good, so what refuses it is the outside service.
fn is_providers_fault(error: &Error, requirement: Requirement) -> bool {
    use ErrorCode::{Failed, InvalidArguments, Timeout, TooLarge, Unavailable};

    let is_refusal = matches!(error.code, Unavailable | Timeout | Failed | InvalidArguments | TooLarge);
    let has_crashed = error.detail::<Crash>().is_some();
    requirement == Requirement::Outside && is_refusal && !has_crashed
}

/// One tool's row, in the table and in the JSON.
#[derive(Serialize)]
struct Row {
    tool: String,
    /// The effects, with `+` between.
    effect: String,
    /// The self-test's arguments, or null if it did not run.
    call: Value,
    #[serde(flatten)]
    outcome: Outcome,
}

impl Row {
    fn new(tool: &str, effects: &[Effect], call: Value, outcome: Outcome) -> Self {
        Self { tool: tool.to_owned(), effect: effect_names(effects, "+"), call, outcome }
    }

    fn not_run(tool: &str, effects: &[Effect], remedy: String) -> Self {
        Self::new(tool, effects, Value::Null, Outcome::skipped(remedy))
    }

    fn cells(&self) -> [String; 5] {
        let call = match &self.call {
            Value::Null => "-".to_owned(),
            arguments => clip(&arguments.to_string(), SHOWN_CALL_BYTES).into_owned(),
        };
        let status: &str = self.outcome.status.into();
        [self.tool.clone(), self.effect.clone(), call, status.to_owned(), self.outcome.detail.clone()]
    }
}

pub async fn run(app: &App, names: &[String], as_json: bool) -> Result<ExitCode> {
    let session = app.session();
    let tools = session.inventory();
    SessionState::of(&session)?.serve(true);
    let tools_if_approved = session.inventory();
    let checker = Checker { app, tools, tools_if_approved, are_named: !names.is_empty() };

    let mut rows = Vec::new();
    for name in checker.tools_to_check(names)? {
        rows.push(checker.check(&name).await);
    }

    if as_json {
        say_pretty(&json!(rows));
    } else {
        print_table(&rows);
    }
    Ok(exit_status(count(&rows, Status::Fail) == 0))
}

fn print_table(rows: &[Row]) {
    let mut table = vec![["tool", "effect", "call", "status", "proof or remedy"].map(String::from)];
    table.extend(rows.iter().map(Row::cells));
    say_table(&table);

    let passed = count(rows, Status::Pass);
    let failed = count(rows, Status::Fail);
    let skipped = count(rows, Status::Skipped);
    say(format_args!("\n{passed} passed, {failed} failed, {skipped} skipped"));
}

fn count(rows: &[Row], status: Status) -> usize {
    rows.iter().filter(|row| row.outcome.status == status).count()
}

struct Checker<'a> {
    app: &'a App,
    /// The inventory when nobody can approve a call.
    tools: Vec<ToolInfo>,
    /// The same tools in the same order, when somebody can.
    tools_if_approved: Vec<ToolInfo>,
    /// The user has named the tools, and so allowed what their calls cost.
    are_named: bool,
}

impl Checker<'_> {
    /// The tools that `names` stand for, or all if there are no names.
    fn tools_to_check(&self, names: &[String]) -> Result<Vec<String>> {
        if names.is_empty() {
            return Ok(self.tools.iter().map(|tool| tool.name.clone()).collect());
        }
        names.iter().map(|name| self.app.engine.tool_name(name)).collect()
    }

    async fn check(&self, name: &str) -> Row {
        let mut pairs = self.tools.iter().zip(&self.tools_if_approved);
        let Some((tool, if_approved)) = pairs.find(|(tool, _)| tool.name == name) else {
            return Row::not_run(name, &[Effect::Mcp], "try a bridged tool with toolrack call".into());
        };
        let mut test = match self.runnable_self_test(tool, if_approved) {
            Ok(test) => test,
            Err(remedy) => return Row::not_run(name, &tool.effects, remedy),
        };

        let TestRun { effects, result } = self_test::run(self.app, tool, &mut test).await;
        let outcome = match result {
            Ok(detail) => Outcome::passed(detail),
            Err(mut error) => {
                if test.if_named.is_some() {
                    error.message += &format!("; toolrack check {name} tries the provider that you have set up");
                }
                Outcome::of_error(error, test.requirement)
            }
        };
        Row::new(name, &effects, test.args, outcome)
    }

    /// The tool's self-test, or else what the user must do so that it can run.
    fn runnable_self_test(&self, tool: &ToolInfo, if_approved: &ToolInfo) -> Result<SelfTest, String> {
        let test = self.self_test_of(tool);

        // A self-test with settings of its own gets every approval.
        let is_approved = test.as_ref().is_ok_and(|test| test.requirement == Requirement::OwnSettings);
        let why_off = if is_approved { &if_approved.reason } else { &tool.reason };
        if let Some(reason) = why_off {
            return Err(reason.clone());
        }

        let test = test.map_err(|error| error.message)?;
        let name = &tool.name;
        match test.requirement {
            Requirement::Outside if !self.are_named => {
                Err(format!("it uses an outside service; run toolrack check {name}"))
            }
            Requirement::Person if !self.are_named || self_test::terminal(self.app).is_none() => {
                Err(format!("it asks you a question; run toolrack check {name} at a terminal"))
            }
            _ => Ok(test),
        }
    }

    fn self_test_of(&self, tool: &ToolInfo) -> Result<SelfTest> {
        let mut test = self.app.toolrack.session().with_view(|view| tool.definition.self_test(view))?;
        if self.are_named
            && let Some(replacement) = test.if_named.take()
        {
            return Ok(*replacement);
        }
        Ok(test)
    }
}
