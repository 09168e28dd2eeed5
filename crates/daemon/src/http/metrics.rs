//! `/metrics`, which shows a key its own servers.

use http::{HeaderMap, StatusCode};
use yard_hub::Client;

use super::Site;
use super::reply::{Refusal, Response, with_type};

impl Site {
    pub(super) async fn metrics(&self, headers: &HeaderMap) -> Result<Response, Refusal> {
        let key = self.access.key(headers)?;
        let page = self.daemon.hub.admin_within(Client::key(&key, None), key.scope.clone()).metrics().await;
        let page = page.map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error.0))?;
        Ok(with_type(StatusCode::OK, yard_journal::PROMETHEUS_TYPE, page))
    }
}
