//! The steps of an install that both registries share.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use yard_os::process::Spawner;

use crate::install_dir::{Lockfile, Resolution, Transaction, Tree};
use crate::progress::{InstallStep, Progress};
use crate::resolve::Resolve;
use crate::runner::Runner;
use crate::source::{Npm, Request, Source};
use crate::{Choice, Error, Install, InstallDir, Package, Registry, blocking, check_version, installer_env};

/// Packages that are released together reach the registry in any order.
const RELEASE_MARGIN: SignedDuration = SignedDuration::from_hours(48);

#[derive(Clone)]
pub struct Installer {
    data_dir: PathBuf,
    runner: Runner,
    client_env: BTreeMap<String, String>,
}

impl Installer {
    /// Of `env`, an installer gets only the base and registry variables, and those that `.npmrc` refers to.
    pub fn new(
        data_dir: &Path,
        env: BTreeMap<String, String>,
        progress: Progress,
        spawner: Arc<dyn Spawner>,
    ) -> Self {
        let runner = Runner { env, secrets: Vec::new(), progress, spawner, guard: None };
        Self { data_dir: crate::install_dir::absolute(data_dir), runner, client_env: BTreeMap::new() }
    }

    /// Adds the requesting client's environment. Its registry variables take precedence, and its PATH is appended.
    #[must_use]
    pub fn asked_by(self, env: BTreeMap<String, String>) -> Self {
        Self { client_env: env, ..self }
    }

    /// Keeps the hub's own files and other servers' installs from each installer.
    #[must_use]
    pub fn guarding(mut self, server_file: &Path) -> Self {
        let (data_dir, own) = (self.data_dir.clone(), vec![self.data_dir.join("tools")]);
        self.runner.guard = Some(yard_sandbox::Guard {
            server_file: server_file.into(),
            data_dir,
            own,
            ..Default::default()
        });
        self
    }

    fn with_access_to(&self, install_dir: &InstallDir) -> Self {
        let mut installer = self.clone();
        installer.runner.guard.iter_mut().for_each(|guard| guard.own.push(install_dir.path().into()));
        installer
    }

    /// The release that `npx` or `uvx` would run today, short of a build that `package` does not allow.
    /// Where the registry has nothing newer than `installed`, its newest is given unexamined.
    pub async fn choose(&self, package: &Package, installed: Option<&str>) -> Result<Choice, Error> {
        let choice = self.source(package).await?.choose(package, installed).await?;
        for version in choice.passed_over.iter().map(|it| &it.version).chain([&choice.version]) {
            check_version(package.registry, version)?;
        }
        Ok(choice)
    }

    /// The release to install: today's choice, or with `before` the choice among those that came out by then.
    pub async fn latest(&self, package: &Package, before: Option<Timestamp>) -> Result<String, Error> {
        let Some(cutoff) = before else {
            let Choice { version, passed_over } = self.choose(package, None).await?;
            if let Some(passed_over) = passed_over {
                (self.runner.progress)(&InstallStep::PassedOver(passed_over));
            }
            return Ok(version);
        };
        let version = self.source(package).await?.choose_before(package, cutoff).await?;
        check_version(package.registry, &version)?;
        Ok(version)
    }

    /// Those of the npm packages `names` whose `latest` tag names the release that [`Self::choose`] would give. It
    /// takes one run of npm for all.
    pub async fn following_latest_tag(&self, names: &[&str]) -> Result<BTreeSet<String>, Error> {
        Npm::open(self.runner_for(Registry::Npm).await).await?.following_latest_tag(names).await
    }

    /// Installs the release that [`Self::latest`] gives.
    pub async fn install_latest(
        &self,
        install_dir: &InstallDir,
        package: &Package,
    ) -> Result<Install, Error> {
        // Install scripts must run only for the chosen release, and may record the folder that they run in.
        if package.registry == Registry::Npm
            && !package.allow_scripts
            && let Some(install) = self.install_in_one_run(install_dir, package).await?
        {
            return Ok(install);
        }
        let version = self.latest(package, None).await?;
        self.install(install_dir, package, &version, Resolve::Today).await
    }

