//! Has uv choose a release, by the rules that `uvx` goes by. No look-up builds anything, since a build runs the
//! code of a release that nobody has accepted yet.

use jiff::Timestamp;

use super::pypi::Pypi;
use super::short_name;
use crate::{Choice, Error, Package, Reason, Registry, hint, is_newer};

/// Without dependencies uv reads only the index, and so has no cause to build.
const INDEX_ONLY: [&str; 2] = ["--no-deps", "--no-cache"];
const ANY_PYTHON: [&str; 2] = ["--universal", "--python-version=3.999"];

impl Pypi {
    /// Takes one request where the index has nothing newer than `installed`.
    pub async fn choose(&self, package: &Package, installed: Option<&str>) -> Result<Choice, Error> {
        let any_age = self.settings.has_age_limit().then_some("--exclude-newer=false");
        let options: Vec<_> = INDEX_ONLY.into_iter().chain(ANY_PYTHON).chain(any_age).collect();
        let newest = match self.pick(package, &options).await {
            // Its wheels may all be for particular Pythons.
            Err(error) if has_no_solution(&error) => self.pick(package, &INDEX_ONLY).await?,
            newest => newest?,
        };
        if installed.is_some_and(|installed| !is_newer(Registry::Pypi, &newest, installed)) {
            return Ok(Choice::newest(newest));
        }
        let choice = self.resolve(package, &[], Some(&newest)).await?;
        if choice.passed_over.is_some() || !is_newer(Registry::Pypi, &newest, &choice.version) {
            return Ok(choice);
        }
        let pin = format!("{}=={newest}", package.name);
        let options: Vec<_> = INDEX_ONLY.into_iter().chain(any_age).collect();
        let reason = match self.compile(package, &pin, &options).await {
            Err(error) if super::pypi::python_needed(&error).is_some() => Reason::NeedsOtherPython,
            _ => Reason::UvSettings,
        };
        Ok(Choice::instead_of(choice.version, newest, reason))
    }

    pub async fn choose_before(&self, package: &Package, cutoff: Timestamp) -> Result<Option<String>, Error> {
        let flags = self.settings.age_flags(&short_name(package), cutoff)?;
        match self.resolve(package, &Vec::from_iter(flags.iter().map(String::as_str)), None).await {
            Ok(choice) => Ok(Some(choice.version)),
            Err(error) if matches!(error.advice(), None | Some(hint::TOO_NEW)) && has_no_solution(&error) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Resolves the whole tree, as uv goes back to an older release where the dependencies of a newer one fail.
    async fn resolve(
        &self,
        package: &Package,
        limits: &[&str],
        newest: Option<&str>,
    ) -> Result<Choice, Error> {
        let from_wheels = [limits, &["--no-build", "--refresh"]].concat();
        let chosen = match self.pick(package, &from_wheels).await {
            Ok(version) if Some(version.as_str()) == newest => return Ok(Choice::newest(version)),
            Err(error) if !(package.allow_scripts && error.advice() == Some(hint::NEEDS_BUILD)) => {
                return Err(error);
            }
            chosen => chosen.ok(),
        };
        let allowed = self.pick(package, &[limits, &INDEX_ONLY].concat()).await?;
        let Some(chosen) = chosen else { return Ok(Choice::newest(allowed)) };
        if !is_newer(Registry::Pypi, &allowed, &chosen) {
            return Ok(Choice::newest(chosen));
        }
        let reason = match self.compile(package, &format!("{}=={allowed}", package.name), &from_wheels).await
        {
            Err(error) if error.is_unreachable() => return Err(error),
            Err(error) if error.advice() == Some(hint::NEEDS_BUILD) => Reason::NeedsBuild,
            _ => Reason::BrokenDependencies,
        };
        Ok(match reason {
            Reason::NeedsBuild if package.allow_scripts => Choice::newest(allowed),
            _ => Choice::instead_of(chosen, allowed, reason),
        })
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

fn has_no_solution(error: &Error) -> bool {
    matches!(error, Error::Failed { output, .. } if output.contains("No solution found"))
        && !error.is_unreachable()
}
