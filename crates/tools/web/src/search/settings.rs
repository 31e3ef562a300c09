//! The `[web_search]` settings, and the engine that they choose for a call.

use std::collections::BTreeMap;

use serde::Deserialize;
use toolrack_api::net::BaseUrl;
use toolrack_api::{Error, Result, clip, error};

use super::providers::Kind;
use super::{Engine, read_key};

const MAX_SHOWN_NAME_BYTES: usize = 40;

/// `[web_search]`, and likewise each `[web_search.providers.NAME]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    provider: Option<Kind>,
    base_url: Option<BaseUrl>,
    api_key_env: Option<String>,
    providers: BTreeMap<String, Settings>,
}

impl Settings {
    /// The engine that a call asks for, or the default one.
    pub fn engine(&self, requested: Option<&str>) -> Result<Engine> {
        let default_kind = self.default_kind();
        let name = requested.unwrap_or(default_kind.provider().name());

        // An address in `[web_search]` itself wins, unless the call names an engine.
        let uses_top_table = requested.is_none() && self.base_url.is_some();
        let named_table = if uses_top_table { None } else { self.providers.get(name) };

        let kind_in_table = named_table.and_then(|table| table.provider);
        let Some(kind) = kind_in_table.or(Kind::named(name)) else {
            return Err(self.unknown_engine(name));
        };

        let table = match named_table {
            Some(table) => table,
            None if kind == default_kind => self,
            None => &Self::default(),
        };
        let provider = kind.provider();
        let key_variable = table.api_key_env.as_deref().or(provider.default_key_variable());
        Ok(Engine {
            name: name.into(),
            provider,
            base_url: table.base_url.clone(),
            key_variable: key_variable.map(String::from),
        })
    }

    fn default_kind(&self) -> Kind {
        if let Some(kind) = self.provider {
            return kind;
        }
        if self.base_url.is_some() {
            return Kind::Searxng;
        }

        for kind in Kind::ALL {
            if let Some(variable) = kind.provider().default_key_variable()
                && read_key(variable).is_some()
            {
                return kind;
            }
        }
        Kind::Duckduckgo
    }

    fn unknown_engine(&self, name: &str) -> Error {
        let mut known: Vec<&str> = self.providers.keys().map(String::as_str).collect();
        known.extend(Kind::ALL.map(|kind| kind.provider().name()));

        let name = clip(name, MAX_SHOWN_NAME_BYTES);
        error!(InvalidArguments, "there is no engine {name:?}; leave it out, or use one of {}", known.join(", "))
    }
}
