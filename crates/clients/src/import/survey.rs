//! What a plan has to know about each package, gathered for all of them at once.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use yard_config::{Package, Registry};
use yard_os::map_in_parallel;
use yard_os::process::SystemSpawner;
use yard_packages::{Error, Installer, PassedOver};

use super::{PackageData, Runners};
use crate::translate::RunSpec;

pub(super) struct Findings {
    /// A newer release that the runner would take, and the hub would skip.
    pub passed_over: Option<PassedOver>,
    pub stored: Option<PackageData>,
}

impl Runners<'_> {
    /// Has an answer for each of `packages`.
    pub(super) fn survey(&self, packages: HashMap<&RunSpec, &Package>) -> HashMap<RunSpec, Findings> {
        let packages = Vec::from_iter(packages);
        let is_tagged = |run: &RunSpec| run.registry == Registry::Npm && run.asks_for_latest();
        let tagged = packages.iter().filter(|(run, _)| is_tagged(run)).map(|(run, _)| run.name.as_str());
        let following = match Vec::from_iter(tagged) {
            names if names.is_empty() => BTreeSet::new(),
            names => {
                self.ask(Registry::Npm, async |it| it.following_latest_tag(&names).await).unwrap_or_default()
            }
        };
        let findings = map_in_parallel(&packages, |&(run, package)| {
            // For anything else, the hub and the runner choose by the same rules.
            let may_differ = match run.registry {
                Registry::Npm => run.asks_for_latest() && !following.contains(&run.name),
                Registry::Pypi => package.version.is_none(),
            };
            let choose = || self.ask(run.registry, async |it| it.choose(package, None).await)?.passed_over;
            (
                run.clone(),
                Findings { passed_over: may_differ.then(choose).flatten(), stored: self.data_of(run) },
            )
        });
        findings.into_iter().collect()
    }

    /// A failed look-up is ignored here, since the install will report it.
    fn ask<T>(
        &self,
        registry: Registry,
        query: impl AsyncFnOnce(&Installer) -> Result<T, Error>,
    ) -> Option<T> {
        if !self.is_on_path(registry) {
            return None;
        }
        // The data directory is only for installing a missing uv.
        let (unused, env) = (tempfile::tempdir().ok()?, self.machine.variables.clone());
        let installer = Installer::new(unused.path(), env, Arc::new(|_| ()), Arc::new(SystemSpawner));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        runtime.block_on(query(&installer)).ok()
    }
}
