//! Starting the agent's program, and holding one prompt's conversation with it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CancelNotification, ClientCapabilities, ContentBlock, FileSystemCapabilities, Implementation, InitializeRequest,
    NewSessionRequest, PromptRequest, SessionNotification, SessionUpdate, StopReason,
};
use agent_client_protocol::{self as acp, ByteStreams, UntypedMessage};
use tokio::sync::broadcast;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use toolrack_agent::Status;
use toolrack_api::exec::{Command, Commands, ProcessGroup, StopOnDrop};
use toolrack_api::util::lock;
use toolrack_api::{Result, Session, bail, clip, error};

use super::Job;
use super::callbacks::Callbacks;

/// How long an agent gets to wind up after it is told to stop, and to say why after it has gone.
const GRACE: Duration = Duration::from_secs(1);
const MAX_SAID_BYTES: usize = 512 << 10;
/// The library holds a whole line before it looks at it, so all that an agent sends is limited.
const MAX_SENT_BYTES: u64 = 1 << 30;

async fn start(
    commands: &Commands,
    command: Command,
) -> Result<(StopOnDrop, impl acp::ConnectTo<acp::Client> + use<>)> {
    let (program, input, output) = commands.start_piped(command).await?;
    let output = tokio::io::AsyncReadExt::take(output, MAX_SENT_BYTES);
    Ok((program, ByteStreams::new(input.compat_write(), output.compat())))
}

async fn converse(
    agent: ConnectionTo<acp::Agent>,
    job: &Job,
    stop: impl Future<Output = ()>,
) -> acp::Result<StopReason> {
    let can = ClientCapabilities::new()
        .fs(FileSystemCapabilities::new().read_text_file(true).write_text_file(true))
        .terminal(true);
    let hello = InitializeRequest::new(ProtocolVersion::V1).client_capabilities(can);
    let opening = async {
        agent
            .send_request(hello.client_info(Implementation::new("toolrack", env!("CARGO_PKG_VERSION"))))
            .block_task()
            .await?;
        agent.send_request(NewSessionRequest::new(job.cwd.path())).block_task().await
    };
    let mut stop = std::pin::pin!(stop);
    let id =
        tokio::select! { opened = opening => opened?.session_id, () = &mut stop => return Ok(StopReason::Cancelled) };
    let mut answer = std::pin::pin!(
        agent.send_request(PromptRequest::new(id.clone(), vec![job.prompt.clone().into()])).block_task()
    );
    tokio::select! {
        answer = &mut answer => Ok(answer?.stop_reason),
        () = stop => {
            agent.send_notification(CancelNotification::new(id))?;
            let _ = tokio::time::timeout(GRACE, answer).await;
            Ok(StopReason::Cancelled)
        }
    }
}

async fn serve(
    job: &Job,
    session: &Session,
    commands: &Commands,
    previews: broadcast::Sender<String>,
    said: Arc<Mutex<String>>,
    timeout: Duration,
) -> Result<()> {
    // Not the session's, whose programs end at once when it is cancelled.
    let processes = ProcessGroup::default();
    let (program, transport) = start(&commands.in_group(&processes), job.command.clone()?).await?;
    let (callbacks, ended) = (Arc::new(Callbacks::new(session.handle(), job)?), session.ended());
    let stop = async { drop(tokio::time::timeout(timeout, ended.cancelled()).await) };
    let conversation = acp::Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                let mut said = lock(&said);
                match notification.update {
                    SessionUpdate::AgentMessageChunk(chunk) if said.len() < MAX_SAID_BYTES => {
                        if let ContentBlock::Text(piece) = chunk.content {
                            said.push_str(&clip(&piece.text, MAX_SAID_BYTES / 2));
                        }
                    }
                    SessionUpdate::ToolCall(call) => {
                        let gap = if said.is_empty() || said.ends_with('\n') { "" } else { "\n" };
                        said.push_str(gap);
                        let _ = previews.send(clip(&call.title, 200).into());
                    }
                    _ => {}
                }
                Ok(())
            },
            acp::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: UntypedMessage, responder, agent: ConnectionTo<acp::Agent>| {
                // A callback may wait long, for a person or a command, and must not hold up the others.
                let callbacks = callbacks.clone();
                agent.spawn(async move { responder.respond_with_result(callbacks.answer(request).await) })
            },
            acp::on_receive_request!(),
        )
        .connect_with(transport, async |agent| converse(agent, job, stop).await);
    let exited = async {
        program.job().until(|status| status.exited).await;
        tokio::time::sleep(GRACE).await;
    };
    let outcome =
        tokio::select! { outcome = conversation => outcome, () = exited => Err(acp::Error::internal_error()) };
    match outcome {
        Ok(StopReason::EndTurn) => Ok(()),
        Ok(StopReason::Cancelled) if ended.is_cancelled() => bail!(Cancelled, "it was cancelled"),
        Ok(StopReason::Cancelled) => bail!(Timeout, "it stopped, or reached its time limit of {timeout:?}"),
        Ok(reason) => bail!(Failed, "it stopped short: {}", serde_json::json!(reason)),
        Err(refusal) if refusal.code == acp::ErrorCode::AUTH_REQUIRED => {
            bail!(Unavailable, "{} wants a sign-in; run it once by hand", job.name)
        }
        Err(refusal) => {
            let _ = tokio::time::timeout(GRACE, program.job().until(|status| status.exited)).await;
            let (status, words) = (program.job().status(), program.job().recent());
            let exit = status
                .exit_code
                .filter(|&code| code != 0)
                .map(|code| format!("{} exited with {code}. {}", job.name, words.trim()));
            Err(status.failure.unwrap_or_else(|| {
                error!(
                    Failed,
                    "{}",
                    exit.unwrap_or_else(|| format!("{} failed: {:.500}", job.name, refusal.to_string()))
                )
            }))
        }
    }
}

/// How it ended, what it said, and why it did not finish.
pub(super) async fn run(
    mut job: Job,
    session: &Session,
    commands: &Commands,
    previews: broadcast::Sender<String>,
    timeout: Duration,
) -> (Status, String, Option<String>) {
    job.prompt = session.redacted(&job.prompt);
    let said = Arc::new(Mutex::new(String::new()));
    let error = serve(&job, session, commands, previews, said.clone(), timeout).await.err();
    let status = error.as_ref().map_or(Status::Done, |error| {
        if error.code == toolrack_api::ErrorCode::Cancelled { Status::Cancelled } else { Status::Failed }
    });
    (status, lock(&said).trim().into(), error.map(|error| error.message))
}
