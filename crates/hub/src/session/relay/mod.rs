//! Carries one request to a process, and everything that belongs to it back to the client.

mod roots;
mod round;

use std::time::Duration;

use tokio::time::sleep;
use yard_upstream::Request;
use yard_wire::headers::Mirror;
use yard_wire::{Era, Object, Outcome, RpcError, code, era};

use super::dispatch::Asked;
use crate::routing::Row;
use crate::servers::Lease;
pub(super) use round::wants_log;

const MOST_ROUNDS: u32 = 100;
/// A server may ask for a retry and no input, while it is busy. Each pause is this much longer than the last.
const BETWEEN_EMPTY_ROUNDS: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Why there is no answer from the server, in words for the client.
pub(super) enum Trouble {
    /// The process ended first, and another may take the request.
    NotSent(String),
    Final(String),
}

impl From<Trouble> for RpcError {
    fn from(trouble: Trouble) -> RpcError {
        RpcError::internal(trouble.into_cause())
    }
}

impl Trouble {
    pub fn into_cause(self) -> String {
        let (Trouble::NotSent(cause) | Trouble::Final(cause)) = self;
        cause
    }

    /// Once a server has seen a part of the work, none of it may be sent again.
    pub fn for_good(self) -> Trouble {
        Trouble::Final(self.into_cause())
    }
}

impl Asked {
    /// For every request but a tool call.
    pub(super) async fn forward(&self, row: &Row, request: Request, writes: bool) -> Outcome {
        let mut is_first_try = true;
        loop {
            let lease = self.lease(row).await?;
            self.session.note_call(&lease, writes);
            match self.relay(&lease, &request, &[]).await {
                Err(Trouble::NotSent(_)) if std::mem::take(&mut is_first_try) => {}
                outcome => return outcome?,
            }
        }
    }

    /// Goes through as many rounds as a server of the newer era needs to get its input.
    pub(super) async fn relay(
        &self,
        lease: &Lease,
        request: &Request,
        mirrors: &[Mirror],
    ) -> Result<Outcome, Trouble> {
        let mut outcome = self.round(lease, request.clone(), mirrors).await?;
        for rounds in 1..=MOST_ROUNDS {
            let retry = match outcome {
                Ok(asking) if era::is_input_required(&asking) => {
                    Box::pin(self.retry(lease, request, asking, rounds)).await
                }
                Err(refusal)
                    if refusal.code() == code::URL_ELICITATION_REQUIRED
                        && self.era == Era::Modern
                        && self.may_ask =>
                {
                    if Box::pin(self.visit_pages(&refusal)).await {
                        Ok(request.clone())
                    } else {
                        Err(refusal)
                    }
                }
                outcome => return Ok(outcome),
            };
            outcome = match retry {
                Ok(retry) => Box::pin(self.round(lease, retry, mirrors)).await.map_err(Trouble::for_good)?,
                Err(refusal) => return Ok(Err(refusal)),
            };
        }
        Err(Trouble::Final(format!(
            "{} asked for input {MOST_ROUNDS} times in one call.",
            lease.server().name
        )))
    }

    async fn retry(
        &self,
        lease: &Lease,
        first: &Request,
        mut asking: Object,
        rounds: u32,
    ) -> Result<Request, RpcError> {
        let mut retry = first.clone();
        retry.params.remove("inputResponses");
        match asking.object("inputRequests").filter(|requests| !requests.is_empty()) {
            Some(requests) => {
                let responses = self.gather(&requests, lease.process.pool.edition.entry.roots).await?;
                retry.params.set("inputResponses", responses);
            }
            None => sleep(LONGEST_PAUSE.min(BETWEEN_EMPTY_ROUNDS * rounds)).await,
        }
        asking.remove("requestState").into_iter().for_each(|state| retry.params.set("requestState", state));
        Ok(retry)
    }
}
