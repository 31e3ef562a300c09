//! `wait`: for an element, for a text, or for some time to pass.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};
use toolrack_api::{ErrorCode, Result, bail, clip, error};

use crate::args::PreparedAction;
use crate::element::Target;
use crate::mouse::Readiness;
use crate::page::Page;
use crate::script::PageException;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// For a call that names nothing to wait for, and no timeout.
const DEFAULT_PAUSE: Duration = Duration::from_secs(1);

impl Page<'_> {
    pub async fn wait(&self, call: &PreparedAction, deadline: Instant) -> Result<()> {
        if let Some(target @ (Target::Ref(_) | Target::Text(_))) = &call.target {
            self.wait_for_point(target, Readiness::Clickable, deadline).await?;
            return Ok(());
        }

        let text = call.args.text.as_deref().unwrap_or_default();
        let selector = call.args.selector.as_deref().unwrap_or_default();
        if text.is_empty() && selector.is_empty() {
            match call.args.timeout {
                Some(_) => sleep_until(deadline).await,
                None => sleep(DEFAULT_PAUSE).await,
            }
            return Ok(());
        }

        while !self.shows(text, selector).await? {
            if Instant::now() >= deadline {
                let wanted = format!("{selector} {text}");
                bail!(Timeout, "the page does not show {}; snapshot says what it does", clip(wanted.trim(), 200));
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// Whether any frame shows `text` in an element that matches `selector`. Either may be empty.
    async fn shows(&self, text: &str, selector: &str) -> Result<bool> {
        for session in self.sessions() {
            match self.call_helper(&session, "shows", json!([text, selector])).await {
                Ok(answer) if answer.is_true() => return Ok(true),
                Err(error) if error.code == ErrorCode::Conflict => return Err(error),
                Err(error) if PageException::InvalidSelector.is_cause_of(&error) => {
                    return Err(error!(InvalidArguments, "selector is not valid CSS").with_source(error));
                }
                // Other failures can pass, as when the document is being replaced.
                Ok(_) | Err(_) => {}
            }
        }
        Ok(false)
    }
}
