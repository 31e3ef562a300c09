//! All that the chat services use of the engine.

use std::fmt::Display;
use std::sync::Arc;

use toolrack_api::net::Http;
use toolrack_api::util::warn;
use toolrack_api::{Context, Session};

use crate::{Service, Settings};

/// The settings, the network, redaction and the log.
#[derive(Clone)]
pub struct Host {
    session: Arc<Session>,
}

impl Host {
    /// The host for a front end, such as the bot.
    pub fn new(session: Session) -> Self {
        Self { session: Arc::new(session) }
    }

    /// The host for a tool's call.
    pub(crate) fn for_call(cx: &Context) -> Self {
        Self::new(cx.session())
    }

    /// The service's table as it is now, if it names a token.
    pub(crate) fn settings(&self, service: Service) -> Option<Settings> {
        self.session.with_view(|view| service.settings(view))
    }

    pub(crate) fn network(&self) -> Http {
        self.session.services()
    }

    /// `text` without the values of the configured secrets.
    pub fn redacted(&self, text: &str) -> String {
        self.session.redacted(text)
    }

    /// Writes one line to the log, without secrets.
    pub fn log(&self, message: impl Display) {
        let line = self.redacted(&message.to_string());
        warn(line.replace(char::is_control, " "));
    }
}