    /// Has npm choose the release as it installs, which saves two runs of it. Gives `None`, and leaves nothing
    /// behind, in each case that needs a look-up: to choose, to explain the choice, or to explain a failure.
    async fn install_in_one_run(
        &self,
        install_dir: &InstallDir,
        package: &Package,
    ) -> Result<Option<Install>, Error> {
        let npm = Npm::open(self.with_access_to(install_dir).runner_for(Registry::Npm).await).await?;
        let draft = Arc::new(Transaction::open_draft(install_dir, package).await?);
        if !(in_transaction(&draft, Transaction::is_first).await? && npm.can_install_in_one_run().await) {
            return Ok(None);
        }
        (self.runner.progress)(&InstallStep::Installing { package: package.name.clone(), version: None });
        let attempt = async {
            let resolution = Resolution { cutoff: Timestamp::now(), as_of_release: false };
            let dir = in_transaction(&draft, Transaction::begin_draft).await?;
            let Some((version, tree)) = npm.install_in_one_run(package, &dir).await? else { return Ok(None) };
            check_version(package.registry, &version)?;
            let (transaction, draft) =
                (Arc::new(Transaction::open(install_dir, package, &version).await?), draft.clone());
            in_transaction(&transaction, move |transaction| {
                if !transaction.take_over(&draft)? {
                    return Ok(None);
                }
                transaction.finish(tree, resolution).and_then(|()| transaction.install()).map(Some)
            })
            .await
        };
        let outcome = attempt.await;
        _ = in_transaction(&draft, Transaction::recover).await;
        outcome
    }

    /// Installs `version`, unless it is there already. A failure leaves an earlier install of it untouched.
    pub async fn install(
        &self,
        install_dir: &InstallDir,
        package: &Package,
        version: &str,
        resolve: Resolve,
    ) -> Result<Install, Error> {
        check_version(package.registry, version)?;
        let transaction = Arc::new(Transaction::open(install_dir, package, version).await?);
        let (present, lock) = in_transaction(&transaction, |transaction| {
            io::Result::Ok((transaction.recover()?, transaction.lock()))
        })
        .await?;
        if present.is_some_and(|present| present.satisfies(resolve)) {
            return in_transaction(&transaction, Transaction::install).await;
        }
        let source = self.with_access_to(install_dir).source(package).await?;
        (self.runner.progress)(&InstallStep::Installing {
            package: package.name.clone(),
            version: Some(version.into()),
        });
        let built = self.build(&source, &transaction, resolve, lock).await;
        in_transaction(&transaction, move |transaction| match built {
            Ok((tree, resolution)) => {
                transaction.finish(tree, resolution).and_then(|()| transaction.install())
            }
            Err(error) => {
                let _ = transaction.recover();
                Err(error)
            }
        })
        .await
    }

    async fn build(
        &self,
        source: &Source,
        transaction: &Arc<Transaction>,
        resolve: Resolve,
        lock: Option<Lockfile>,
    ) -> Result<(Tree, Resolution), Error> {
        let Transaction { package, version, .. } = &**transaction;
        let attempt = async |before, lock| {
            let (dir, will_move) = in_transaction(transaction, Transaction::begin).await?;
            source.install(&Request { package, version, dir: &dir, will_move, before, lock }).await
        };
        if let Some(lock) = lock.as_ref().filter(|lock| lock.resolution.satisfies(resolve)) {
            match attempt(None, Some(lock.text.clone())).await {
                Err(error @ Error::Failed { .. }) if !error.is_unreachable() => {
                    (self.runner.progress)(&InstallStep::ResolvingAfresh);
                }
                outcome => return Ok((outcome?, lock.resolution)),
            }
        }
        let before = match resolve {
            Resolve::Today | Resolve::NotAsOfRelease => None,
            Resolve::Before(cutoff) => Some(cutoff),
            Resolve::AsOfRelease => {
                let released = source.released(package, version).await?;
                let date = released.checked_add(RELEASE_MARGIN).unwrap_or(released);
                // Never later than the first attempt, which may have been held to `minAge`.
                let date = lock.map_or(date, |lock| date.min(lock.resolution.cutoff.max(released)));
                (self.runner.progress)(&InstallStep::ResolvingAsOf(date));
                Some(date)
            }
        };
        let cutoff = before.unwrap_or_else(Timestamp::now);
        Ok((
            attempt(before, None).await?,
            Resolution { cutoff, as_of_release: resolve == Resolve::AsOfRelease },
        ))
    }

    async fn source(&self, package: &Package) -> Result<Source, Error> {
        Source::open(package.registry, self.runner_for(package.registry).await, &self.data_dir).await
    }

    async fn runner_for(&self, registry: Registry) -> Runner {
        let (own, client_env) = (self.runner.env.clone(), self.client_env.clone());
        let (env, secrets) =
            blocking(move || installer_env::for_installer(registry, &own, &client_env)).await;
        Runner { env, secrets, ..self.runner.clone() }
    }
}

/// Runs `work` on the blocking pool. It shares the transaction, so the lock is held even if the caller is cancelled.
async fn in_transaction<T: Send + 'static>(
    transaction: &Arc<Transaction>,
    work: impl FnOnce(&Transaction) -> T + Send + 'static,
) -> T {
    let transaction = transaction.clone();
    blocking(move || work(&transaction)).await
}
