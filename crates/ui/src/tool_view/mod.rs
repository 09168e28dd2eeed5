//! A tool as the pages show it: its definition, a form for its arguments, and its result.
//! All of it comes from a server, so known secrets are masked in it, except in the name that addresses it.

mod arguments;
mod input;
mod json;
mod outcome;
mod parameters;

use yard_api::ToolView;
use yard_journal::Journal;

pub use arguments::{arguments, check_fields_are_known, draft_arguments, raw_arguments};
pub use input::InputForm;
pub use json::indented_as_typed;
pub use outcome::Outcome;
pub use parameters::{Parameter, parameters};

use crate::text::DisplayText;

const MAX_DESCRIPTION_BYTES: usize = 8 << 10;

pub struct Tool {
    pub name: String,
    /// Its name on `/mcp`.
    pub full_name: String,
    pub description: String,
    pub is_read_only: bool,
    pub withheld: Option<String>,
    pub tokens: usize,
    /// The heading and the formatted JSON of each schema.
    pub schemas: Vec<(&'static str, String)>,
}

impl Tool {
    pub fn new(tool: &ToolView, journal: &Journal) -> Tool {
        let schema = |(key, heading)| Some((heading, json::indented(&tool.definition.at(&[key])?, journal)));
        let schemas = [("inputSchema", "Input schema"), ("outputSchema", "Output schema")];
        Tool {
            name: tool.own_name.clone(),
            full_name: tool.name.clone(),
            description: journal
                .mask_result(tool.description.as_deref().unwrap_or_default())
                .truncated(MAX_DESCRIPTION_BYTES),
            is_read_only: tool.is_read_only,
            withheld: tool.withheld.as_deref().map(|reason| journal.mask_result(reason)),
            tokens: tool.tokens,
            schemas: schemas.into_iter().filter_map(schema).collect(),
        }
    }
}
