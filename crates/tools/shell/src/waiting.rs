//! Waiting until a job prints something, or listens on a port.

use std::sync::Arc;
use std::time::{Duration, Instant};

use regex::{Regex, RegexBuilder};
use toolrack_api::exec::Job;
use toolrack_api::{Context, Result, clip, error};

use crate::launch::follow;

const POLL_INTERVAL: Duration = Duration::from_millis(25);
const MAX_SHOWN_BYTES: usize = 100;

/// All that is given must hold.
pub(crate) struct Condition {
    until: Option<Regex>,
    port: Option<u16>,
}

impl Condition {
    /// `None` if neither is given.
    pub fn new(until: Option<&str>, port: Option<u16>) -> Result<Option<Self>> {
        let until = until.filter(|pattern| !pattern.is_empty()).map(compile).transpose()?;
        let port = port.filter(|&port| port != 0);
        Ok((until.is_some() || port.is_some()).then_some(Self { until, port }))
    }

    /// Waits until it holds, the job ends, or `longest` has passed. Gives what is still missing then, in words.
    pub async fn wait(
        &self,
        job: &Arc<Job>,
        first_output: &str,
        longest: Duration,
        cx: &Context,
    ) -> Result<Vec<String>> {
        let started = Instant::now();
        let until = self.until.clone().filter(|until| first_output.trim().is_empty() || !until.is_match(first_output));
        let lookout = until.map(|until| job.look_for(move |text| until.is_match(text)));

        loop {
            // It is asked first, so that a job's last words are not missed.
            let has_ended = !job.status().running;
            let mut missing = Vec::new();
            if let (Some(until), Some(lookout)) = (&self.until, &lookout)
                && !lookout.has_seen()
            {
                missing.push(format!("no new output has matched {}", clip(until.as_str(), MAX_SHOWN_BYTES)));
            }
            if let Some(port) = self.port {
                let (commands, job) = (cx.commands().clone(), job.clone());
                if !cx.with_files(move |_| Ok(commands.has_listener(&job, port))).await? {
                    missing.push(format!("the job does not listen on port {port}"));
                }
            }

            if missing.is_empty() || has_ended || started.elapsed() >= longest {
                return Ok(missing);
            }
            follow(job, cx, POLL_INTERVAL, |status| !status.running).await;
        }
    }
}

fn compile(pattern: &str) -> Result<Regex> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map_err(|cause| {
        let report = cause.to_string();
        let reason = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
        error!(InvalidArguments, "until is not a valid regex: {}. Escape special characters with \\", clip(reason, 300))
    })
}
