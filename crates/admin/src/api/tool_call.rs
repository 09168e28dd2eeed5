//! A call by a person, who may be asked for input before it ends.

use std::sync::Arc;

use yard_api::Error;
use yard_gateway::{Incoming, Session};
use yard_wire::era::{Profile, is_input_required};
use yard_wire::{Json, ListKind, Message, Object, Outcome, Revision, RpcError};

use super::Admin;

/// A person can fill in a form or open a page, but is no model to sample from.
const CAPABILITIES_OF_A_PERSON: Json = Json::literal(r#"{"elicitation":{"form":{},"url":{}}}"#);

/// Dropping it cancels the call.
pub struct ToolCall {
    admin: Admin,
    session: Arc<Session>,
    params: Object,
    capabilities: Json,
}

pub enum CallStep {
    /// A failure of the tool or of its server is a result with `isError`.
    Done(Outcome),
    /// The server's requests, by key.
    NeedsInput(Object),
}

impl Admin {
    /// `tool` is its name on `/mcp`. Nothing is sent before [`ToolCall::advance`].
    pub fn interactive_call(&self, tool: &str, arguments: Json) -> ToolCall {
        self.tool_call(tool, arguments, CAPABILITIES_OF_A_PERSON)
    }

    /// The same, for a caller that can give no input. A JSON-RPC error becomes its message.
    pub async fn call(&self, tool: &str, arguments: Json) -> Result<Json, Error> {
        let message = match self.tool_call(tool, arguments, Json::EMPTY_OBJECT).advance(None).await? {
            CallStep::Done(Ok(result)) => return Ok(result.into()),
            CallStep::Done(Err(error)) if error == yard_gateway::unknown(ListKind::Tools, tool) => {
                format!("Unknown tool: {tool:.200}. `mcpyard tools` has the current ones.")
            }
            CallStep::Done(Err(error)) => error.0.text("message").unwrap_or_default().into(),
            CallStep::NeedsInput(_) => "the server asked for input. Call the tool from the web UI".into(),
        };
        Err(Error(self.hub.journal().mask(&message)))
    }

    fn tool_call(&self, tool: &str, arguments: Json, capabilities: Json) -> ToolCall {
        let params = Object::new().with("name", tool).with("arguments", arguments);
        ToolCall { admin: self.clone(), session: self.session(), params, capabilities }
    }
}

impl ToolCall {
    /// Sends the call, or the `responses` to the requests of its last step.
    pub async fn advance(&mut self, responses: Option<Object>) -> Result<CallStep, Error> {
        let mut params = self.params.clone();
        responses.into_iter().for_each(|responses| params.set("inputResponses", responses));
        let mut incoming = Incoming::new(1.into(), "tools/call".into(), params).map_err(Error::new)?;
        // A server is first listed in the newest era, and the call can then have that very process.
        let capabilities = self.capabilities.clone();
        incoming.profile = Some(Profile { capabilities, ..Profile::plain(Revision::NEWEST) });
        let Some(Message::Response { outcome, .. }) = self.session.answer(incoming).response().await else {
            return Err(Error::new("the call was cancelled"));
        };
        Ok(match outcome {
            Ok(mut asking) if is_input_required(&asking) => {
                self.params.set("requestState", asking.remove("requestState").unwrap_or(Json::NULL));
                CallStep::NeedsInput(asking.object("inputRequests").unwrap_or_default())
            }
            Ok(mut result) => {
                result.remove("resultType");
                CallStep::Done(Ok(self.without_own_secrets(result)?))
            }
            Err(error) => CallStep::Done(Err(RpcError(self.without_own_secrets(error.0)?))),
        })
    }

    /// No page shows a user's secret, not even to that user.
    fn without_own_secrets(&self, answer: Object) -> Result<Object, Error> {
        let Some(user) = self.admin.principal.user_name() else { return Ok(answer) };
        let masked = self.admin.hub.journal().mask_own(user, answer.to_json().text());
        let masked = Json::parse(&masked).ok().and_then(|json| json.object());
        masked.ok_or_else(|| Error::new("its answer has one of your secrets, and cannot be shown without it"))
    }
}

impl Drop for ToolCall {
    fn drop(&mut self) {
        self.session.end();
    }
}
