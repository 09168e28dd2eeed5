//! JSON-RPC errors.

use std::fmt;

use crate::{Json, Object};

pub mod code {
    pub const PARSE_ERROR: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL_ERROR: i64 = -32603;
    /// Up to 2025-11-25. Later revisions use `INVALID_PARAMS`.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// Only in 2025-11-25.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
}

/// The `error` member of a response, with any unknown fields.
#[derive(Clone, Debug, PartialEq)]
pub struct RpcError(pub Object);

impl RpcError {
    pub fn new(code: i64, message: impl AsRef<str>) -> RpcError {
        RpcError(Object::new().with("code", Json::of(&code)).with("message", message.as_ref()))
    }

    pub fn invalid_request(message: impl AsRef<str>) -> RpcError {
        RpcError::new(code::INVALID_REQUEST, message)
    }

    pub fn invalid_params(message: impl AsRef<str>) -> RpcError {
        RpcError::new(code::INVALID_PARAMS, message)
    }

    pub fn internal(message: impl AsRef<str>) -> RpcError {
        RpcError::new(code::INTERNAL_ERROR, message)
    }

    pub fn method_not_found(method: &str) -> RpcError {
        RpcError::new(code::METHOD_NOT_FOUND, format!("Method not found: {method:.100}"))
    }

    pub fn too_large() -> RpcError {
        let limit = crate::MAX_MESSAGE_BYTES >> 20;
        RpcError::invalid_request(format!(
            "The message is over the limit of {limit} MiB. Send less at a time."
        ))
    }

    #[must_use]
    pub fn with_data(self, data: impl Into<Json>) -> RpcError {
        RpcError(self.0.with("data", data))
    }

    pub fn code(&self) -> i64 {
        self.0.get("code").and_then(Json::read).unwrap_or(code::INTERNAL_ERROR)
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.1000} ({})", self.0.text("message").unwrap_or_default(), self.code())
    }
}

impl std::error::Error for RpcError {}
