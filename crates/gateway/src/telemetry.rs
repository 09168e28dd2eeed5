//! Opens the OpenTelemetry spans of a request.

use yard_auth::{Principal, PrincipalKind};
use yard_supervisor::Lease;
use yard_telemetry::{Caller, Span, Transport};
use yard_upstream::{Failure, Request};
use yard_wire::{Json, Outcome, Revision};

pub(crate) fn server_span(principal: &Principal, revision: Revision, id: &Json, request: &Request) -> Span {
    let transport = match principal.kind {
        PrincipalKind::Console | PrincipalKind::Hub => None,
        PrincipalKind::Connect => Some(Transport::Stdio),
        _ => Some(Transport::Http),
    };
    let caller = Caller { name: principal.name(), revision, transport };
    yard_telemetry::server_span(caller, id, &request.method, &request.params, &request.meta)
}

pub(crate) fn client_span(lease: &Lease, request: &mut Request) -> Span {
    let transport = if lease.connection().is_remote() { Transport::Http } else { Transport::Stdio };
    yard_telemetry::client_span(
        &lease.server().name,
        transport,
        &request.method,
        &request.params,
        &mut request.meta,
    )
}

pub(crate) fn end_client_span(mut span: Span, answer: &Result<Outcome, Failure>) {
    match answer {
        Ok(outcome) => span.answered(outcome),
        Err(Failure::NotSent(_)) => span.end(Some("not_sent")),
        Err(Failure::OutcomeUnknown(_)) => span.end(Some("no_answer")),
    }
}
