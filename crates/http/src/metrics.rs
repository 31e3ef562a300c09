//! `GET /metrics`, for Prometheus. No label has a caller, an argument or a result.

use std::sync::Arc;

use axum::Extension;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Registry, Unit};
use toolrack_api::error;
use toolrack_engine::{EndedCall, Engine, Observation, Observer};

use crate::api::Refusal;
use crate::team::Team;

pub(crate) const FORMAT: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const BUCKET_SECONDS: [f64; 12] = [0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 1800.0];

type Labels = Vec<(&'static str, String)>;

/// A copy counts into the same figures.
#[derive(Clone)]
pub(crate) struct Metrics {
    calls: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub fn observing(engine: &Engine) -> Arc<Self> {
        let new_histogram: fn() -> Histogram = || Histogram::new(BUCKET_SECONDS);
        let metrics =
            Arc::new(Self { calls: Family::default(), durations: Family::new_with_constructor(new_histogram) });
        engine.observe(metrics.clone());
        metrics
    }
}

impl Observer for Metrics {
    fn start(&self, _trace_parent: Option<&str>) -> Box<dyn Observation> {
        Box::new(self.clone())
    }
}

impl Observation for Metrics {
    fn end(self: Box<Self>, call: &EndedCall) {
        let mut labels = vec![("tool", call.tool.to_owned())];
        self.durations.get_or_create(&labels).observe(call.duration.as_secs_f64());
        labels.push(("outcome", call.error.map_or("ok", |code| code.as_str()).into()));
        self.calls.get_or_create(&labels).inc();
    }
}

pub(crate) async fn show(Extension(team): Extension<Arc<Team>>) -> Result<Response, Refusal> {
    let apps = team.all();
    let jobs = apps.iter().flat_map(|app| app.engine.activity().jobs()).filter(|job| job.is_running()).count();
    let gauge = |count: usize| ConstGauge::new(count as i64);

    let mut registry = Registry::with_prefix("toolrack");
    registry.register("calls", "Calls that have ended", team.metrics.calls.clone());
    registry.register_with_unit("call_duration", "How long they took", Unit::Seconds, team.metrics.durations.clone());
    registry.register("approvals_waiting", "Approvals and questions that wait", gauge(team.own.prompts.count()));
    registry.register("jobs_running", "Commands that run", gauge(jobs));
    registry.register("callers", "Recent callers besides the owner", gauge(apps.len() - 1));

    let mut text = String::new();
    encode(&mut text, &registry).map_err(|cause| error!(Failed, "{cause}"))?;
    Ok(([(CONTENT_TYPE, FORMAT)], text).into_response())
}
