//! `[model]`, and which model a name means.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;
use toolrack_api::net::{BaseUrl, Url};
use toolrack_api::{Result, View, bail};

use crate::{Model, ProviderKind};

pub(crate) const SECTION: &str = "model";
const DEFAULT_REASONING_EFFORT: &str = "medium";

/// `[model]`, and likewise each `[model.providers.NAME]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub provider: ProviderKind,
    pub base_url: Option<BaseUrl>,
    pub name: Option<String>,
    pub api_key_env: Option<String>,
    pub context_tokens: Option<NonZeroU32>,
    /// Of one answer.
    pub max_tokens: Option<NonZeroU32>,
    pub thinking: bool,
    /// For Anthropic's models that cannot choose for themselves.
    pub thinking_budget: Option<NonZeroU32>,
    pub reasoning_effort: Option<String>,
    providers: BTreeMap<String, Settings>,
}

/// Who named a model.
#[derive(Clone, Copy, PartialEq)]
enum NamedBy {
    Person,
    ToolCall,
}

impl Settings {
    /// The settings of the model that `text` names: `PROVIDER/NAME`, the name of a table in `providers`, or another
    /// model on the server of `default`.
    fn resolve(&self, text: &str, default: &Self, named_by: NamedBy) -> Result<Self> {
        let (provider, model_name) = match text.trim().split_once('/') {
            Some((provider, model_name)) => (provider, Some(model_name)),
            None => (text.trim(), None),
        };

        if let Some(mut table) = self.provider_table(provider, default, named_by)? {
            if let Some(model_name) = model_name {
                table.name = Some(model_name.into());
            }
            return Ok(table);
        }

        if !default.is_configured() {
            bail!(
                InvalidArguments,
                "write the model as PROVIDER/NAME, not {text:.80}; the providers are openai, anthropic, gemini, \
                 openrouter, deepseek and ollama"
            );
        }
        Ok(Self { name: Some(text.trim().into()), ..default.clone() })
    }

    /// The table that `provider` stands for, or `None` if that is neither a table's name nor a kind of provider.
    fn provider_table(&self, provider: &str, default: &Self, named_by: NamedBy) -> Result<Option<Self>> {
        if let Some(table) = self.providers.get(provider) {
            return Ok(Some(table.clone()));
        }

        let Some(kind) = ProviderKind::from_name(provider) else { return Ok(None) };
        // A router's own names start with those of services, and what was meant for it must not go to them.
        if kind.is_service() && kind != default.provider && default.may_be_router() {
            return Ok(None);
        }
        for table in [default, self] {
            if table.is_configured() && table.provider == kind {
                return Ok(Some(table.clone()));
            }
        }

        // A provider that is not set up would spend a key which merely lies in the environment.
        if named_by != NamedBy::Person {
            bail!(Unavailable, "the settings have no provider {provider}; leave out model");
        }
        Ok(Some(Self { provider: kind, ..Self::default() }))
    }

    fn is_configured(&self) -> bool {
        self.name.is_some() || self.base_url.is_some() || self.api_key_env.is_some()
    }

    fn may_be_router(&self) -> bool {
        let has_server = self.base_url.is_some() || self.provider == ProviderKind::Openrouter;
        has_server && self.name.as_ref().is_none_or(|name| name.contains('/'))
    }

    /// The address of `path` on its server.
    pub fn endpoint(&self, path: &str) -> Result<Url> {
        BaseUrl::endpoint(self.base_url.as_ref(), self.provider.own_url(), path)
    }

    /// How hard the model is told to reason, if at all. `thinking` is a request's own choice.
    pub fn effort(&self, thinking: Option<bool>) -> Option<&str> {
        let thinks_by_default = self.thinking || self.reasoning_effort.is_some();
        let effort = self.reasoning_effort.as_deref().unwrap_or(DEFAULT_REASONING_EFFORT);
        thinking.unwrap_or(thinks_by_default).then_some(effort)
    }

    /// The environment variable that holds the key. A provider's usual key goes only to that provider's own address.
    pub fn key_variable(&self) -> Option<&str> {
        if let Some(variable) = &self.api_key_env {
            return Some(variable);
        }
        if self.base_url.is_some() {
            return None;
        }
        self.provider.own_key_variable()
    }
}

/// A model's server, as a table other than `[model]` describes it.
#[derive(Debug, Clone)]
pub struct Endpoint {
    /// The name of that table, for errors to point to.
    pub section: &'static str,
    /// The API that the server speaks.
    pub provider: ProviderKind,
    /// By default the provider's own address.
    pub base_url: Option<BaseUrl>,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
}

impl Model {
    /// The model with this name on that server.
    pub fn at(endpoint: Endpoint, name: String) -> Self {
        let Endpoint { section, provider, base_url, api_key_env } = endpoint;
        let settings = Settings { provider, base_url, api_key_env, ..Settings::default() };
        Self { name, settings, section }
    }

    /// The model that `--model` or the settings name; or the one that a call has `asked` for in its place.
    pub fn chosen(view: View, asked: Option<&str>) -> Result<Self> {
        let table = view.section::<Settings>();
        let default = match view.option("model") {
            Some(flag) => table.resolve(flag, &table, NamedBy::Person)?,
            None => Settings::clone(&table),
        };
        let settings = match asked {
            Some(name) if !name.trim().is_empty() => table.resolve(name, &default, NamedBy::ToolCall)?,
            _ => default,
        };

        let name = settings.name.clone().unwrap_or_default();
        if name.is_empty() {
            bail!(
                Unavailable,
                "no model is named; set provider and name under [model] in the settings, or pass --model PROVIDER/NAME"
            );
        }
        Ok(Self { name, settings, section: SECTION })
    }
}
