//! All that the bot uses of the engine.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use toolrack_agent::Model;
use toolrack_api::fs::OutputFile;
use toolrack_api::{ActiveChat, Call, Caller, Error, Reply, Result, Session, error};
use toolrack_chat_services::{Heartbeat, Host, Service};
use toolrack_engine::Engine;

pub(crate) struct Tools {
    engine: Arc<Engine>,
}

impl Tools {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine }
    }

    /// What the chat services need of it.
    pub fn host(&self) -> Host {
        Host::new(self.engine.session(Caller::local()))
    }

    /// Fails unless the settings give a model.
    pub fn check_model(&self) -> Result<()> {
        self.engine.with_view(|view| Model::chosen(view, None))?;
        Ok(())
    }

    pub fn state_folder(&self) -> PathBuf {
        self.engine.folders().state.clone()
    }

    pub fn heartbeat_settings(&self) -> Arc<Heartbeat> {
        self.engine.with_view(|view| view.section::<Heartbeat>())
    }

    /// A new session that answers `chat`, with the rights of its service's channel.
    pub fn session(&self, service: Service, chat: Arc<ActiveChat>) -> Session {
        self.engine.session_in_chat(Caller::named(&chat.name).in_channel(service.name()), chat)
    }

    /// A call of the bot's own, outside any chat.
    pub async fn call(&self, tool: &str, args: Value) -> Result<Reply> {
        let session = self.engine.session(Caller::local());
        session.run(Call::new(tool, args).unselected().scripted()).await
    }

    /// Saves a new file whose name ends in `name`, and gives its path.
    pub async fn save_in_cache(&self, name: String, bytes: Vec<u8>) -> Result<String> {
        let engine = self.engine.clone();
        run_blocking(move || match OutputFile::save(engine.roots(), &name, &bytes) {
            Ok(file) => Ok(file.describe()),
            Err(cause) => Err(Error::io("file_cache_dir", &cause)),
        })
        .await
    }
}

/// Runs disk work off the async threads. It runs to its end even if this future is dropped.
pub(crate) async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(cause) => Err(error!(Failed, "the bot crashed: {cause}").with_source(cause)),
    }
}
