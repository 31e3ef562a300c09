//! Signing in to a server with OAuth, as the MCP specification describes.
//!
//! [`SignIn`] is what a person does once: it finds the provider, registers toolrack there, and takes the browser's answer.
//! [`Tokens`] then gives each request its token, and renews that.

mod callback;
mod discovery;
mod provider;
mod tokens;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use toolrack_api::net::Url;
use toolrack_api::util::{random_secret, variables};
use toolrack_api::{Result, Session, bail, nearest, server_name};

use self::callback::Callback;
use self::discovery::Discovered;
use self::provider::{Client, Network};
pub(crate) use self::tokens::Tokens;
use crate::launcher::url_of;
use crate::settings::Settings;

/// What a person can say about a sign-in. A provider that registers clients by itself needs none of it.
#[derive(Default)]
pub struct SignInOptions {
    /// Of a client that was registered by hand, or the address of a client's metadata document.
    pub client_id: Option<String>,
    /// The variable that holds that client's secret.
    pub client_secret_env: Option<String>,
    /// In place of the scopes that the server asks for.
    pub scope: Option<String>,
    /// Where the browser comes back to, on the loopback. By default any free one.
    pub port: Option<u16>,
}

/// A sign-in that waits for the person.
pub struct SignIn {
    /// What they open in a browser.
    pub url: Url,
    tokens: Tokens,
    discovered: Discovered,
    client: Client,
    callback: Callback,
    /// PKCE's proof that the code goes to whoever asked for it.
    verifier: String,
}

impl SignIn {
    /// For the server with this name in the settings.
    pub async fn begin(session: &Session, name: &str, options: SignInOptions) -> Result<Self> {
        let tokens = tokens_of(session, name)?;
        let network = tokens.network()?;
        let discovered = discovery::discover(&network).await?;
        let callback = Callback::listen(options.port.unwrap_or(0)).await?;
        let scope = discovered.scope(options.scope.as_deref());
        let client = client_for(&options, &discovered, &callback, &scope, &network).await?;

        let verifier = random_secret()?;
        let mut url = network.checked(&discovered.provider.authorization_endpoint)?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &client.client_id),
            ("redirect_uri", &callback.url),
            ("state", &callback.state),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
            ("code_challenge_method", "S256"),
            ("resource", &discovered.resource),
        ]);
        if !scope.is_empty() {
            url.query_pairs_mut().append_pair("scope", &scope);
        }
        // OpenID Connect gives a refresh token only after it has shown its consent page.
        if scope.contains(discovery::OFFLINE_ACCESS) {
            url.query_pairs_mut().append_pair("prompt", "consent");
        }
        Ok(Self { url, tokens, discovered, client, callback, verifier })
    }

    /// Waits for the browser, and stores the tokens.
    pub async fn finish(self) -> Result<()> {
        let Discovered { resource, provider, .. } = self.discovered;
        let code = self.callback.code(&provider).await?;
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", &self.callback.url),
            ("code_verifier", &self.verifier),
            ("resource", &resource),
        ];
        let grant = self.tokens.network()?.ask_for_tokens(&provider.token_endpoint, &self.client, &fields).await?;
        self.tokens.keep(resource, provider.token_endpoint, self.client, grant).await
    }
}

/// Forgets the tokens of the server with this name. Gives whether there were any.
pub fn sign_out(session: &Session, name: &str) -> Result<bool> {
    session.with_view(|view| tokens::forget(&server_name(name), view.scope().roots()))
}

fn tokens_of(session: &Session, name: &str) -> Result<Tokens> {
    session.with_view(|view| {
        let settings = view.section::<Settings>();
        let servers = &settings.servers.by_name;
        let Some(config) = servers.get(&server_name(name)) else {
            let names: Vec<&str> = servers.keys().map(String::as_str).collect();
            bail!(NotFound, "there is no MCP server {name:?}. {}", nearest::choices(name, &names));
        };
        if config.url.is_none() {
            bail!(InvalidArguments, "{name} is a program on this machine; give it its key in env");
        }
        if config.headers.keys().any(|header| header.eq_ignore_ascii_case("authorization")) {
            bail!(InvalidArguments, "{name} has an Authorization header in the settings; remove that first");
        }
        let roots = view.scope().roots();
        Ok(Tokens::of(&config.name, &url_of(config, roots)?, &session.services(), roots))
    })
}

async fn client_for(
    options: &SignInOptions,
    discovered: &Discovered,
    callback: &Callback,
    scope: &str,
    network: &Network,
) -> Result<Client> {
    let provider = &discovered.provider;
    if let Some(client_id) = &options.client_id {
        let client_secret = options.client_secret_env.as_deref().map(variables::secret).transpose()?;
        let token_endpoint_auth_method = provider.way_to_send_secret().into();
        return Ok(Client { client_id: client_id.clone(), client_secret, token_endpoint_auth_method });
    }
    let Some(endpoint) = &provider.registration_endpoint else {
        bail!(
            Unsupported,
            "{} takes only clients that are registered by hand. Register one with the redirect address \
             http://127.0.0.1:PORT/callback, and pass --client-id and --port",
            provider.issuer
        );
    };
    network.register(endpoint, provider, &callback.url, scope).await
}
