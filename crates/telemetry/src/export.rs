//! Reads the `OTEL_*` variables, and sends spans to the collector from threads of their own.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry::{Key, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider, SpanData, SpanExporter};

/// How long the hub's exit waits for a collector that does not answer.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

/// `None` while tracing is off.
pub(crate) fn tracer() -> Option<&'static SdkTracer> {
    TRACER.get()
}

/// Dropping it sends the spans that are still queued, and blocks until then.
pub struct ExportGuard(SdkTracerProvider);

impl Drop for ExportGuard {
    fn drop(&mut self) {
        _ = self.0.shutdown_with_timeout(FLUSH_TIMEOUT);
    }
}

/// Turns tracing on if the variables ask for it. A bad setting is logged, and does not keep the hub from serving.
pub fn start() -> Option<ExportGuard> {
    let provider =
        provider().inspect_err(|problem| tracing::warn!("no traces are exported: {problem}")).ok()??;
    _ = TRACER.set(provider.tracer("mcpyard"));
    tracing::info!("exporting traces over OTLP");
    Some(ExportGuard(provider))
}

fn provider() -> Result<Option<SdkTracerProvider>, &'static str> {
    if setting("OTEL_SDK_DISABLED").as_deref() == Some("true") {
        return Ok(None);
    }
    let endpoint = otlp_setting("ENDPOINT");
    match setting("OTEL_TRACES_EXPORTER").as_deref() {
        None if endpoint.is_none() => return Ok(None),
        Some("none") => return Ok(None),
        Some(names) if names.split(',').all(|name| name.trim() != "otlp") => {
            return Err("OTEL_TRACES_EXPORTER names no exporter that mcpyard has. Set it to `otlp`");
        }
        _ => {}
    }
    if otlp_setting("PROTOCOL").is_some_and(|protocol| protocol != "http/protobuf") {
        return Err(
            "OTEL_EXPORTER_OTLP_PROTOCOL must be `http/protobuf`. Use the collector's HTTP port, usually 4318",
        );
    }
    // The library's errors quote the endpoint, which may hold a password.
    let bad_endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT is not an address such as http://localhost:4318";
    if endpoint.is_some_and(|url| !url.starts_with("http://") && !url.starts_with("https://")) {
        return Err(bad_endpoint);
    }
    let otlp = opentelemetry_otlp::SpanExporter::builder().with_http().build().map_err(|_| {
        "check that OTEL_EXPORTER_OTLP_ENDPOINT is a URL, and that OTEL_EXPORTER_OTLP_COMPRESSION is `gzip` or `none`"
    })?;
    let exporter = LoggingExporter { otlp, is_failing: false.into() };
    Ok(Some(SdkTracerProvider::builder().with_resource(resource()).with_batch_exporter(exporter).build()))
}

/// In lower case. An empty variable counts as unset.
fn setting(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_lowercase()).filter(|value| !value.is_empty())
}

fn otlp_setting(name: &str) -> Option<String> {
    setting(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| setting(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn resource() -> Resource {
    let name = Resource::builder().build().get(&Key::new("service.name"));
    let resource =
        Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    match name.filter(|name| !name.as_str().starts_with("unknown_service")) {
        Some(_) => resource.build(),
        None => resource.with_service_name("mcpyard").build(),
    }
}

/// Logs the beginning and the end of an outage, where the library would drop spans silently.
#[derive(Debug)]
struct LoggingExporter {
    otlp: opentelemetry_otlp::SpanExporter,
    is_failing: AtomicBool,
}

impl SpanExporter for LoggingExporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let outcome = self.otlp.export(batch).await;
        match (self.is_failing.swap(outcome.is_err(), Ordering::Relaxed), &outcome) {
            (false, Err(error)) => {
                tracing::warn!(%error, "spans are being dropped. Check the collector and OTEL_EXPORTER_OTLP_ENDPOINT")
            }
            (true, Ok(())) => tracing::info!("the collector takes spans again"),
            _ => {}
        }
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
