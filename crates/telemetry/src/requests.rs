//! The two spans of a request: the hub as its client's server, and as its server's client.

use opentelemetry::trace::{Link, SpanBuilder, SpanKind};
use opentelemetry::{Context, KeyValue};
use yard_wire::{Json, Object, Revision};

use crate::export::tracer;
use crate::propagation::{Parent, inject};
use crate::span::Span;

/// A client chooses its methods, names and ids, so they are cut to this length.
const MAX_NAME_CHARS: usize = 128;

pub struct Caller<'a> {
    pub name: &'a str,
    pub revision: Revision,
    /// `None` for the CLI and the web UI.
    pub transport: Option<Transport>,
}

#[derive(Clone, Copy)]
pub enum Transport {
    Stdio,
    Http,
}

impl Transport {
    fn attributes(self) -> Vec<KeyValue> {
        match self {
            Transport::Stdio => vec![KeyValue::new("network.transport", "pipe")],
            Transport::Http => {
                vec![
                    KeyValue::new("network.transport", "tcp"),
                    KeyValue::new("network.protocol.name", "http"),
                ]
            }
        }
    }
}

/// Its parent is the span that `meta` names, or else the transport's. With both, it links to the transport's.
pub fn server_span(caller: Caller, id: &Json, method: &str, params: &Object, meta: &Object) -> Span {
    let Some(tracer) = tracer() else { return Span::default() };
    let mut attributes = caller.transport.map(Transport::attributes).unwrap_or_default();
    attributes.extend([
        KeyValue::new("jsonrpc.request.id", shortened(&id.as_str().unwrap_or(id.text().into()))),
        KeyValue::new("mcp.protocol.version", caller.revision.as_str()),
        KeyValue::new("mcpyard.client.name", caller.name.to_owned()),
    ]);
    let mut builder = request_builder(SpanKind::Server, method, params, attributes);
    let (mut parent, ambient) = (Parent::from_meta(meta), Parent::current());
    match (parent.span(), ambient.span()) {
        (Some(_), Some(ambient)) => builder = builder.with_links(vec![Link::with_context(ambient.clone())]),
        (Some(_), None) => {}
        (None, _) => parent = ambient,
    }
    let mut span = Span::open(tracer, builder, &parent.context());
    if method == "subscriptions/listen" {
        span.expect_cancellation();
    }
    span
}

/// A child of the current span. It is named in `meta`, so that the trace continues in the server.
pub fn client_span(
    server: &str,
    transport: Transport,
    method: &str,
    params: &Object,
    meta: &mut Object,
) -> Span {
    let Some(tracer) = tracer() else { return Span::default() };
    let mut attributes = transport.attributes();
    attributes.push(KeyValue::new("mcpyard.server.name", server.to_owned()));
    let builder = request_builder(SpanKind::Client, method, params, attributes);
    let span = Span::open(tracer, builder, &Context::current());
    span.context().into_iter().for_each(|context| inject(context, meta));
    span
}

/// `mcp.resource.uri` is left out, since a URI is an argument and may hold a secret.
fn request_builder(
    kind: SpanKind,
    method: &str,
    params: &Object,
    mut attributes: Vec<KeyValue>,
) -> SpanBuilder {
    let mut name = shortened(method);
    attributes.push(KeyValue::new("mcp.method.name", name.clone()));
    let target_attribute = match method {
        "tools/call" => {
            attributes.push(KeyValue::new("gen_ai.operation.name", "execute_tool"));
            Some("gen_ai.tool.name")
        }
        "prompts/get" => Some("gen_ai.prompt.name"),
        _ => None,
    };
    if let Some((attribute, target)) = target_attribute.zip(params.text("name").as_deref().map(shortened)) {
        name = format!("{name} {target}");
        attributes.push(KeyValue::new(attribute, target));
    }
    SpanBuilder::from_name(name).with_kind(kind).with_attributes(attributes)
}

fn shortened(text: &str) -> String {
    text.chars().take(MAX_NAME_CHARS).collect()
}
