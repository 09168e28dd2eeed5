//! When a handle's launch is resolved again, and what it is then bound to.

use std::sync::Arc;

use yard_auth::PrincipalKind;
use yard_config::Source;

use super::ServerHandle;
use crate::launch::{MissingCredentials, Projects, runs_once};
use crate::lifecycle::{Binding, Event, Lifecycle};
use crate::pools::{follow_inputs, load_last_catalog, pool_for, pool_or_dormant};

impl ServerHandle {
    fn needs_pool(&self) -> bool {
        !self.may_be_dormant || self.resolved.lock().needs_pool
    }

    pub fn is_outdated(&self) -> bool {
        let epoch = self.resolved.lock().epoch;
        let of_user = self.principal.user.as_ref().map(|user| (user, self.binding(), self.needs_pool()));
        self.server.read(|lifecycle| {
            epoch != self.epoch(lifecycle)
                || match of_user {
                    Some((user, Binding::Dormant(_), needs_pool)) => needs_pool || lifecycle.runs_for(user),
                    Some((_, Binding::Pool(pool), false)) => lifecycle.has_come_to_rest(&pool),
                    _ => false,
                }
        })
    }

    /// It rises with each change to the server, and to the credentials of the client's user.
    fn epoch(&self, lifecycle: &Lifecycle) -> u64 {
        lifecycle.epoch() + self.principal.user.as_ref().map_or(0, |user| user.credentials_version())
    }

    /// A user's launch depends on whether the machine can keep their files apart.
    async fn check_guard(&self) {
        if self.principal.user.is_some() && !matches!(self.server.entry().source, Source::Remote(_)) {
            Box::pin(self.server.services.host.check_guard()).await;
        }
    }

    /// Resolves the client's launch if the server has changed. Other methods answer from the last refresh.
    pub async fn refresh(self: &Arc<Self>) {
        if self.is_outdated() {
            self.check_guard().await;
            let this = self.clone();
            Box::pin(self.server.try_on_disk(move || this.resolve(false))).await;
            self.unbind_if_unverified();
        }
    }

    /// The same, and it also follows a changed PATH, executable or script.
    pub async fn rescan(self: &Arc<Self>) {
        self.check_guard().await;
        let this = self.clone();
        self.server.try_on_disk(move || this.resolve(true)).await;
        self.unbind_if_unverified();
    }

    /// While the server's files do not answer, nothing shows that the client is still in one of its projects.
    fn unbind_if_unverified(&self) {
        let (epoch, has_projects) = self.server.read(|it| (self.epoch(it), !it.entry().projects.is_empty()));
        let mut resolved = self.resolved.lock();
        if has_projects && resolved.epoch < epoch {
            resolved.binding = Binding::Unbound;
        }
    }

    pub(super) fn resolve(&self, rescans: bool) {
        let ServerHandle { server, principal, .. } = self;
        let (old, needs_pool) = (self.binding(), self.needs_pool());
        let (epoch, entry, revision, kept) = server.read(|lifecycle| {
            let kept = lifecycle
                .serving_pool(&old)
                .filter(|pool| !rescans || lifecycle.has_own_process(pool, principal))
                .filter(|pool| !pool.launch.has_user_credentials())
                .filter(|pool| needs_pool || !lifecycle.has_come_to_rest(pool))
                // Its holder may have changed while it was being resolved.
                .filter(|pool| {
                    yard_cluster::replica().is_none() || !runs_once(&pool.revision.entry, pool.settings())
                });
            (self.epoch(lifecycle), lifecycle.entry().clone(), lifecycle.serving().cloned(), kept.cloned())
        });
        // The machine's owner operates every server, from any folder.
        let is_admitted = || match &entry.project {
            Some(origin) => principal.project().is_some_and(|project| project.id == origin.id),
            None => {
                entry.projects.is_empty()
                    || Projects::in_hub(&entry, &server.services.host).admit(principal.folders())
            }
        };
        let is_in_project = matches!(principal.kind, PrincipalKind::Console | PrincipalKind::Hub)
            || principal.is_relayed
            || is_admitted();
        let binding = match (kept, revision) {
            _ if !is_in_project => Binding::OtherProject,
            _ if let Some(missing) =
                principal.user.as_ref().and_then(|it| MissingCredentials::secrets(&entry, it)) =>
            {
                Binding::Lacking(Arc::new(missing))
            }
            (Some(pool), _) => {
                if rescans {
                    follow_inputs(server, &pool);
                }
                Binding::Pool(pool)
            }
            (None, Some(revision)) => match needs_pool {
                true => pool_for(server, &revision, principal).map(Binding::Pool),
                false => pool_or_dormant(server, &revision, principal),
            }
            .unwrap_or_else(|cause| Binding::Invalid(cause.into())),
            (None, None) => Binding::Unbound,
        };
        if server.read(|lifecycle| lifecycle.snapshot(&binding, principal).catalog.is_none()) {
            load_last_catalog(server);
        }
        if let Binding::Pool(pool) = &binding
            && let Some(stored) = server.read(|lifecycle| lifecycle.stored_lists(pool).catalog_for(principal))
        {
            server.record_stored(pool, &stored);
        }
        let mut resolved = self.resolved.lock();
        (resolved.epoch, resolved.binding) = (epoch, binding.clone());
        drop(resolved);
        server.send(Event::Bound { binding, principal });
    }
}
