//! The address on the loopback to which the provider sends the person's browser.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use toolrack_api::net::form_urlencoded;
use toolrack_api::util::random_secret;
use toolrack_api::{Error, Result, bail};

use super::discovery::ProviderMetadata;

const WAITING_TIME: Duration = Duration::from_secs(600);
const MAX_HEAD_BYTES: u64 = 64 << 10;

type Parameters = HashMap<String, String>;

pub(super) struct Callback {
    listener: TcpListener,
    pub url: String,
    /// It tells the provider's answer from any other program's or page's request.
    pub state: String,
}

impl Callback {
    pub async fn listen(port: u16) -> Result<Self> {
        let failed = |cause| Error::io(format_args!("port {port}"), &cause);
        let listener = TcpListener::bind(("127.0.0.1", port)).await.map_err(failed)?;
        let url = format!("http://{}/callback", listener.local_addr().map_err(failed)?);
        Ok(Self { listener, url, state: random_secret()? })
    }

    /// Waits for the provider's code.
    pub async fn code(&self, provider: &ProviderMetadata) -> Result<String> {
        let Ok(mut answer) = tokio::time::timeout(WAITING_TIME, self.answer()).await else {
            bail!(Timeout, "nobody signed in within ten minutes");
        };
        let is_from_provider = match answer.get("iss") {
            Some(issuer) => *issuer == provider.issuer,
            None => provider.authorization_response_iss_parameter_supported != Some(true),
        };
        if !is_from_provider {
            bail!(Denied, "the answer came from another provider than {}", provider.issuer);
        }
        let mut take = |name| answer.remove(name).unwrap_or_default();
        let code = take("code");
        if code.is_empty() {
            bail!(Denied, "the provider refused: {:.80} {:.300}", take("error"), take("error_description"));
        }
        Ok(code)
    }

    /// A browser opens spare connections and leaves them silent, so all are read at once.
    async fn answer(&self) -> Parameters {
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => visits.extend(accepted.map(|(stream, _)| self.visit(stream))),
                Some(visit) = visits.next() => {
                    if let Some(answer) = visit {
                        return answer;
                    }
                }
            }
        }
    }

    /// `None` unless the request is the provider's answer.
    async fn visit(&self, mut stream: TcpStream) -> Option<Parameters> {
        let mut lines = BufReader::new((&mut stream).take(MAX_HEAD_BYTES)).lines();
        let first_line = lines.next_line().await.ok()??;
        while !lines.next_line().await.ok()??.is_empty() {}

        let target = first_line.split(' ').nth(1)?;
        let query = target.strip_prefix("/callback?").unwrap_or_default();
        let parameters: Parameters = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let is_answer = parameters.get("state") == Some(&self.state);

        let (status, text) = if is_answer {
            ("200 OK", "You can close this page. The terminal says whether toolrack is signed in.")
        } else {
            ("404 Not Found", "This is not the sign-in that toolrack waits for.")
        };
        let length = text.len();
        let reply = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{text}"
        );
        let _ = stream.write_all(reply.as_bytes()).await;
        is_answer.then_some(parameters)
    }
}
