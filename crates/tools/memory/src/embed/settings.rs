//! The `[embeddings]` table of the settings.

use std::path::PathBuf;

use serde::Deserialize;
use toolrack_api::net::BaseUrl;

const DEFAULT_REMOTE_MODEL: &str = "text-embedding-3-small";
const OPENAI_KEY_VARIABLE: &str = "OPENAI_API_KEY";

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Provider {
    Local,
    /// Any server with OpenAI's API.
    Openai,
    Off,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    provider: Option<Provider>,
    pub(super) base_url: Option<BaseUrl>,
    name: Option<String>,
    api_key_env: Option<String>,
    /// A folder with a BERT sentence encoder, in place of the one that `setup` fetches.
    pub(super) path: Option<PathBuf>,
}

impl Settings {
    pub(super) fn provider(&self) -> Provider {
        match self.provider {
            Some(provider) => provider,
            None if self.base_url.is_some() => Provider::Openai,
            None => Provider::Local,
        }
    }

    /// The model to ask a server for.
    pub(super) fn remote_model(&self) -> &str {
        self.name.as_deref().unwrap_or(DEFAULT_REMOTE_MODEL)
    }

    /// The variable that holds the server's key. OpenAI's key goes to no other server unless the settings name it.
    pub(super) fn key_variable(&self) -> Option<&str> {
        match &self.api_key_env {
            Some(variable) => Some(variable),
            None if self.base_url.is_none() => Some(OPENAI_KEY_VARIABLE),
            None => None,
        }
    }
}
