//! The failure of a request that got no answer from its server.

use yard_wire::RpcError;

/// Its text is for the client.
pub(crate) enum ForwardError {
    /// The process ended first, and another may take the request.
    NotSent(String),
    Final(String),
}

impl From<ForwardError> for RpcError {
    fn from(error: ForwardError) -> RpcError {
        RpcError::internal(error.into_cause())
    }
}

impl ForwardError {
    pub fn into_cause(self) -> String {
        let (ForwardError::NotSent(cause) | ForwardError::Final(cause)) = self;
        cause
    }

    /// Once a server has seen a part of the work, none of it may be sent again.
    pub fn without_retry(self) -> ForwardError {
        ForwardError::Final(self.into_cause())
    }
}
