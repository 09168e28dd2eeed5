//! Keeps each active user's identity fresh, so that leaving the company or a group soon takes effect.

use std::sync::Arc;
use std::time::Duration;

use openidconnect::OAuth2TokenResponse;
use tokio::time::{Instant, sleep, timeout};
use yard_api::Error;
use yard_auth::Credentials;

use super::client::Failure;
use super::{ACTOR, REFRESH_TOKEN, identity};
use crate::Team;
use crate::storage::Identity;
use crate::team::users::Member;

/// While the provider is down, requests in this time after an attempt do not make another.
const COOLDOWN: Duration = Duration::from_secs(1);

impl Team {
    /// It asks after two thirds of the allowed time, which leaves room to try again. It ends with the user's access.
    pub(crate) async fn follow(self: Arc<Self>, member: Arc<Member>) {
        let limit = self.timeouts.identity;
        loop {
            let age = {
                let mut state = member.state.lock();
                let age = state.unconfirmed_for().filter(|age| *age < limit);
                if age.is_none() {
                    state.end_admitted();
                }
                state.is_followed = state.admitted.values().any(|(_, key)| !key.has_ended());
                let Some(age) = age.filter(|_| state.is_followed) else { return };
                age
            };
            match (limit * 2 / 3).checked_sub(age) {
                Some(left) => sleep(left).await,
                None => {
                    let attempt = async { tokio::join!(self.confirm(&member), sleep(limit / 30)) };
                    _ = timeout(limit - age, attempt).await;
                }
            }
        }
    }

    /// Asks the provider about the user, unless another request just has.
    pub(crate) async fn confirm(self: &Arc<Self>, member: &Arc<Member>) {
        let (team, member, asked_about) = (self.clone(), member.clone(), member.record().identity);
        // A task of its own, so that a caller who leaves cannot lose a rotated refresh token.
        let task = self.tasks.spawn(async move {
            let mut failed_at = member.confirming.lock().await;
            // One replica at a time spends the refresh token, and the next finds what it has learnt.
            let Ok(turn) = yard_cluster::lock(&format!("identity {}", member.user.id)).await else { return };
            if turn.is_some() && team.catch_up().await.is_err() {
                return;
            }
            if member.record().identity != asked_about || failed_at.is_some_and(|at| at.elapsed() < COOLDOWN)
            {
                return;
            }
            let outcome = match team.ask_provider(&member).await {
                Ok(identity) => team.write(store_identity(&member, identity)).await,
                Err(Failure::Refused(cause)) => team.sign_out(&member, asked_about, cause).await,
                Err(Failure::Unavailable(cause)) => Err(Error(cause)),
            };
            *failed_at = outcome.is_err().then(Instant::now);
            if let Err(cause) = outcome {
                tracing::warn!(
                    user = &*member.user.name,
                    "not confirmed by the identity provider: {}",
                    team.journal.mask(&cause.0)
                );
            }
        });
        _ = task.await;
    }

    async fn ask_provider(self: &Arc<Self>, member: &Arc<Member>) -> Result<Identity, Failure> {
        let (provider, known) = self
            .provider()
            .zip(member.record().identity)
            .filter(|(provider, known)| provider.settings.oidc.issuer == known.issuer)
            .ok_or_else(|| Failure::Refused("the hub has another identity provider now".into()))?;
        let Some(token) = member.credentials.get(REFRESH_TOKEN) else {
            let has_lapsed =
                member.state.lock().unconfirmed_for().is_none_or(|age| age >= self.timeouts.identity);
            let failure = if has_lapsed { Failure::Refused } else { Failure::Unavailable };
            return Err(failure("it gave no refresh token".into()));
        };
        let tokens = provider.refresh(token.clone()).await?;
        if let Some(rotated) = tokens.refresh_token().map(|it| it.secret().clone()).filter(|it| *it != token)
        {
            let member = member.clone();
            self.write(move |_| member.credentials.set(REFRESH_TOKEN, Some(&rotated)))
                .await
                .map_err(Failure::Unavailable)?;
        }
        Ok(identity(&provider, &provider.claims(&tokens, None, Some(&known.subject)).await?))
    }

    /// Their keys work again after their next sign-in. Their clients' tokens do not, as one may be why they were refused.
    async fn sign_out(
        self: &Arc<Self>,
        member: &Arc<Member>,
        asked_about: Option<Identity>,
        cause: String,
    ) -> Result<(), Error> {
        let member = member.clone();
        self.write(move |team| {
            // They may have signed in meanwhile.
            if member.record().identity != asked_about {
                return Ok(());
            }
            team.record(&member.user.name, ACTOR, &format!("confirm {}", member.user.name), Some(&cause));
            let saved = team.change_record(&member, ACTOR, |it| {
                it.identity.iter_mut().for_each(|it| it.confirmed_at = None)
            });
            team.end_sign_ins(&member).and(saved)?;
            member.credentials.set(REFRESH_TOKEN, None).map_err(Error)
        })
        .await
    }
}

fn store_identity(
    member: &Arc<Member>,
    identity: Identity,
) -> impl FnOnce(&Team) -> Result<(), Error> + use<> {
    let member = member.clone();
    move |team| team.change_record(&member, ACTOR, |record| record.identity = Some(identity))
}
