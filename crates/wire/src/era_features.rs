//! What each era can do. Code outside the protocol layers asks these questions, and names no era.

use crate::{Era, code};

impl Era {
    /// A server is first tried in this era, and the hub's own requests are made in it.
    pub const PREFERRED: Era = Era::Modern;

    pub fn other(self) -> Era {
        if self == Era::Modern { Era::Legacy } else { Era::Modern }
    }

    /// Whether capabilities are declared once in `initialize`, and either side may send requests and
    /// notifications at any time.
    pub fn has_sessions(self) -> bool {
        self == Era::Legacy
    }

    /// Whether a server asks for input with an input-required result, which the client answers by retrying.
    pub fn asks_in_results(self) -> bool {
        self == Era::Modern
    }

    /// Whether a tool's `outputSchema` may describe something other than an object.
    pub fn allows_any_output_schema(self) -> bool {
        self == Era::Modern
    }

    /// Whether tasks are an extension that a client declares with each request, rather than a server's capability.
    pub fn has_tasks_as_extension(self) -> bool {
        self == Era::Modern
    }

    /// False for a method that only the other era has.
    pub fn has_method(self, method: &str) -> bool {
        match method {
            "initialize"
            | "ping"
            | "logging/setLevel"
            | "resources/subscribe"
            | "resources/unsubscribe"
            | "tasks/list"
            | "tasks/result" => self == Era::Legacy,
            "subscriptions/listen" | "tasks/update" => self == Era::Modern,
            _ => true,
        }
    }

    /// The cheapest request that shows a server to be alive.
    pub fn ping_method(self) -> &'static str {
        if self == Era::Modern { "server/discover" } else { "ping" }
    }

    pub fn resource_not_found_code(self) -> i64 {
        if self == Era::Modern { code::INVALID_PARAMS } else { code::RESOURCE_NOT_FOUND }
    }
}
