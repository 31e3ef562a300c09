//! `[vision]`, `[image]` and `[speech]`: which providers there are, in which order, and asking one over HTTP.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolrack_api::net::{BaseUrl, Request};
use toolrack_api::{Context, Error, Result, SelfTest, View, bail, error};
use toolrack_model::ServerError;
use url::Url;

pub(crate) const OPENAI_URL: &str = "https://api.openai.com/v1";
pub(crate) const MAX_RESPONSE_BYTES: usize = 48 << 20;

/// The kinds of provider that one tool has.
pub(crate) trait Provider: Copy + Default + Send + Sync + 'static {
    /// The table of the settings.
    const SECTION: &str;
    /// Those that run on this machine, by name. They need no settings.
    const LOCAL: &[(&str, Self)];
}

/// A section, and likewise each of its `providers.NAME`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound = "P: Deserialize<'de> + Default")]
pub(crate) struct ProviderSettings<P> {
    provider: Option<P>,
    pub base_url: Option<BaseUrl>,
    /// Of the model.
    pub name: Option<String>,
    pub api_key_env: Option<String>,
    pub voice: Option<String>,
    order: Vec<String>,
    providers: BTreeMap<String, ProviderSettings<P>>,
    /// Where a named provider stands in the settings, for errors to point to.
    #[serde(skip)]
    table: String,
}

pub(crate) struct NamedProvider<P> {
    name: String,
    pub settings: ProviderSettings<P>,
}

/// The provider that a call asks.
pub(crate) struct ChosenProvider<P> {
    pub name: String,
    pub settings: ProviderSettings<P>,
    /// The names of those to ask if it fails, in order.
    pub fallbacks: Vec<String>,
}

impl<P: Provider> ProviderSettings<P> {
    pub fn kind(&self) -> P {
        self.provider.unwrap_or_default()
    }

    /// The section itself as `default`, then the named providers, then the local ones.
    pub fn all(&self) -> Vec<NamedProvider<P>> {
        let mut all = Vec::new();
        if self.provider.is_some() || self.base_url.is_some() || self.name.is_some() {
            all.push(NamedProvider { name: "default".into(), settings: self.clone() });
        }
        for (name, settings) in &self.providers {
            let table = format!("{}.providers.{name}", P::SECTION);
            all.push(NamedProvider { name: name.clone(), settings: Self { table, ..settings.clone() } });
        }
        for &(name, kind) in P::LOCAL {
            if !self.providers.contains_key(name) {
                let settings = Self { provider: Some(kind), ..Self::default() };
                all.push(NamedProvider { name: name.into(), settings });
            }
        }
        all
    }

    /// A test of the local provider. If the user names the tool, their first provider is tested.
    pub fn self_test(view: View, test_of: fn(&str) -> SelfTest) -> SelfTest {
        let section = view.section::<Self>();
        let local = P::LOCAL.first().map_or("", |(name, _)| name);
        let first = match section.order.first() {
            Some(name) => Some(name.clone()),
            None => section.all().into_iter().next().map(|provider| provider.name),
        };

        let mut test = test_of(local);
        if let Some(first) = first
            && first != local
        {
            test.if_named = Some(test_of(&first).contacting_outside().into());
        }
        test
    }

    /// The provider that was `asked` for, with no fallbacks; or else those of `order`; or else all.
    pub fn choose(cx: &Context, asked: Option<&str>) -> Result<ChosenProvider<P>> {
        Self::choose_preferring(cx, asked, |_| true)
    }

    /// Like `choose`. Where no order is given, the preferred kinds come first.
    pub fn choose_preferring(
        cx: &Context,
        asked: Option<&str>,
        is_preferred: impl Fn(P) -> bool,
    ) -> Result<ChosenProvider<P>> {
        let section_name = P::SECTION;
        let section = cx.settings::<Self>();
        let mut all = section.all();
        if all.is_empty() {
            bail!(Unavailable, "no provider is set up; set provider and name under [{section_name}] in the settings");
        }
        all.sort_by_key(|provider| !is_preferred(provider.settings.kind()));
        let known: Vec<String> = all.iter().map(|provider| provider.name.clone()).collect();

        let mut order = match asked {
            Some(name) if !name.is_empty() => vec![name.into()],
            _ if section.order.is_empty() => known.clone(),
            _ => section.order.clone(),
        };
        let name = order.remove(0);
        let Some(provider) = all.into_iter().find(|provider| provider.name == name) else {
            bail!(InvalidArguments, "[{section_name}] has no provider {name:.80}; it has {}", known.join(", "));
        };
        Ok(ChosenProvider { name, settings: provider.settings, fallbacks: order })
    }

    /// Sends `body` as JSON, and gives the body of a good response.
    pub async fn post(&self, url: &Url, body: &impl Serialize, cx: &Context) -> Result<Vec<u8>> {
        let json = serde_json::to_vec(body)
            .map_err(|cause| error!(Failed, "the request is not JSON: {cause}").with_source(cause))?;
        let request = Request::new(url.clone())
            .to_service(true)
            .method("POST")?
            .body("application/json", json)
            .bearer(self.key_variable(url))?;

        let mut response = cx.http().send(request).await?;
        let bytes = response.bytes(MAX_RESPONSE_BYTES).await?;
        match response.status() {
            200 => Ok(bytes),
            status => Err(self.refusal(status, &ServerError::in_body(&bytes))),
        }
    }

    /// The environment variable that holds the key. OpenAI's usual key goes only to its own address.
    pub fn key_variable(&self, url: &Url) -> Option<&str> {
        if let Some(variable) = &self.api_key_env {
            return Some(variable);
        }
        let is_openai = self.base_url.is_none() && url.as_str().starts_with(OPENAI_URL);
        is_openai.then_some("OPENAI_API_KEY")
    }

    /// The error for a server that answers with this status.
    pub fn refusal(&self, status: u16, reported: &ServerError) -> Error {
        let table = if self.table.is_empty() { P::SECTION } else { &self.table };
        let section = P::SECTION;
        let message = &reported.message;
        if status == 410 || (matches!(status, 400 | 404) && reported.says_model_is_gone()) {
            return error!(
                Unavailable,
                "the {section} server does not have this model, or has retired it; set {table}.name to a current one \
                 ({message})"
            );
        }
        match status {
            400 | 413 | 422 => error!(InvalidArguments, "the {section} server refuses the request: {message}"),
            401 | 403 => error!(Unavailable, "the {section} server refuses the key; see {table}.api_key_env"),
            404 => error!(
                Unavailable,
                "the {section} server answers HTTP 404; check {table}.base_url and name ({message})"
            ),
            _ => error!(Unavailable, "the {section} server answers HTTP {status}: {message}"),
        }
    }
}
