//! The names of methods and members that most messages have. Reading one of them allocates nothing.

use std::borrow::Cow;

use crate::era;

/// None needs an escape in JSON.
const FREQUENT: &[&str] = &[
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

pub(crate) fn interned(name: &str) -> Cow<'static, str> {
    FREQUENT
        .iter()
        .find(|known| **known == name)
        .map_or_else(|| name.to_owned().into(), |&known| known.into())
}
