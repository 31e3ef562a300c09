//! The bot's account on one service, which sends single requests.

use serde::de::DeserializeOwned;
use serde_json::Value;
use toolrack_api::net::{BaseUrl, Http, Request, Url};
use toolrack_api::util::variables;
use toolrack_api::{Context, Error, ErrorCode, Result, bail, error};

use crate::wire::decode;
use crate::{ApiCall, ApiResponse, Failure, FailureKind, Host, Retry, Service, Settings};

const MAX_RESPONSE_BYTES: usize = 32 << 20;
const MAX_DOWNLOAD_BYTES: usize = 64 << 20;

/// The bot on one service, under the settings of one moment.
#[derive(Clone)]
pub struct Account {
    /// The service.
    pub service: Service,
    /// Its table.
    pub settings: Settings,
    pub(crate) host: Host,
    /// It is as old as `settings`, so it reaches their address even if the file has changed since.
    pub(crate) network: Http,
}

impl Account {
    /// The account under the settings as they are now. `None` unless they name a token.
    pub fn current(service: Service, host: &Host) -> Option<Self> {
        let settings = host.settings(service)?;
        Some(Self { service, settings, host: host.clone(), network: host.network() })
    }

    /// The account under the settings that a tool's call runs with. `None` unless they name a token.
    pub fn for_call(service: Service, cx: &Context) -> Option<Self> {
        let settings = service.settings(cx.view())?;
        Some(Self { service, settings, host: Host::for_call(cx), network: cx.http().clone() })
    }

    /// The same account, which reaches what the call `cx` can.
    pub fn with_rights_of(&self, cx: &Context) -> Self {
        Self { network: cx.http().clone(), ..self.clone() }
    }

    pub(crate) fn token(&self) -> Result<String> {
        variables::secret(self.settings.token_env.as_deref().unwrap_or_default())
    }

    /// `path` below the service's address.
    pub fn url(&self, path: &str) -> Result<Url> {
        BaseUrl::endpoint(self.settings.base_url.as_ref(), self.service.default_base_url(), path)
    }

    /// A POST to `path` below the service's address.
    pub(crate) fn post(&self, path: &str) -> Result<Request> {
        Request::new(self.url(path)?).to_service(true).method("POST")
    }

    /// Adds the token to `request` as a bearer token.
    pub(crate) fn authorize(&self, request: Request) -> Result<Request> {
        request.secret("authorization", &format!("Bearer {}", self.token()?))
    }

    /// Sends one call, once, and gives the response's body.
    pub(crate) async fn send(&self, call: ApiCall) -> Result<Value, Failure> {
        let service_name = self.service.name();
        let time_limit = call.timeout();
        let request = match self.service.request(self, call.method) {
            Ok(request) => call.into_body_of(request),
            Err(error) => return Err(Failure::new(FailureKind::BadToken, error)),
        };

        let Ok(response) = tokio::time::timeout(time_limit, self.exchange(request)).await else {
            return Err(Failure::new(FailureKind::Unconfirmed, error!(Timeout, "{service_name} does not answer")));
        };
        let response = response.map_err(network_failure)?;

        let outcome = self.service.outcome(&response);
        response.into_result(outcome, service_name)
    }

    /// Sends a call that is safe to repeat until the service answers it, and reads the response.
    pub(crate) async fn query<T: DeserializeOwned + Default>(&self, build: impl Fn() -> ApiCall) -> Result<T> {
        let response = Retry::new(&self.host).until_answered(|| self.send(build())).await?;
        Ok(decode(response))
    }

    /// Sends a call once, without waiting to learn how it went.
    pub(crate) fn send_in_background(&self, call: ApiCall) {
        let account = self.clone();
        tokio::spawn(async move { account.send(call).await });
    }

    async fn exchange(&self, request: Request) -> Result<ApiResponse> {
        let mut response = self.network.send(request).await?;
        let body = response.bytes(MAX_RESPONSE_BYTES).await?;
        Ok(ApiResponse::new(&response, &body, &self.host))
    }

    /// Fetches a file, once. [`ChatService::download_request`](crate::ChatService::download_request) makes `request`.
    pub async fn download(&self, request: Request) -> Result<Vec<u8>> {
        let requested_url = request.url.clone();
        let mut response = self.network.send(request).await?;
        if response.status() != 200 {
            bail!(Failed, "{} answers HTTP {}", self.service.name(), response.status());
        }

        let is_web_page = response.header("content-type").is_some_and(|kind| kind.starts_with("text/html"));
        let was_redirected = response.url != requested_url;
        if is_web_page && was_redirected {
            bail!(Denied, "{}", self.service.explain_web_page());
        }
        response.bytes(MAX_DOWNLOAD_BYTES).await
    }
}

/// The network gives these two codes only if the request never went out.
fn network_failure(error: Error) -> Failure {
    let kind = match error.code {
        ErrorCode::Unavailable | ErrorCode::Timeout => FailureKind::Down,
        _ => FailureKind::Unconfirmed,
    };
    Failure::new(kind, error)
}
