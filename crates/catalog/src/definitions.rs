//! What a model reads of a server, in a form that does not depend on the server's spacing or order of keys.

use serde_json::Value;
use sha2::{Digest, Sha256};
use yard_wire::ListKind;

use crate::item::Item;

pub const INSTRUCTIONS: &str = "instructions";

/// A tool, a prompt or the instructions.
pub struct Definition {
    /// `tool NAME`, `prompt NAME` or `instructions`.
    pub subject: String,
    /// The instructions as they are, or else JSON with its keys sorted.
    pub text: String,
}

impl Definition {
    pub fn of_item(kind: ListKind, item: &Item) -> Definition {
        let noun = if kind == ListKind::Tools { "tool" } else { "prompt" };
        let sorted = item.definition.read().map(|mut value: Value| {
            value.sort_all_objects();
            format!("{value:#}")
        });
        // JSON that is nested too deeply to read stands as it was written.
        Definition {
            subject: format!("{noun} {}", item.name),
            text: sorted.unwrap_or_else(|| item.definition.text().into()),
        }
    }

    pub fn of_instructions(text: &str) -> Definition {
        Definition { subject: INSTRUCTIONS.into(), text: text.into() }
    }

    pub fn sha256(&self) -> String {
        hex::encode(
            Sha256::new().chain_update(&self.subject).chain_update("\n").chain_update(&self.text).finalize(),
        )
    }
}
