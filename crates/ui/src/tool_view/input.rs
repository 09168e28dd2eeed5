//! A server's requests for input during a call, as a form.

use askama::Template;
use yard_journal::Journal;
use yard_wire::{Json, Object};

use super::arguments::answer;
use super::parameters::{Parameter, parameters};
use crate::reply::{Fields, UiError};
use crate::text::DisplayText;

const MAX_MESSAGE_BYTES: usize = 8 << 10;

#[derive(Template)]
#[template(path = "input.html")]
pub struct InputForm {
    /// Identifies the call that waits.
    pub id: u64,
    requests: Vec<InputRequest>,
}

struct InputRequest {
    key: String,
    message: String,
    /// A page to visit, in place of fields.
    url: Option<String>,
    parameters: Vec<Parameter>,
}

impl InputForm {
    /// `requests` are elicitations, by key.
    pub fn new(id: u64, requests: &Object, journal: &Journal) -> InputForm {
        let read = |(key, request): (&str, &Json)| {
            let text = |name| request.at(&["params", name]).and_then(|it| it.read::<String>());
            InputRequest {
                key: key.into(),
                message: journal
                    .mask_result(&text("message").unwrap_or_default())
                    .truncated(MAX_MESSAGE_BYTES),
                url: text("url"),
                parameters: parameters(request.at(&["params", "requestedSchema"]), key, journal),
            }
        };
        InputForm { id, requests: requests.iter().map(read).collect() }
    }

    /// The button that was pressed answers all requests alike.
    pub fn responses(&self, fields: &Fields) -> Result<Object, UiError> {
        let action =
            fields.filled("answer").filter(|it| ["decline", "cancel"].contains(it)).unwrap_or("accept");
        let mut responses = Object::new();
        for request in &self.requests {
            let mut response = Object::new().with("action", action);
            if action == "accept" && request.url.is_none() {
                response.set("content", answer(&request.parameters, fields)?);
            }
            responses.insert(&request.key, response.into());
        }
        Ok(responses)
    }
}
