//! The names and words that most messages have. One of these costs no allocation and no escaping.

use std::borrow::Cow;

use crate::{Sink, era};

/// None needs an escape in JSON.
const FREQUENT: &[&str] = &[
    "jsonrpc",
    "2.0",
    "id",
    "method",
    "params",
    "result",
    "error",
    "tools/call",
    "name",
    "arguments",
    "content",
    "isError",
    "structuredContent",
    "resultType",
    era::META,
    era::VERSION,
    era::CLIENT_INFO,
    era::CAPABILITIES,
    "notifications/progress",
    era::PROGRESS_TOKEN,
    "progress",
    "total",
    "message",
    "type",
    "title",
    "description",
    "inputSchema",
    "properties",
    "required",
    "annotations",
    "readOnlyHint",
];

pub(crate) fn frequent(name: &[u8]) -> Option<Cow<'static, str>> {
    FREQUENT.iter().find(|known| known.as_bytes() == name).map(|&known| known.into())
}

/// Writes it as a string. A borrowed name is one of the hub's own, and needs no escapes.
#[expect(clippy::ptr_arg, reason = "whether it is borrowed matters")]
pub(crate) fn write(name: &Cow<'static, str>, out: &mut impl Sink) {
    match name {
        Cow::Borrowed(name) => [&b"\""[..], name.as_bytes(), b"\""].iter().for_each(|part| out.put(part)),
        Cow::Owned(name) => serde_json::to_writer(out.text(), name).expect("a vector takes every write"),
    }
}
