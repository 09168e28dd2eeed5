use std::sync::Arc;

use yard_hub::Session;

/// Ends its session when it is dropped, which a panic does too.
pub struct SessionGuard(pub Arc<Session>);

impl Drop for SessionGuard {
    fn drop(&mut self) {
        self.0.end();
    }
}
