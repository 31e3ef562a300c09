//! All that the bot uses of the engine.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use toolrack_agent::Model;
use toolrack_api::fs::OutputFile;
use toolrack_api::{ActiveChat, Call, Error, Rack, Reply, Result, Session, error};
use toolrack_chat_services::{Heartbeat, Host, Service};

pub(crate) struct Engine {
    rack: Arc<Rack>,
}

impl Engine {
    pub fn new(rack: Arc<Rack>) -> Self {
        Self { rack }
    }

    /// What the chat services need of it.
    pub fn host(&self) -> Host {
        Host::new(self.rack.clone())
    }

    /// Fails unless the settings give a model.
    pub fn check_model(&self) -> Result<()> {
        self.rack.with_view(|view| Model::chosen(view, None))?;
        Ok(())
    }

    pub fn state_folder(&self) -> PathBuf {
        self.rack.folders().state.clone()
    }

    pub fn heartbeat_settings(&self) -> Arc<Heartbeat> {
        self.rack.with_view(|view| view.section::<Heartbeat>())
    }

    /// A new session that answers `chat`, with the rights of its service's channel.
    pub fn session(&self, service: Service, chat: Arc<ActiveChat>) -> Session {
        Session::at(self.rack.clone(), service.name(), chat)
    }

    /// A call of the bot's own, outside any chat.
    pub async fn call(&self, tool: &str, args: Value) -> Result<Reply> {
        let session = Session::new(self.rack.clone(), None);
        session.run(Call::new(tool, args).unselected().scripted()).await
    }

    /// Saves a new file whose name ends in `name`, and gives its path.
    pub async fn save_in_cache(&self, name: String, bytes: Vec<u8>) -> Result<String> {
        let rack = self.rack.clone();
        run_blocking(move || match OutputFile::save(rack.roots(), &name, &bytes) {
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
