//! An open span, and the ways in which it ends.

use futures_util::future::BoxFuture;
use opentelemetry::context::FutureExt;
use opentelemetry::trace::{SpanBuilder, Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::trace::SdkTracer;
use yard_wire::{Json, Outcome};

/// Empty while tracing is off. One that is dropped before it has ended counts as cancelled.
#[derive(Default)]
pub struct Span(Option<Box<Open>>);

struct Open {
    context: Context,
    ends_by_cancellation: bool,
}

impl Span {
    pub(crate) fn open(tracer: &SdkTracer, builder: SpanBuilder, parent: &Context) -> Span {
        let context = Context::new().with_span(builder.start_with_context(tracer, parent));
        Span(Some(Box::new(Open { context, ends_by_cancellation: false })))
    }

    /// For a request that stays open until its client leaves, which is then no error.
    pub(crate) fn expect_cancellation(&mut self) {
        self.0.iter_mut().for_each(|open| open.ends_by_cancellation = true);
    }

    pub(crate) fn context(&self) -> Option<&Context> {
        Some(&self.0.as_ref()?.context)
    }

    pub(crate) fn set(&self, name: &'static str, value: impl FnOnce() -> String) {
        if let Some(context) = self.context() {
            context.span().set_attribute(KeyValue::new(name, value()));
        }
    }

    /// `error` is the span's `error.type`: one of a few fixed words, and never a message.
    pub fn end(&mut self, error: Option<&str>) {
        let Some(open) = self.0.take() else { return };
        let span = open.context.span();
        if let Some(error) = error {
            span.set_attribute(KeyValue::new("error.type", error.to_owned()));
            span.set_status(Status::error(""));
        }
        span.end();
    }

    /// Of an error, only its code is kept: its message may quote the arguments.
    pub fn answered(&mut self, outcome: &Outcome) {
        match outcome {
            _ if self.0.is_none() => {}
            Ok(result) => self.end(result.get("isError").is_some_and(Json::is_true).then_some("tool_error")),
            Err(error) => {
                self.set("rpc.response.status_code", || error.code().to_string());
                self.end(Some(&error.code().to_string()));
            }
        }
    }

    /// Ends the span of an install, with the version that it gave or with none if it failed.
    pub fn installed(&mut self, version: Option<&str>) {
        version.into_iter().for_each(|version| self.set("mcpyard.package.version", || version.into()));
        self.end(version.is_none().then_some("install_failed"));
    }

    /// Makes this the current span whenever `work` runs, and ends it with the outcome.
    pub fn instrument(mut self, work: BoxFuture<'static, Outcome>) -> BoxFuture<'static, Outcome> {
        let Some(context) = self.context().cloned() else { return work };
        Box::pin(async move {
            let outcome = work.with_context(context).await;
            self.answered(&outcome);
            outcome
        })
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let is_error = self.0.as_ref().is_some_and(|open| !open.ends_by_cancellation);
        self.end(is_error.then_some("cancelled"));
    }
}
