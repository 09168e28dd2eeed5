//! The spans of a server's starts and installs, for which the conventions have no names.

use opentelemetry::KeyValue;
use opentelemetry::trace::SpanBuilder;

use crate::export::tracer;
use crate::propagation::Parent;
use crate::span::Span;

/// From the decision to start a process until it has been listed.
pub fn start_span(server: &str, parent: &Parent) -> Span {
    open("start", server, parent)
}

/// It is ended by [`Span::installed`].
pub fn install_span(server: &str, package: &str, parent: &Parent) -> Span {
    let span = open("install", server, parent);
    span.set("mcpyard.package.name", || package.into());
    span
}

fn open(operation: &str, server: &str, parent: &Parent) -> Span {
    let Some(tracer) = tracer() else { return Span::default() };
    let builder = SpanBuilder::from_name(format!("{operation} {server}"))
        .with_attributes([KeyValue::new("mcpyard.server.name", server.to_owned())]);
    Span::open(tracer, builder, &parent.context())
}
