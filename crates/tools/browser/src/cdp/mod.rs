//! The messages of the Chrome DevTools Protocol (CDP) that toolrack uses, in one module for each of its domains.
//!
//! Names follow <https://chromedevtools.github.io/devtools-protocol/>. Only the fields that are used are declared.
//! Browsers differ in what they send, so a field that is missing takes its default.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The parameters of a command.
pub(crate) trait Command: Serialize {
    const METHOD: &'static str;
    type Response: DeserializeOwned;
}

/// Implements [`Command`]: the parameters' type, the method and, if the answer is read, its type.
macro_rules! command {
    ($params:ty, $method:literal) => {
        command!($params, $method, serde::de::IgnoredAny);
    };
    ($params:ty, $method:literal, $response:ty) => {
        impl crate::cdp::Command for $params {
            const METHOD: &'static str = $method;
            type Response = $response;
        }
    };
}

pub(crate) mod accessibility;
pub(crate) mod browser;
pub(crate) mod dom;
pub(crate) mod dom_debugger;
pub(crate) mod dom_snapshot;
pub(crate) mod emulation;
mod event;
pub(crate) mod fetch;
pub(crate) mod input;
pub(crate) mod network;
pub(crate) mod page;
pub(crate) mod runtime;
pub(crate) mod storage;
pub(crate) mod target;

pub(crate) use event::{Event, TabEvent};
