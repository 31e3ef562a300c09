//! What an agent asks of its client. Each request becomes a call through the gate.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{ReadTextFileRequest, WriteTextFileRequest};
use agent_client_protocol::{self as acp, UntypedMessage};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolrack_api::fs::Access;
use toolrack_api::{Call, ErrorCode, Place, Result, Session, bail, error};

use super::Job;
use super::terminals::Terminals;

const MAX_FILE_BYTES: usize = 16 << 20;

pub(super) struct Callbacks {
    pub session: Session,
    pub cwd: PathBuf,
    read_roots: Option<Vec<PathBuf>>,
    write_roots: Option<Vec<PathBuf>>,
    terminals: Terminals,
}

pub(super) fn typed<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params).map_err(|cause| error!(InvalidArguments, "{cause}"))
}

impl Callbacks {
    pub fn new(session: Session, job: &Job) -> Result<Self> {
        let real = |root: &String| session.with_view(|view| Ok(view.scope().resolve(root)?.path().to_owned()));
        let roots = |written: &Option<Vec<String>>| {
            written.as_ref().map(|roots| roots.iter().map(real).collect::<Result<Vec<_>>>()).transpose()
        };
        let (read_roots, write_roots) = (roots(&job.profile.read_roots)?, roots(&job.profile.write_roots)?);
        Ok(Self { session, cwd: job.cwd.path().into(), read_roots, write_roots, terminals: Terminals::default() })
    }

    /// The real place that `path` names, if the agent's own roots admit it.
    pub fn place(&self, path: &Path, access: Access) -> Result<Place> {
        let place = self.session.with_view(|view| view.scope().resolve(&self.cwd.join(path).to_string_lossy()))?;
        let (key, roots) =
            if access == Access::Write { ("write_roots", &self.write_roots) } else { ("read_roots", &self.read_roots) };
        if roots.as_ref().is_some_and(|roots| !roots.iter().any(|root| place.path().starts_with(root))) {
            bail!(Denied, "{place} is outside this agent's {key}");
        }
        Ok(place)
    }

    /// `read` cuts long lines and files, and an agent would write that back. So it only gives the verdict here.
    async fn read(&self, ReadTextFileRequest { path, line, limit, .. }: ReadTextFileRequest) -> Result<Value> {
        let place = self.place(&path, Access::Read)?;
        let files =
            self.session.files_for(Call::new("read", json!({ "path": place.path().to_string_lossy() }))).await?;
        let reading = tokio::task::spawn_blocking(move || files.read_text(&place, MAX_FILE_BYTES));
        let text = reading.await.map_err(|cause| error!(Failed, "the file was not read: {cause}"))??;
        let text = self.session.redacted(&text);
        let lines = text.split_inclusive('\n').skip(line.unwrap_or(1).saturating_sub(1) as usize);
        Ok(json!({ "content": lines.take(limit.map_or(usize::MAX, |count| count as usize)).collect::<String>() }))
    }

    async fn write(&self, WriteTextFileRequest { path, content, .. }: WriteTextFileRequest) -> Result<Value> {
        let place = self.place(&path, Access::Write)?;
        self.session
            .call("write", json!({ "path": place.path().to_string_lossy(), "content": content }))
            .await
            .map(|_| json!({}))
    }

    pub async fn answer(&self, UntypedMessage { method, params }: UntypedMessage) -> acp::Result<Value> {
        let answered = async {
            match (&*method, method.strip_prefix("terminal/")) {
                ("fs/read_text_file", _) => self.read(typed(params)?).await,
                ("fs/write_text_file", _) => self.write(typed(params)?).await,
                ("session/request_permission", _) => Ok(self.permit(typed(params)?).await),
                (_, Some("create")) => self.terminals.create(&self.session, &self.cwd, typed(params)?).await,
                (_, Some(action)) => self.terminals.act(&self.session, action, &params["terminalId"]).await,
                _ => bail!(UnknownTool, "toolrack has no {method:.80}"),
            }
        };
        answered.await.map_err(|error| {
            let mut refusal = match error.code {
                ErrorCode::UnknownTool => acp::Error::method_not_found(),
                ErrorCode::InvalidArguments => acp::Error::invalid_params(),
                ErrorCode::NotFound => acp::Error::new(acp::ErrorCode::RESOURCE_NOT_FOUND, ""),
                _ => acp::Error::internal_error(),
            };
            refusal.message = error.to_string();
            refusal
        })
    }
}
