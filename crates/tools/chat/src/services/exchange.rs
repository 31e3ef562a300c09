//! One request to a service. It is sent again only if the service says that it did not act on it.

use std::time::Duration;

use serde_json::Value;
use toolrack_core::{Context, Error, ErrorCode, Output, Result, bail, clip};
use toolrack_host::net::Request;
use toolrack_host::random_name;

use crate::chat::{Chat, Service};

const TRIES: usize = 5;
const MAX_PAUSE_SECS: u64 = 30;
/// Refusals that only say that what was asked for is so already.
const ALREADY_SO: [&str; 2] = ["message is not modified", "already_reacted"];

pub(crate) struct Upload {
    pub field: &'static str,
    pub name: String,
    pub bytes: Vec<u8>,
}

fn with_form(request: Request, fields: &Value, upload: &Upload) -> Result<Request> {
    let boundary = random_name('b') + &random_name('b');
    let head = |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
    let fields = fields.as_object().into_iter().flatten();
    let mut text: String = fields.map(|(name, value)| format!("{}\r\n\r\n{}\r\n", head(name), value.text())).collect();
    let name = upload.name.replace(|c: char| c.is_control() || "\"\\/".contains(c), "_");
    text.push_str(&format!("{}; filename=\"{name}\"\r\n\r\n", head(upload.field)));
    let body = [text.as_bytes(), &upload.bytes, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
    request.header("content-type", &format!("multipart/form-data; boundary={boundary}")).map(|form| form.body("", body))
}

impl Chat {
    fn request(&self, method: &str, fields: &mut Value, upload: Option<&Upload>) -> Result<Request> {
        let (token, post) =
            (self.token()?, |path: &str| Request::new(self.address(path)?).trusted(true).method("POST"));
        let request = match self.service {
            Service::Telegram => {
                fields["chat_id"] = self.id.parse::<i64>().map_or(self.id.clone().into(), Value::from);
                post(&format!("/bot{token}/{method}"))?
            }
            service => {
                fields[if service == Service::Slack { "channel" } else { "to" }] = self.id.clone().into();
                post(&format!("/{method}"))?.secret("authorization", &format!("Bearer {token}"))?
            }
        };
        match upload {
            Some(upload) => with_form(request, fields, upload),
            None => Ok(request.body("application/json; charset=utf-8", fields.to_string())),
        }
    }

    /// A Telegram group that has become a supergroup is followed to its new id.
    pub async fn call(
        &mut self,
        method: &str,
        mut fields: Value,
        upload: Option<&Upload>,
        cx: &Context,
    ) -> Result<Value> {
        let service = self.service.name();
        for _ in 0..TRIES {
            let mut response = cx.network().send(self.request(method, &mut fields, upload)?).await?;
            let answer: Value = serde_json::from_slice(&response.bytes(4 << 20).await?).unwrap_or_default();
            let said = ["description", "error", "message"].iter().find_map(|key| answer[key].as_str());
            let (status, said) = (response.status(), clip(said.unwrap_or("it gives no reason"), 300));
            let is_done = if self.service == Service::Line { status == 200 } else { answer["ok"] == true };
            if is_done || ALREADY_SO.iter().any(|words| said.contains(words)) {
                return Ok(answer.clone());
            }
            let header = || response.header("retry-after")?.trim().parse().ok();
            let pause = answer["parameters"]["retry_after"].as_u64().or_else(header);
            match (answer["parameters"]["migrate_to_chat_id"].as_i64(), status, pause.unwrap_or(1)) {
                (Some(new), ..) => self.id = new.to_string(),
                (_, 429, seconds @ ..=MAX_PAUSE_SECS) => tokio::time::sleep(Duration::from_secs(seconds)).await,
                (_, 429, seconds) => bail!(Unavailable, "{service} takes no more messages for {seconds} s"),
                _ => {
                    let (code, advice) = match status {
                        _ if status == 401 || said.contains("auth") => (ErrorCode::Unavailable, "; check token_env"),
                        _ if said.contains("REACTION_INVALID") => (ErrorCode::InvalidArguments, "; try 👍, 👀 or 🎉"),
                        500.. => (ErrorCode::Unavailable, "; it may or may not have arrived"),
                        _ => (ErrorCode::Failed, ""),
                    };
                    return Err(Error::new(code, format!("{service} refuses (HTTP {status}): {said}{advice}")));
                }
            }
        }
        bail!(Unavailable, "{service} still takes no messages after {TRIES} tries")
    }
}
