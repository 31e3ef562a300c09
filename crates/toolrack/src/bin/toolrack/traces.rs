//! A span for each call, sent by OTLP if the `OTEL_*` variables name a collector.

use std::collections::HashMap;
use std::env;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use toolrack::util::warn;
use toolrack_engine::{EndedCall, Engine, Observation, Observer};

/// A collector that is away must not keep toolrack from ending.
const LAST_SPANS_TIMEOUT: Duration = Duration::from_secs(2);
const TRACE_PARENT: &str = "traceparent";

static PROVIDER: OnceLock<SdkTracerProvider> = OnceLock::new();

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The variable for traces, or else that for all signals.
fn otlp_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn is_wanted() -> bool {
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return false;
    }
    match variable("OTEL_TRACES_EXPORTER") {
        Some(exporters) => exporters.split(',').any(|exporter| exporter.trim() == "otlp"),
        None => otlp_variable("ENDPOINT").is_some(),
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no more than a C compiler")]
pub fn start(engine: &Engine) {
    if !is_wanted() {
        return;
    }
    if otlp_variable("PROTOCOL").is_some_and(|protocol| protocol == "grpc") {
        return warn("no traces are sent, since OTLP over gRPC is not supported; use http/protobuf and its port");
    }
    let _ = rustls::crypto::ring::default_provider().install_default();
    let exporter = match SpanExporter::builder().with_http().build() {
        Ok(exporter) => exporter,
        Err(cause) => return warn(format_args!("no traces are sent: {cause}")),
    };

    let mut resource = Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    if variable("OTEL_SERVICE_NAME").is_none() && !attributes.contains("service.name=") {
        resource = resource.with_service_name("toolrack");
    }
    let build = || SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build();
    engine.observe(Arc::new(Tracing(PROVIDER.get_or_init(build).tracer("toolrack"))));
}

/// Sends the spans that still wait.
pub fn finish() {
    if let Some(provider) = PROVIDER.get() {
        let _ = provider.shutdown_with_timeout(LAST_SPANS_TIMEOUT);
    }
}

struct Tracing(SdkTracer);

/// It holds the call's span.
struct TracedCall(Context);

impl Observer for Tracing {
    fn start(&self, trace_parent: Option<&str>) -> Box<dyn Observation> {
        let headers = HashMap::from([(TRACE_PARENT.to_owned(), trace_parent.unwrap_or_default().to_owned())]);
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
        let span = self.0.span_builder("execute_tool").with_kind(SpanKind::Server).start_with_context(&self.0, &parent);
        Box::new(TracedCall(parent.with_span(span)))
    }
}

impl Observation for TracedCall {
    fn trace_parent(&self) -> Option<String> {
        let mut headers: HashMap<String, String> = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.0, &mut headers);
        headers.remove(TRACE_PARENT)
    }

    /// The names are those of OpenTelemetry's conventions for tools.
    fn end(self: Box<Self>, call: &EndedCall) {
        let span = self.0.span();
        span.update_name(format!("execute_tool {}", call.tool));
        span.set_attribute(KeyValue::new("gen_ai.operation.name", "execute_tool"));
        span.set_attribute(KeyValue::new("gen_ai.tool.name", call.tool.to_owned()));
        span.set_attribute(KeyValue::new("enduser.id", call.caller.name().to_owned()));
        if let Some(code) = call.error {
            span.set_attribute(KeyValue::new("error.type", code.as_str()));
            span.set_status(Status::error(code.as_str()));
        }
        span.end();
    }
}
