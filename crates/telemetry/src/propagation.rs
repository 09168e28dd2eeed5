//! W3C trace context: in a request's `_meta`, in HTTP headers, and from one of the hub's tasks to another.

use http::HeaderMap;
use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanContext, TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use std::collections::HashMap;
use yard_wire::Object;

use crate::export::tracer;

/// MCP reserves these names in `_meta`, with no prefix. The third, `baggage`, passes through untouched.
const FIELDS: [&str; 2] = ["traceparent", "tracestate"];
/// The size of `tracestate` that the W3C asks every system to carry. A longer one is dropped.
const MAX_FIELD_BYTES: usize = 512;

/// The span that caused some work, which may outlast it. It keeps that span neither open nor in memory.
#[derive(Default)]
pub struct Parent(Option<Box<SpanContext>>);

impl Parent {
    /// The span of the request that this thread is working on.
    pub fn current() -> Parent {
        Parent::valid(tracer().map(|_| Context::map_current(|it| it.span().span_context().clone())))
    }

    pub(crate) fn from_meta(meta: &Object) -> Parent {
        Parent::extract(|name| meta.text(name).map(String::from))
    }

    fn extract(field: impl Fn(&str) -> Option<String>) -> Parent {
        let fields = FIELDS.into_iter().filter_map(|name| Some((name.to_owned(), field(name)?)));
        let fields: HashMap<_, _> = fields.filter(|(_, value)| value.len() <= MAX_FIELD_BYTES).collect();
        let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &fields);
        Parent::valid(Some(context.span().span_context().clone()))
    }

    fn valid(span: Option<SpanContext>) -> Parent {
        Parent(span.filter(SpanContext::is_valid).map(Box::new))
    }

    pub(crate) fn span(&self) -> Option<&SpanContext> {
        self.0.as_deref()
    }

    pub(crate) fn context(&self) -> Context {
        self.span().map_or_else(Context::new, |span| Context::new().with_remote_span_context(span.clone()))
    }
}

/// Runs `work` within the trace that an HTTP request's headers name.
pub fn with_http_parent<T>(headers: &HeaderMap, work: impl FnOnce() -> T) -> T {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
    let _guard = tracer().map(|_| Parent::extract(header).context().attach());
    work()
}

/// Makes the span of `context` the parent of whatever the receiver of `meta` records.
pub(crate) fn inject(context: &Context, meta: &mut Object) {
    let mut fields = HashMap::<String, String>::new();
    TraceContextPropagator::new().inject_context(context, &mut fields);
    for name in FIELDS {
        match fields.get(name).filter(|value| !value.is_empty()) {
            Some(value) => meta.set(name, value.as_str()),
            None => _ = meta.remove(name),
        }
    }
}
