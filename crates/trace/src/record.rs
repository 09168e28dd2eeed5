//! One line of a trace, as the CLI and the web UI show it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_api::words::{LocalTime, Quantity};
use yard_wire::Json;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    Request,
    Notification,
    Result,
    Error,
    /// A line that is no message, such as one of a server's stderr.
    Output,
    /// Stands for the messages that a slow reader has missed.
    Dropped,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    pub kind: Kind,
    pub from: Option<String>,
    pub to: Option<String>,
    /// The server that the message is about, where that is known.
    pub server: Option<String>,
    pub pid: Option<u32>,
    pub id: Option<Json>,
    /// For a response, its request's.
    pub method: Option<String>,
    /// The tool, prompt or resource.
    pub name: Option<String>,
    /// For a response, the time since its request.
    pub micros: Option<u64>,
    /// The size of the whole message.
    pub bytes: Option<usize>,
    pub message: Option<Json>,
    /// In place of `message`: the start of a long one, or a line that is none.
    pub text: Option<String>,
}

impl Record {
    pub(crate) fn new(at: Timestamp, kind: Kind) -> Record {
        let (from, to, server, pid, id, method, name, micros, bytes, message, text) = Default::default();
        Record { at, kind, from, to, server, pid, id, method, name, micros, bytes, message, text }
    }

    /// Such as `12:00:01.204  server db (pid 41) → hub  result tools/call query #7  3.1 ms  212 B`.
    pub fn headline(&self) -> String {
        let end = |name: &str| match self.pid.filter(|_| name != "hub") {
            Some(pid) => format!("{name} (pid {pid})"),
            None => name.into(),
        };
        let route =
            self.from.as_ref().zip(self.to.as_ref()).map(|(from, to)| [end(from), end(to)].join(" → "));
        let kind = match self.kind {
            Kind::Request | Kind::Notification => None,
            Kind::Result => Some("result"),
            Kind::Error => Some("error"),
            Kind::Output => Some("output"),
            Kind::Dropped => Some("dropped"),
        };
        let id = self.id.as_ref().map(|id| format!("#{}", id.text()));
        let what = [kind, self.method.as_deref(), self.name.as_deref(), id.as_deref()];
        let columns = [
            Some(self.at.formatted("%T%.3f")),
            route,
            Some(Vec::from_iter(what.into_iter().flatten()).join(" ")),
            self.micros.map(Quantity::as_latency),
            self.bytes.map(|bytes| format!("{} B", bytes.grouped())),
        ];
        Vec::from_iter(columns.into_iter().flatten()).join("  ").replace(['\n', '\r'], " ")
    }

    /// The message's parameters, result or error, or else the text.
    pub fn content(&self) -> String {
        let part = |key| Some(self.message.as_ref()?.at(&[key])?.text().to_owned());
        ["params", "result", "error"].into_iter().find_map(part).or(self.text.clone()).unwrap_or_default()
    }
}
