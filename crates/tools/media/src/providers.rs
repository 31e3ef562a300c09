//! `[vision]`, `[image]` and `[speech]`: which providers there are, in which order, and asking one over HTTP.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolrack_api::net::{BaseUrl, Request};
use toolrack_api::{Context, ErrorCode, Rendered, Result, SelfTest, View, bail, clip, error};
use url::Url;

pub(crate) const OPENAI: &str = "https://api.openai.com/v1";
const MAX_ANSWER_BYTES: usize = 48 << 20;

/// The kinds of provider that one tool has.
pub(crate) trait Provider: Copy + Default + Send + Sync + 'static {
    /// The table of the settings.
    const SECTION: &str;
    /// Those that run on this machine, by name. They need no settings.
    const LOCAL: &[(&str, Self)];
}

/// A section, and likewise each of its `providers.NAME`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound = "K: Deserialize<'de> + Default")]
pub(crate) struct Table<K> {
    provider: Option<K>,
    pub base_url: Option<BaseUrl>,
    pub name: Option<String>,
    pub api_key_env: Option<String>,
    pub voice: Option<String>,
    order: Vec<String>,
    providers: BTreeMap<String, Table<K>>,
}

/// The provider to ask, and the names of those to fall back to.
pub(crate) struct Choice<K> {
    pub name: String,
    pub table: Table<K>,
    later: Vec<String>,
}

impl<K: Provider> Table<K> {
    pub fn kind(&self) -> K {
        self.provider.unwrap_or_default()
    }

    /// All by name: `default` for the section itself, the named ones, and the local ones.
    fn all(&self) -> Vec<(String, Self)> {
        let is_set_up = self.provider.is_some() || self.base_url.is_some() || self.name.is_some();
        let local = K::LOCAL.iter().filter(|(name, _)| !self.providers.contains_key(*name));
        let local = local.map(|&(name, kind)| (name.into(), Self { provider: Some(kind), ..Self::default() }));
        is_set_up
            .then(|| ("default".into(), self.clone()))
            .into_iter()
            .chain(self.providers.clone())
            .chain(local)
            .collect()
    }

    /// A probe of the local provider, and for when the tool is named, one of the user's first.
    pub fn self_test(view: View, of: fn(&str) -> SelfTest) -> SelfTest {
        let (own, local) = (view.section::<Self>(), K::LOCAL.first().map_or("", |(name, _)| name));
        let mut names = own.order.iter().cloned().chain(own.all().into_iter().map(|(name, _)| name));
        let if_named = names.next().filter(|name| name != local).map(|name| of(&name).contacting_outside().into());
        SelfTest { if_named, ..of(local) }
    }

    /// `asked` alone; or else those of `order`, and with none, all by `rank`.
    pub fn choose(cx: &Context, asked: Option<&str>, rank: impl Fn(K) -> bool) -> Result<Choice<K>> {
        let (section, own) = (K::SECTION, cx.settings::<Self>());
        let mut all = own.all();
        all.sort_by_key(|(_, table)| rank(table.kind()));
        let known: Vec<_> = all.iter().map(|(name, _)| name.clone()).collect();
        let mut names = match asked.filter(|name| !name.is_empty()) {
            Some(name) => vec![name.into()],
            None if own.order.is_empty() => known.clone(),
            None => own.order.clone(),
        };
        if names.is_empty() || known.is_empty() {
            bail!(Unavailable, "no provider is set up; set provider and name under [{section}] in the settings");
        }
        let name = names.remove(0);
        match all.into_iter().find(|(known, _)| *known == name) {
            Some((_, table)) => Ok(Choice { name, table, later: names }),
            None => bail!(InvalidArguments, "[{section}] has no provider {name:.80}; it has {}", known.join(", ")),
        }
    }

    /// The body of a good answer. OpenAI's usual key goes only to its own address.
    pub async fn post(&self, url: Url, body: &Value, cx: &Context) -> Result<Vec<u8>> {
        let usual = (self.base_url.is_none() && url.as_str().starts_with(OPENAI)).then_some("OPENAI_API_KEY");
        let request = Request::new(url).to_service(true).method("POST")?.body("application/json", body.to_string());
        let mut response = cx.network().send(request.bearer(self.api_key_env.as_deref().or(usual))?).await?;
        let (section, status, bytes) = (K::SECTION, response.status(), response.bytes(MAX_ANSWER_BYTES).await?);
        if status == 200 {
            return Ok(bytes);
        }
        let (text, refusal) =
            (String::from_utf8_lossy(&bytes), serde_json::from_slice::<Value>(&bytes).unwrap_or_default());
        let said = clip(refusal["error"]["message"].as_str().unwrap_or(text.trim()), 400);
        Err(match status {
            400 | 413 | 422 => error!(InvalidArguments, "the {section} server refuses the request: {said}"),
            401 | 403 => error!(Unavailable, "the {section} server refuses the key; see {section}.api_key_env"),
            _ => error!(Unavailable, "the {section} server answers HTTP {status}: {said}"),
        })
    }
}

impl<K> Choice<K> {
    /// If this provider could not serve, asks the later ones. Each is a call of its own, which the gate judges.
    pub async fn or_later(
        &self,
        outcome: Result<Rendered>,
        tool: &str,
        args: &impl Serialize,
        cx: &Context,
    ) -> Result<Rendered> {
        let mut failure = match outcome {
            Err(error) if matches!(error.code, ErrorCode::Unavailable | ErrorCode::Timeout) => error.within(&self.name),
            done => return done,
        };
        let mut args = json!(args);
        for name in &self.later {
            args["provider"] = json!(name);
            match cx.call(tool, args.clone()).await {
                Ok(reply) => {
                    let text = format!("{}\n[by {name}, after {}]", reply.text, clip(&failure.message, 300));
                    return Ok(Rendered { data: reply.data, text });
                }
                Err(next) => failure.message.push_str(&format!("; {}", next.message)),
            }
        }
        Err(failure)
    }
}
