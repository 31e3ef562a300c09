//! `toolrack serve --sdk`: the binary's side of the Python and TypeScript packages.
//!
//! MCP cannot do this job, since it has no way for a client to offer tools, and its approvals are only prose.

mod messages;
mod own_tool;
mod program;

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use tokio::task::AbortHandle;
use toolrack::{
    Answer, Approval, Call, Error, ErrorCode, NoAnswer, REQUEST_BYTES, Result, Session, Toolrack, Verdict, bail,
    envelope, error,
};
use toolrack_engine::SessionState;
use toolrack_http::{definitions_in, link_to_console};

use self::messages::{FromProgram, PROTOCOL, Start, ToProgram};
use self::own_tool::OwnTool;
use self::program::{Program, read_lines};
use crate::flags::Flags;
use crate::signals::stop_signal;

const START_ID: u64 = 0;
const CLOSING_TIMEOUT: Duration = Duration::from_secs(2);

struct Server {
    program: Arc<Program>,
    session: Arc<Session>,
    /// It is only for listing tools as if someone could be asked.
    asking_session: Arc<Session>,
    has_approver: bool,
    running: HashMap<u64, AbortHandle>,
}

pub async fn run(flags: &Flags) -> Result<ExitCode> {
    let stop = stop_signal()?;
    let program = Program::on_stdout();
    let mut lines = read_lines();
    let Some(first_line) = lines.recv().await else { return Ok(ExitCode::SUCCESS) };

    let (toolrack, start) = match build(flags, &first_line, &program) {
        Ok(built) => built,
        Err(error) => {
            program.send(&ToProgram::Result { id: START_ID, result: envelope(&Err(error)) });
            program.flush().await;
            return Ok(ExitCode::FAILURE);
        }
    };
    let (session, asking_session) = (Arc::new(flags.session(&toolrack)), Arc::new(flags.session(&toolrack)));
    SessionState::of(&asking_session)?.serve(true);
    let state = SessionState::of(&session)?;
    crate::traces::start(state.engine());
    let _link = link_to_console(state.engine().clone(), &start.client, flags.ask.then(|| state.clone())).await;

    let mut server =
        Server { program, session, asking_session, has_approver: start.has_approver, running: HashMap::new() };
    let workspace = state.engine().roots().base().display().to_string();
    server.program.send(&ToProgram::Result { id: START_ID, result: succeeded(json!({ "workspace": workspace })) });
    tokio::select! {
        () = server.serve(&mut lines) => {}
        () = stop => {}
    }
    let _ = tokio::time::timeout(CLOSING_TIMEOUT, server.session.close()).await;
    Ok(ExitCode::SUCCESS)
}

fn build(flags: &Flags, first_line: &[u8], program: &Arc<Program>) -> Result<(Toolrack, Start)> {
    let start: Start = serde_json::from_slice(first_line).map_err(|cause| error!(InvalidArguments, "{cause}"))?;
    if start.protocol != PROTOCOL {
        bail!(Unsupported, "this package and the toolrack binary are of different versions; unset TOOLRACK_BIN");
    }

    let mut builder = flags.builder();
    for description in start.tools.clone() {
        builder = builder.register("program", OwnTool { description, program: program.clone() });
    }
    if start.has_approver {
        let program = program.clone();
        builder = builder.approver(move |approval| program.clone().approve(approval));
    }
    if start.has_asker {
        let program = program.clone();
        builder = builder.asker(move |questions| program.clone().ask(questions));
    }
    let toolrack = builder.build()?;
    flags.check_channel(SessionState::of(&toolrack.session())?.engine())?;
    Ok((toolrack, start))
}

fn succeeded(data: Value) -> Value {
    json!({ "ok": true, "data": data, "text": "" })
}

impl Server {
    async fn serve(&mut self, lines: &mut Receiver<Vec<u8>>) {
        while let Some(line) = lines.recv().await {
            match parse(&line) {
                Ok(message) => self.take(message),
                Err(error) => self.refuse(&line, error),
            }
        }
    }

