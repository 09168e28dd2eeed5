//! `/metrics`, limited to the servers that the key may use.

use std::sync::Arc;

use http::StatusCode;
use yard_admin::Hub;
use yard_auth::{Key, Principal};

use super::reply::{Rejection, Response, with_type};

pub async fn page(hub: &Arc<Hub>, key: &Key) -> Result<Response, Rejection> {
    // The counts are of everyone's calls.
    if key.user.is_some() && !key.policy.admin {
        return Err(Rejection::new(
            StatusCode::FORBIDDEN,
            "Metrics need an admin's key, or one that is no user's.",
        ));
    }
    let page = hub.admin_within(Principal::key(key, None), key.policy.clone()).metrics().await;
    let page = page.map_err(|error| Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, error.0))?;
    Ok(with_type(StatusCode::OK, yard_journal::PROMETHEUS_TYPE, page))
}
