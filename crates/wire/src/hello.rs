//! A server's response to `initialize` or `server/discover`, in one form for both eras.

use serde::{Deserialize, Serialize};

use crate::{Json, Object, Revision};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerHello {
    pub revision: Revision,
    pub capabilities: Json,
    pub instructions: Option<String>,
    pub info: Option<Json>,
}

impl ServerHello {
    pub fn new(revision: Revision, result: &Object, info: Option<Json>) -> ServerHello {
        let capabilities = result.get("capabilities").filter(|capabilities| capabilities.is_object());
        ServerHello {
            revision,
            capabilities: capabilities.map_or(Json::EMPTY_OBJECT, Json::detached),
            instructions: result.text("instructions").map(String::from).filter(|text| !text.is_empty()),
            info: info.filter(Json::is_object).as_ref().map(Json::detached),
        }
    }

    pub fn offers(&self, capability: &[&str]) -> bool {
        self.capabilities.at(capability).is_some_and(|value| value.is_object() || value.is_true())
    }
}
