//! What happened in a hub: calls, administrative actions, servers' logs and metrics. Each is bounded, has
//! known secrets masked, and never holds a call's arguments.

mod batch;
mod database;
mod history;
mod journal;
mod logs;
mod metrics;
mod recorder;
mod secrets;

pub use database::{FilterChoices, Retention, copy_activity};
pub use history::{Bucket, History};
pub use journal::{Call, Journal};
pub use logs::{LogLine, LogQuery};
pub use metrics::PROMETHEUS_TYPE;

/// At most `bytes` of `text`, with a mark where it was cut.
fn truncate(text: &str, bytes: usize) -> std::borrow::Cow<'_, str> {
    if text.len() <= bytes {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
    }
}
