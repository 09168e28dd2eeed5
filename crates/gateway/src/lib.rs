//! Clients' sessions, and the way of each request from a client to a server and back. It knows nothing of
//! transports, or of how a server is run.
//!
//! A transport opens a [`Session`] and gives it requests. Each becomes an [`Exchange`], from which the transport takes
//! the messages for the client. `dispatch` picks the handler in `methods`, and every handler that reaches a server goes
//! through `pipeline`.

mod context;
mod dispatch;
mod exchange;
mod gateway;
mod links;
mod methods;
mod permit;
mod pipeline;
mod reply;
mod resume;
mod session;
mod stateless_calls;
mod telemetry;

pub use dispatch::Incoming;
pub use exchange::Exchange;
pub use gateway::Gateway;
pub use methods::{error_result, unknown};
pub use resume::Resume;
pub use session::{AdminTools, Endpoint, OnStep, Row, Session, SessionInfo, View};
