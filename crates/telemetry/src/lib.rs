//! OpenTelemetry spans for requests, starts and installs, named as in the semantic conventions for MCP.
//!
//! A span holds names and error codes, and never arguments, results or a server's text. Until [`start`] has found a
//! collector in the `OTEL_*` variables, every function here returns at once and allocates nothing.

mod export;
mod propagation;
mod requests;
mod servers;
mod span;

pub use export::{ExportGuard, start};
pub use propagation::{Parent, with_http_parent};
pub use requests::{Caller, Transport, client_span, server_span};
pub use servers::{install_span, start_span};
pub use span::Span;
