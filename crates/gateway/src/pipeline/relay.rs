//! Sends a request, and repeats it with the client's answers for as long as the server asks for input in results.

use std::time::Duration;

use tokio::time::sleep;
use yard_os::Backoff;
use yard_supervisor::Lease;
use yard_upstream::Request;
use yard_wire::headers::Mirror;
use yard_wire::{Object, Outcome, RpcError, code, era};

use super::error::ForwardError;
use super::round::send_once;
use crate::context::RequestContext;

const MAX_ROUNDS: u32 = 100;
/// A busy server may ask for a retry and no input.
const EMPTY_ROUND_BACKOFF: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(5));

pub(crate) async fn relay(
    context: &RequestContext,
    lease: &Lease,
    request: &Request,
    mirrors: &[Mirror],
) -> Result<Outcome, ForwardError> {
    let mut outcome = send_once(context, lease, request.clone(), mirrors).await?;
    for rounds in 1..=MAX_ROUNDS {
        let retry = match outcome {
            Ok(asking) if era::is_input_required(&asking) => {
                Box::pin(next_request(context, lease, request, asking, rounds)).await
            }
            Err(refusal)
                if refusal.code() == code::URL_ELICITATION_REQUIRED
                    && context.era.asks_in_results()
                    && context.may_ask =>
            {
                if Box::pin(context.request_page_visits(&refusal)).await {
                    Ok(request.clone())
                } else {
                    Err(refusal)
                }
            }
            outcome => return Ok(outcome),
        };
        outcome = match retry {
            Ok(retry) => Box::pin(send_once(context, lease, retry, mirrors))
                .await
                .map_err(ForwardError::without_retry)?,
            Err(refusal) => return Ok(Err(refusal)),
        };
    }
    Err(ForwardError::Final(format!(
        "{} asked for input {MAX_ROUNDS} times in one call.",
        lease.server().name
    )))
}

async fn next_request(
    context: &RequestContext,
    lease: &Lease,
    first: &Request,
    mut asking: Object,
    rounds: u32,
) -> Result<Request, RpcError> {
    let mut retry = first.clone();
    retry.params.remove("inputResponses");
    match asking.object("inputRequests").filter(|requests| !requests.is_empty()) {
        Some(requests) => {
            let responses = context.request_inputs(&requests, lease.may_have_roots()).await?;
            retry.params.set("inputResponses", responses);
        }
        None => sleep(EMPTY_ROUND_BACKOFF.delay(rounds - 1)).await,
    }
    asking.remove("requestState").into_iter().for_each(|state| retry.params.set("requestState", state));
    Ok(retry)
}