    fn take(&mut self, message: FromProgram) {
        let session = self.session.clone();
        match message {
            FromProgram::Call { id, tool, arguments, progress, approved } => {
                let mut call = Call::new(&tool, arguments.clone());
                let program = self.program.clone();
                if progress {
                    call = call.on_progress(move |message| program.send(&ToProgram::Progress { id, message }));
                }
                let others_go_to = self.has_approver.then(|| self.program.clone());
                self.answer(id, async move {
                    if approved && session.explain(&tool, arguments).await.verdict == Verdict::Ask {
                        call = allowed_once(call, others_go_to);
                    }
                    envelope(&session.run(call).await)
                });
            }
            FromProgram::Explain { id, tool, arguments } => {
                self.answer(id, async move { succeeded(json!(session.explain(&tool, arguments).await)) });
            }
            FromProgram::Definitions { id, format, can_ask } => {
                let session = if can_ask { self.asking_session.clone() } else { session };
                self.answer(id, async move {
                    match definitions_in(&session, &format).await {
                        Ok(tools) => succeeded(json!({ "tools": tools })),
                        Err(error) => envelope(&Err(error)),
                    }
                });
            }
            FromProgram::Cancel { id } => {
                if let Some(task) = self.running.remove(&id).filter(|task| !task.is_finished()) {
                    task.abort();
                    let result = envelope(&Err(error!(Cancelled, "the call was cancelled")));
                    self.program.send(&ToProgram::Result { id, result });
                }
            }
            FromProgram::Answer { request, value, error: None, .. } => self.program.take_answer(request, Ok(value)),
            FromProgram::Answer { request, error: Some(message), code, .. } => {
                let code = code.and_then(|code| code.parse().ok()).unwrap_or(ErrorCode::Failed);
                self.program.take_answer(request, Err(Error::new(code, message)));
            }
        }
    }

    fn answer(&mut self, id: u64, work: impl Future<Output = Value> + Send + 'static) {
        let program = self.program.clone();
        let task = tokio::spawn(async move { program.send(&ToProgram::Result { id, result: work.await }) });
        self.running.retain(|_, task| !task.is_finished());
        self.running.insert(id, task.abort_handle());
    }

    /// Whoever waits for a message that cannot be taken must still get an answer.
    fn refuse(&self, line: &[u8], error: Error) {
        #[derive(Default, serde::Deserialize)]
        struct Addressed {
            id: Option<u64>,
            request: Option<u64>,
        }
        let addressed: Addressed = serde_json::from_slice(line).unwrap_or_default();
        match (addressed.id, addressed.request) {
            (Some(id), _) => self.program.send(&ToProgram::Result { id, result: envelope(&Err(error)) }),
            (None, Some(request)) => self.program.take_answer(request, Err(error)),
            (None, None) => toolrack::util::warn(error.message),
        }
    }
}

fn parse(line: &[u8]) -> Result<FromProgram> {
    if line.len() > REQUEST_BYTES {
        bail!(TooLarge, "the message is over 32 MiB; send less in one call");
    }
    toolrack::util::check_json_size(line)?;
    serde_json::from_slice(line).map_err(|cause| error!(InvalidArguments, "{:.300}", cause.to_string()))
}

/// Says yes to the call's own question, which comes first. The person has seen no later one, such as a sub-agent's.
fn allowed_once(call: Call, others_go_to: Option<Arc<Program>>) -> Call {
    let is_spent = AtomicBool::new(false);
    call.approver(move |approval: Approval| {
        let is_own = !is_spent.swap(true, SeqCst) && !approval.arguments.is_null();
        let others_go_to = others_go_to.clone();
        async move {
            match others_go_to {
                _ if is_own => Answer::Once,
                Some(program) => program.approve(approval).await,
                None => Answer::Unanswered(NoAnswer::CannotAsk),
            }
        }
    })
}
