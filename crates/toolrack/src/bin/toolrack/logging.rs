//! `TOOLRACK_LOG`, which shows on stderr what toolrack does.

use std::io::stderr;

use toolrack::util::warn;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

/// Takes a level such as `debug`, or a list such as `toolrack_net=debug,info`.
pub fn start() {
    let wanted = std::env::var("TOOLRACK_LOG").unwrap_or_default();
    if wanted.is_empty() {
        return;
    }
    let Ok(targets) = wanted.parse::<Targets>() else {
        warn("TOOLRACK_LOG is ignored; set it to a level such as info or debug");
        return;
    };
    // Libraries log whole requests, with their arguments and keys.
    let own_only = filter_fn(|event| event.target().starts_with("toolrack"));
    let lines = tracing_subscriber::fmt::layer().with_writer(stderr).with_span_events(FmtSpan::CLOSE);
    tracing_subscriber::registry().with(targets).with(own_only).with(lines).init();
}
