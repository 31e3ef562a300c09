//! What an agent asks of its client. Each request becomes a call through the gate.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    ReadTextFileRequest, ReadTextFileResponse, WriteTextFileRequest, WriteTextFileResponse,
};
use agent_client_protocol::{self as acp, UntypedMessage};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolrack_api::fs::Access;
use toolrack_api::{Call, Error, ErrorCode, Place, Result, Session, bail, error};

use super::PreparedAgent;
use super::terminals::{TerminalRequest, Terminals};

const MAX_FILE_BYTES: usize = 16 << 20;

/// Answers the requests of one agent.
pub(super) struct Callbacks {
    pub session: Session,
    pub cwd: PathBuf,
    read_roots: Option<Vec<PathBuf>>,
    write_roots: Option<Vec<PathBuf>>,
    terminals: Terminals,
}

impl Callbacks {
    pub fn new(session: Session, agent: &PreparedAgent) -> Result<Self> {
        Ok(Self {
            cwd: agent.cwd.path().into(),
            read_roots: resolve_roots(&session, agent.profile.read_roots.as_deref())?,
            write_roots: resolve_roots(&session, agent.profile.write_roots.as_deref())?,
            terminals: Terminals::new(session.handle()),
            session,
        })
    }

    pub async fn answer(&self, request: UntypedMessage) -> acp::Result<Value> {
        self.dispatch(&request.method, request.params).await.map_err(|error| protocol_error(&error))
    }

    async fn dispatch(&self, method: &str, params: Value) -> Result<Value> {
        let terminals = &self.terminals;
        let response = match method {
            "fs/read_text_file" => json!(self.read(parse(params)?).await?),
            "fs/write_text_file" => json!(self.write(parse(params)?).await?),
            "session/request_permission" => json!(self.request_permission(parse(params)?).await),
            "terminal/create" => json!(terminals.create(&self.cwd, parse(params)?).await?),
            "terminal/output" => json!(terminals.output(&terminal_id(params)).await?),
            "terminal/wait_for_exit" => json!(terminals.wait_for_exit(&terminal_id(params)).await?),
            "terminal/kill" => json!(terminals.kill(&terminal_id(params)).await?),
            "terminal/release" => json!(terminals.release(&terminal_id(params)).await?),
            _ => bail!(UnknownTool, "toolrack has no {method:.80}"),
        };
        Ok(response)
    }

    /// The real place that `path` names, if the agent's own roots admit it.
    pub fn resolve(&self, path: &Path, access: Access) -> Result<Place> {
        let path = self.cwd.join(path);
        let place = self.session.with_view(|view| view.scope().resolve(&path.to_string_lossy()))?;
        if access == Access::Write {
            check_inside(&place, self.write_roots.as_deref(), "write_roots")?;
        } else {
            check_inside(&place, self.read_roots.as_deref(), "read_roots")?;
        }
        Ok(place)
    }

    async fn read(&self, request: ReadTextFileRequest) -> Result<ReadTextFileResponse> {
        let place = self.resolve(&request.path, Access::Read)?;

        // The tool `read` cuts long lines and files, and an agent would write that back. So it only gives the verdict.
        let call = Call::new("read", json!({ "path": place.path().to_string_lossy() }));
        let files = self.session.files_for(call).await?;
        let text = match tokio::task::spawn_blocking(move || files.read_text(&place, MAX_FILE_BYTES)).await {
            Ok(read) => self.session.redacted(&read?),
            Err(cause) => return Err(error!(Failed, "the file was not read: {cause}").with_source(cause)),
        };

        let lines_before = request.line.unwrap_or(1).saturating_sub(1) as usize;
        let max_lines = request.limit.map_or(usize::MAX, |count| count as usize);
        let content: String = text.split_inclusive('\n').skip(lines_before).take(max_lines).collect();
        Ok(ReadTextFileResponse::new(content))
    }

    async fn write(&self, request: WriteTextFileRequest) -> Result<WriteTextFileResponse> {
        let place = self.resolve(&request.path, Access::Write)?;
        let args = json!({ "path": place.path().to_string_lossy(), "content": request.content });
        self.session.call("write", args).await?;
        Ok(WriteTextFileResponse::new())
    }
}

/// The real paths of the roots that the settings name, if they name any.
fn resolve_roots(session: &Session, roots: Option<&[String]>) -> Result<Option<Vec<PathBuf>>> {
    let Some(roots) = roots else { return Ok(None) };
    let mut paths = Vec::new();
    for root in roots {
        let place = session.with_view(|view| view.scope().resolve(root))?;
        paths.push(place.path().to_owned());
    }
    Ok(Some(paths))
}

/// Without `roots`, the gate alone decides.
fn check_inside(place: &Place, roots: Option<&[PathBuf]>, setting: &str) -> Result<()> {
    let Some(roots) = roots else { return Ok(()) };
    if !roots.iter().any(|root| place.path().starts_with(root)) {
        bail!(Denied, "{place} is outside this agent's {setting}");
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params).map_err(|cause| error!(InvalidArguments, "{cause}").with_source(cause))
}

/// Empty if the request has none, which is then answered like any unknown id.
fn terminal_id(params: Value) -> String {
    match parse::<TerminalRequest>(params) {
        Ok(request) => request.terminal_id,
        Err(_) => String::new(),
    }
}

/// The nearest JSON-RPC code, with toolrack's own message.
fn protocol_error(error: &Error) -> acp::Error {
    let mut response = match error.code {
        ErrorCode::UnknownTool => acp::Error::method_not_found(),
        ErrorCode::InvalidArguments => acp::Error::invalid_params(),
        ErrorCode::NotFound => acp::Error::new(acp::ErrorCode::RESOURCE_NOT_FOUND, ""),
        _ => acp::Error::internal_error(),
    };
    response.message = error.to_string();
    response
}
