//! Calls from the pages whose server has asked for input.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use yard_admin::ToolCall;
use yard_wire::{Json, Object};

use crate::reply::{Fields, UiError};
use crate::tool_view::InputForm;

/// Beyond this, the oldest is cancelled. The hub also gives up on each after its timeout for input.
const MAX_WAITING: usize = 16;

pub struct PageCall {
    pub server: String,
    pub call: ToolCall,
    pub arguments: Json,
    /// Without the waits for the user.
    pub took: Duration,
}

#[derive(Default)]
pub struct WaitingCalls(Mutex<VecDeque<(InputForm, PageCall)>>);

impl WaitingCalls {
    pub fn add(&self, form: InputForm, call: PageCall) {
        let mut waiting = self.0.lock();
        if waiting.len() == MAX_WAITING {
            waiting.pop_front();
        }
        waiting.push_back((form, call));
    }

    /// A call whose form was left behind would keep the server from asking for the next one.
    pub fn cancel(&self, server: &str) {
        self.0.lock().retain(|(_, call)| call.server != server);
    }

    /// The call with the responses for its server. It keeps waiting if `fields` are not valid.
    pub fn answer(&self, id: u64, fields: &Fields) -> Result<(PageCall, Object), UiError> {
        let mut waiting = self.0.lock();
        let at = waiting.iter().position(|(form, _)| form.id == id);
        let at = at.ok_or_else(|| {
            UiError::missing("This call no longer waits for an answer. Call the tool again")
        })?;
        let responses = waiting[at].0.responses(fields)?;
        Ok((waiting.remove(at).expect("it was just found").1, responses))
    }
}
