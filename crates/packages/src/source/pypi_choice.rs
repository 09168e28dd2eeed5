//! Has uv choose a release, by the rules that `uvx` goes by. No look-up builds anything, since a build runs the
//! code of a release that nobody has accepted yet.

use jiff::Timestamp;

use super::pypi::Pypi;
use crate::name::short_name;
use crate::temp::Temp;
use crate::{Advice, Choice, Error, Package, Reason, Registry, is_newer};

/// Without dependencies uv reads only the index, and so has no cause to build.
const INDEX_ONLY: &str = "--no-deps";
const FROM_WHEELS: [&str; 2] = ["--no-build", "--refresh"];
const ANY_PYTHON: [&str; 2] = ["--universal", "--python-version=3.99"];

impl Pypi {
    /// Takes one request where the index has nothing newer than `installed`.
    pub async fn choose(&self, package: &Package, installed: Option<&str>) -> Result<Choice, Error> {
        if installed.is_none()
            && let Some(version) = self.newest_if_it_resolves(package).await
        {
            return Ok(Choice::newest(version));
        }
        // An empty cache, so that the answer is fresh and later questions reuse it.
        let scratch = Temp::dir().await?;
        let cache = format!("--cache-dir={}", scratch.path().display());
        let mut options = vec![INDEX_ONLY, &cache];
        let candidate = self.pick(package, &options).await?;
        let choice = match installed {
            Some(installed) if !is_newer(Registry::Pypi, &candidate, installed) => Choice::newest(candidate),
            _ => self.resolve(package, candidate, &[]).await?,
        };
        if choice.passed_over.is_some() {
            return Ok(choice);
        }
        options.extend(self.no_age_limit());
        let newest = self.pick(package, &[&options[..], &ANY_PYTHON].concat()).await.ok();
        let Some(newest) = newest.filter(|newest| is_newer(Registry::Pypi, newest, &choice.version)) else {
            return Ok(choice);
        };
        let reason = match self.compile(package, &format!("{}=={newest}", package.name), &options).await {
            Ok(_) => Reason::UvSettings,
            Err(_) => Reason::NeedsOtherPython,
        };
        Ok(Choice::instead_of(choice.version, newest, reason))
    }

    /// The usual case, in two runs side by side: the index's newest release installs from wheels.
    async fn newest_if_it_resolves(&self, package: &Package) -> Option<String> {
        let unlimited = [INDEX_ONLY, "--refresh"].into_iter().chain(ANY_PYTHON).chain(self.no_age_limit());
        let unlimited = Vec::from_iter(unlimited);
        let (chosen, newest) = tokio::join!(self.pick(package, &FROM_WHEELS), self.pick(package, &unlimited));
        chosen.ok().filter(|chosen| newest.is_ok_and(|newest| newest == *chosen))
    }

    fn no_age_limit(&self) -> Option<&'static str> {
        self.settings.has_age_limit().then_some("--exclude-newer=false")
    }

    pub async fn choose_before(&self, package: &Package, cutoff: Timestamp) -> Result<Option<String>, Error> {
        let limits = self.settings.age_flags(&short_name(package), cutoff)?;
        let limits = Vec::from_iter(limits.iter().map(String::as_str));
        match self.pick(package, &[&limits[..], &[INDEX_ONLY, "--no-cache"]].concat()).await {
            Ok(candidate) => Ok(Some(self.resolve(package, candidate, &limits).await?.version)),
            Err(Error::Failed { advice: None | Some(Advice::TooNew), output, .. })
                if output.contains("No solution found") =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Resolves the whole tree, as uv goes back from `candidate` to an older release if its dependencies fail.
    async fn resolve(&self, package: &Package, candidate: String, limits: &[&str]) -> Result<Choice, Error> {
        let from_wheels = [limits, &FROM_WHEELS].concat();
        let needs_build = |error: &Error| error.advice() == Some(Advice::NeedsBuild);
        let chosen = match self.pick(package, &from_wheels).await {
            Err(error) if self.may_build(package) && needs_build(&error) => {
                return Ok(Choice::newest(candidate));
            }
            chosen => chosen?,
        };
        if !is_newer(Registry::Pypi, &candidate, &chosen) {
            return Ok(Choice::newest(chosen));
        }
        let reason =
            match self.compile(package, &format!("{}=={candidate}", package.name), &from_wheels).await {
                Err(error) if error.is_unreachable() => return Err(error),
                Err(error) if self.may_build(package) && needs_build(&error) => {
                    return Ok(Choice::newest(candidate));
                }
                Err(error) if needs_build(&error) => Reason::NeedsBuild,
                _ => Reason::BrokenDependencies,
            };
        Ok(Choice::instead_of(chosen, candidate, reason))
    }

    async fn pick(&self, package: &Package, options: &[&str]) -> Result<String, Error> {
        let pins = self.compile_for_any_python(package, &package.name, options).await?;
        let own = format!("{}==", short_name(package));
        let version = pins.lines().find_map(|pin| pin.strip_prefix(&own)?.split_whitespace().next());
        version
            .map(String::from)
            .ok_or_else(|| Error::NoRelease { package: package.name.clone(), aged: false })
    }
}
