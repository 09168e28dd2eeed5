//! Asks the registries for the latest versions.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::stream;
use futures_util::stream::StreamExt;
use indexmap::IndexMap;
use jiff::Timestamp;
use yard_auth::Principal;
use yard_packages::{Choice, Deployment, Error, is_newer};

use crate::server::Server;

const MAX_CONCURRENT: usize = 4;

/// Asks once for each package, and records the answers. Gives the servers for which that failed, with the cause.
pub async fn check_for_updates(servers: &[Arc<Server>], requester: &Principal) -> BTreeMap<Arc<str>, String> {
    let mut by_package: IndexMap<_, Vec<_>> = IndexMap::new();
    for (server, deployment) in servers.iter().filter_map(|server| Some((server, server.deployment()?))) {
        let package = &deployment.package;
        // Without `allowScripts`, a release that has no wheel does not count.
        let key = (package.registry, package.name.clone(), package.allow_scripts);
        by_package.entry(key).or_default().push((server.clone(), deployment));
    }
    let checks: Vec<_> = by_package.into_values().map(|users| check_package(users, requester)).collect();
    stream::iter(checks).buffer_unordered(MAX_CONCURRENT).concat().await.into_iter().collect()
}

async fn check_package(
    users: Vec<(Arc<Server>, Deployment)>,
    requester: &Principal,
) -> Vec<(Arc<str>, String)> {
    let (first, deployment) = &users[0];
    let outcome = async {
        let oldest = oldest_installed(&users).await?;
        let choice = first.installer(requester).choose(&deployment.package, oldest.as_deref()).await?;
        // One whose entry has since come to name another package would lose that one's record.
        let unchanged =
            users.iter().filter(|(server, it)| server.deployment().is_some_and(|now| now.is_of(it)));
        for (_, deployment) in unchanged.collect::<Vec<_>>() {
            let Choice { version, passed_over } = choice.clone();
            let found = (Some(version), passed_over, Some(Timestamp::now()));
            deployment
                .on_disk(move |it| {
                    it.change(|record| (record.latest, record.passed_over, record.checked) = found)
                })
                .await?;
        }
        Ok::<(), Error>(())
    };
    let cause = outcome.await.err().map(|error| first.mask(&error.to_string()));
    first.services.status_changed();
    users.iter().filter_map(|(server, _)| Some((server.name.clone(), cause.clone()?))).collect()
}

/// None if one of them has yet to be installed.
async fn oldest_installed(users: &[(Arc<Server>, Deployment)]) -> Result<Option<String>, Error> {
    let mut oldest: Option<String> = None;
    for (_, deployment) in users {
        let Some(current) = deployment.on_disk(Deployment::record).await?.current else { return Ok(None) };
        oldest =
            oldest.filter(|oldest| is_newer(deployment.package.registry, &current, oldest)).or(Some(current));
    }
    Ok(oldest)
}
