//! Has npm choose a release, by the rules that `npx` goes by.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::npm::Npm;
use super::npm_one_run::ALIAS;
use crate::runner::QUERY_TIMEOUT_MINUTES;
use crate::temp::Temp;
use crate::{Choice, Error, Package, Reason};

/// An empty list, in a form that npm does not take for an absent one.
const NO_EXEMPTIONS: &str = "--min-release-age-exclude=,";

impl Npm {
    pub async fn choose(&self, package: &Package) -> Result<Option<Choice>, Error> {
        let scratch = Temp::dir().await?;
        let listing = self.view(package, scratch.path()).await?;
        let Some(version) = self.pick_like_npx(package, scratch.path()).await? else { return Ok(None) };
        let Some(tagged) = listing.tagged().filter(|tagged| *tagged != version) else {
            return Ok(Some(Choice::newest(version)));
        };
        let limit = self.age_limit(scratch.path()).await?;
        let reason = match listing.released(tagged).zip(limit) {
            Some((released, limit)) if released > limit => Reason::NpmAgeLimit,
            _ if listing.is_deprecated() => Reason::Deprecated,
            _ => Reason::NeedsOtherNode,
        };
        Ok(Some(Choice::instead_of(version, tagged.into(), reason)))
    }

    pub async fn choose_before(&self, package: &Package, cutoff: Timestamp) -> Result<Option<String>, Error> {
        let scratch = Temp::dir().await?;
        let listing = self.view(package, scratch.path()).await?;
        // npm would take a release with no date for an old one.
        let is_aged = |version: &String| listing.released(version).is_some_and(|at| at <= cutoff);
        match self.pick_like_npx(package, scratch.path()).await? {
            Some(today) if !is_aged(&today) => {
                // With a date alone, npm may pick a release that was withdrawn by moving the tag back.
                let before = self.before_flag(cutoff, scratch.path()).await?;
                let (range, options) = (format!("<={today}"), [NO_EXEMPTIONS, &before]);
                Ok(self.pick(package, &range, &options, scratch.path()).await?.filter(is_aged))
            }
            today => Ok(today),
        }
    }

    /// Asks for each package twice, as `*` and by its tag under an alias, and gives those whose answers agree.
    pub async fn following_latest_tag(&self, names: &[&str]) -> Result<BTreeSet<String>, Error> {
        let (scratch, mut project) = (Temp::dir().await?, json!({}));
        for (number, name) in names.iter().enumerate() {
            project["dependencies"][name] = "*".into();
            project["dependencies"][format!("{ALIAS}-{number}")] = format!("npm:{name}@latest").into();
        }
        let (report, _) = self.outdated("packages", &project, &[NO_EXEMPTIONS], scratch.path()).await?;
        let follows = |(number, name): &(usize, &&str)| {
            let (chosen, tagged) = (&report[name], &report[format!("{ALIAS}-{number}:{name}@latest")]);
            chosen["wanted"].is_string() && chosen["wanted"] == tagged["wanted"]
        };
        Ok(names.iter().enumerate().filter(follows).map(|(_, &name)| name.into()).collect())
    }

    /// `--before` replaces the user's own limit, so it carries the stricter of the two.
    pub(super) async fn before_flag(&self, cutoff: Timestamp, project: &Path) -> Result<String, Error> {
        let cutoff = self.age_limit(project).await?.map_or(cutoff, |limit| limit.min(cutoff));
        Ok(format!("--before={cutoff:.3}"))
    }

    /// The newest release date that `before` and `min-release-age` allow.
    async fn age_limit(&self, project: &Path) -> Result<Option<Timestamp>, Error> {
        let mut command = self.command("config", project);
        command.args(["list", "--json"]);
        let listed = self.runner.run("read npm's settings", command, QUERY_TIMEOUT_MINUTES);
        let settings: Value = serde_json::from_str(&listed.await?)?;
        let date = settings["before"].as_str().and_then(|date| date.parse().ok());
        let days = settings["min-release-age"].as_f64().filter(|days| *days > 0.0);
        let age = days.and_then(|days| SignedDuration::try_from_secs_f64(days * 86_400.0).ok());
        Ok(age.map(|age| crate::cutoff(age.unsigned_abs(), Timestamp::now())).into_iter().chain(date).min())
    }

    /// Like `npx`, applies the age limit even to an exempt package, unless that leaves no release.
    async fn pick_like_npx(&self, package: &Package, scratch: &Path) -> Result<Option<String>, Error> {
        match self.pick(package, "*", &[NO_EXEMPTIONS], scratch).await? {
            None => self.pick(package, "*", &[], scratch).await,
            picked => Ok(picked),
        }
    }

    /// Reads the answer that [`Self::view`] left in `scratch`.
    async fn pick(
        &self,
        package: &Package,
        range: &str,
        options: &[&str],
        scratch: &Path,
    ) -> Result<Option<String>, Error> {
        let project = json!({ "dependencies": { &package.name: range } });
        let options = [&["--prefer-offline", "--long"], options].concat();
        let (report, failure) = self.outdated(&package.name, &project, &options, scratch).await?;
        match (report[&package.name]["wanted"].as_str(), failure) {
            (None, Some(failure)) if report["error"]["code"] != "ENOVERSIONS" => Err(failure),
            (wanted, _) => Ok(wanted.map(String::from)),
        }
    }

    /// `npm outdated` is the one command that picks a release without fetching it or its dependencies. It fails
    /// whenever it has something to report, so this gives both the report and the failure.
    async fn outdated(
        &self,
        subject: &str,
        project: &Value,
        options: &[&str],
        scratch: &Path,
    ) -> Result<(Value, Option<Error>), Error> {
        tokio::fs::write(scratch.join("package.json"), project.to_string()).await?;
        let mut command = self.command("outdated", scratch);
        command.arg("--cache").arg(scratch).args(["--global=false", "--json"]).args(options);
        let ended =
            self.runner.capture(&format!("look up {subject}"), command, QUERY_TIMEOUT_MINUTES).await?;
        Ok((serde_json::from_str(&ended.stdout).unwrap_or_default(), ended.failure))
    }
}
