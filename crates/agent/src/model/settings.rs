//! `[model]`, and which model a name means.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;
use toolrack_api::net::BaseUrl;
use toolrack_api::{Result, View, bail};

use super::Model;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Provider {
    #[default]
    Openai,
    Anthropic,
}

/// `[model]`, and likewise each `[model.providers.NAME]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub provider: Provider,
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

impl Settings {
    /// `PROVIDER/NAME`, the name of a table in `providers`, or a model of `usual`. Only a person may name a provider
    /// that is not set up, since that would spend a key which merely lies in the environment.
    fn named(&self, text: &str, usual: &Self, by_person: bool) -> Result<Self> {
        let (first, name) =
            text.trim().split_once('/').map_or((text.trim(), None), |(first, name)| (first, Some(name)));
        let kind = [("openai", Provider::Openai), ("anthropic", Provider::Anthropic)]
            .into_iter()
            .find(|(known, _)| *known == first);
        let is_set_up = |table: &&Self| table.name.is_some() || table.base_url.is_some() || table.api_key_env.is_some();
        let table = match (self.providers.get(first), kind) {
            (Some(table), _) => table.clone(),
            (None, Some((_, provider))) => {
                match [usual, self].into_iter().filter(is_set_up).find(|table| table.provider == provider) {
                    Some(table) => table.clone(),
                    None if by_person => Self { provider, ..Self::default() },
                    None => bail!(Unavailable, "the settings have no provider {first}; leave out model"),
                }
            }
            (None, None) if is_set_up(&usual) => return Ok(Self { name: Some(text.trim().into()), ..usual.clone() }),
            (None, None) => bail!(InvalidArguments, "write the model as openai/NAME or anthropic/NAME, not {text:.80}"),
        };
        Ok(Self { name: name.map(Into::into).or(table.name.clone()), ..table })
    }

    /// A provider's usual key goes only to that provider's own address.
    pub fn key_variable(&self) -> Option<&str> {
        let usual = if self.provider == Provider::Openai { "OPENAI_API_KEY" } else { "ANTHROPIC_API_KEY" };
        self.api_key_env.as_deref().or(self.base_url.is_none().then_some(usual))
    }
}

impl Model {
    /// One that another table of the settings names.
    pub fn at(is_anthropic: bool, name: String, base_url: Option<BaseUrl>, api_key_env: Option<String>) -> Self {
        let provider = if is_anthropic { Provider::Anthropic } else { Provider::Openai };
        Self { name, settings: Settings { provider, base_url, api_key_env, ..Settings::default() } }
    }

    /// The model that `--model` or the settings name; or the one that a call has `asked` for in its place.
    pub fn chosen(view: View, asked: Option<&str>) -> Result<Self> {
        let all = view.section::<Settings>();
        let usual = view.model_flag().map_or(Ok(Settings::clone(&all)), |flag| all.named(flag, &all, true))?;
        let settings = asked
            .filter(|name| !name.trim().is_empty())
            .map_or(Ok(usual.clone()), |name| all.named(name, &usual, false))?;
        match settings.name.clone().filter(|name| !name.is_empty()) {
            Some(name) => Ok(Self { name, settings }),
            None => bail!(
                Unavailable,
                "no model is named; set provider and name under [model] in the settings, or pass --model PROVIDER/NAME"
            ),
        }
    }
}
