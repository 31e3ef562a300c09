//! Bringing a message's files into `file_cache_dir`.

use std::time::Duration;

use toolrack_api::net::Request;
use toolrack_api::{ErrorCode, Result, bail};
use toolrack_chat_services::{Account, Attachment, Failure, Retry, Service};

use crate::bot::Bot;

const MAX_NAME_CHARS: usize = 50;
const MAX_TRIES: usize = 3;
/// For all the tries together.
const FETCH_TIMEOUT: Duration = Duration::from_secs(300);

/// Fetches the file, and gives its path.
pub(crate) async fn fetch(bot: &Bot, service: Service, attachment: &Attachment) -> Result<String> {
    let Some(account) = bot.account(service) else {
        bail!(Unavailable, "the service is not set up");
    };
    match tokio::time::timeout(FETCH_TIMEOUT, fetch_with_retries(bot, &account, attachment)).await {
        Ok(outcome) => outcome,
        Err(_) => bail!(Timeout, "it took too long"),
    }
}

async fn fetch_with_retries(bot: &Bot, account: &Account, attachment: &Attachment) -> Result<String> {
    let request = account.service.download_request(account, &attachment.source).await?;

    let mut retry = Retry::new(&bot.host);
    for _ in 1..MAX_TRIES {
        match fetch_once(bot, account, request.clone(), &attachment.name).await {
            Ok(path) => return Ok(path),
            Err(error) if error.code == ErrorCode::TooLarge => return Err(error),
            Err(error) => retry.wait_after(Failure::temporary(error)).await,
        }
    }
    fetch_once(bot, account, request, &attachment.name).await
}

async fn fetch_once(bot: &Bot, account: &Account, request: Request, name: &str) -> Result<String> {
    let bytes = account.download(request).await?;
    bot.tools.save_in_cache(safe_file_name(name), bytes).await
}

/// The end of the sender's name for a file, without the characters that mean something in a path or to a shell.
fn safe_file_name(name: &str) -> String {
    let excess = name.chars().count().saturating_sub(MAX_NAME_CHARS);
    let mut safe = String::new();
    for c in name.chars().skip(excess) {
        let is_harmless = c.is_alphanumeric() || matches!(c, '-' | '.');
        safe.push(if is_harmless { c } else { '_' });
    }
    safe
}
