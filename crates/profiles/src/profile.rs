//! One package's profile, and when its claims hold.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::Deserialize;
use serde::de::IgnoredAny;
use yard_config::{Entry, Share, Source};

use crate::listing::Listing;

use crate::sandbox::SandboxProfile;

/// A *claim* lets the hub save memory or time, and holds only as [`Self::check_claims`] says. A *protection* keeps
/// clients from harming each other, and always holds.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Profile {
    pub listing: Listing,
    pub description: String,
    /// The versions that the claims were checked on.
    pub checked: Vec<String>,
    pub evidence: String,
    pub variables: BTreeMap<String, Variable>,
    test: IgnoredAny,

    // Claims.
    pub stateless: bool,
    pub uses_folder: Option<bool>,
    pub runs_programs: Option<bool>,
    pub same_lists: bool,
    pub read_only: Vec<String>,
    unless: Vec<String>,
    pub sandbox: Option<SandboxProfile>,
    /// Why even the guard would break it.
    pub unguarded: Option<String>,

    // Protections.
    pub share: Option<Share>,
    pub concurrency: Option<NonZeroUsize>,
    pub keeps_state: bool,
    pub keeps_roots: bool,
    pub blocks: bool,
    pub state_on_disk: bool,
    pub browser: Option<Conditions>,
    pub isolation: Option<Isolation>,
    pub reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variable {
    pub description: String,
    pub required: bool,
    pub secret: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conditions {
    unless: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Isolation {
    flag: String,
    #[serde(default)]
    unless: Vec<String>,
}

impl Profile {
    pub fn has_claims(&self) -> bool {
        self.stateless
            || self.same_lists
            || self.state_on_disk
            || !self.read_only.is_empty()
            || [self.uses_folder, self.runs_programs].contains(&Some(false))
    }

    /// `None` if it has no sandbox. The error says why that is not known to suit this entry.
    pub fn sandbox_for(&self, entry: &Entry, version: &str) -> Option<Result<&SandboxProfile, String>> {
        let sandbox = self.sandbox.as_ref()?;
        let is_secret = |name: &str| self.variables.get(name).is_some_and(|it| it.secret);
        Some(self.check_claims(entry, version).and_then(
            |()| match sandbox.unknown_setting(entry, is_secret) {
                Some(setting) => Err(format!("the entry sets {setting}")),
                None => Ok(sandbox),
            },
        ))
    }

    /// The error says why the claims do not hold for this entry with `version` installed.
    pub fn check_claims(&self, entry: &Entry, version: &str) -> Result<(), String> {
        if !matches!(&entry.source, Source::Package(package) if package.bin.is_none()) {
            return Err("the entry chooses the program".into());
        }
        if !self.checked.iter().any(|checked| major(checked).eq(major(version))) {
            return Err(format!(
                "it was checked on {}, and {version} is installed",
                self.checked.join(" and ")
            ));
        }
        match first_set(&self.unless, entry) {
            Some(setting) => Err(format!("the entry sets {setting}")),
            None => Ok(()),
        }
    }
}

impl Conditions {
    pub fn hold_for(&self, entry: &Entry) -> bool {
        first_set(&self.unless, entry).is_none()
    }
}

impl Isolation {
    pub fn flag_for(&self, entry: &Entry) -> Option<&str> {
        first_set(&self.unless, entry).is_none().then_some(&self.flag)
    }
}

/// Below 1.0, a minor version may break as much as a major one.
fn major(version: &str) -> impl Iterator<Item = &str> {
    version.split('.').take(if version.starts_with("0.") { 2 } else { 1 })
}

/// Each of `settings` is the start of an argument or the name of a variable.
fn first_set<'a>(settings: &'a [String], entry: &Entry) -> Option<&'a String> {
    settings.iter().find(|&setting| {
        entry.args.iter().any(|arg| arg.as_written().starts_with(setting))
            || entry.env.contains_key(setting)
            || (!setting.starts_with('-') && entry.pass_env.covers(setting))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(keys: &str, version: &str) -> Result<(), String> {
        let profile: Profile =
            serde_saphyr::from_str("{checked: ['0.6.2', '2.1.0'], unless: [--session, A_MODE]}").unwrap();
        profile.check_claims(&Entry::parse(&format!("{{{keys}}}")).unwrap(), version)
    }

    #[test]
    fn claims_hold_within_a_checked_major_version() {
        let holds = |version| check("package: {npm: a}", version).is_ok();
        assert_eq!(["0.6.0", "0.6.9", "2.0.0", "2.30.1"].map(holds), [true; 4]);
        assert_eq!(["0.7.0", "0.60.0", "1.0.0", "3.0.0", "20.1.0"].map(holds), [false; 5]);
    }

    #[test]
    fn claims_end_where_the_entry_changes_what_was_checked() {
        assert!(check("package: {npm: a}, args: [--other], env: {B: c}", "2.1.0").is_ok());
        for keys in [
            "package: {npm: a}, args: [--session=file]",
            "package: {npm: a}, env: {A_MODE: x}",
            "package: {npm: a}, passEnv: ['A_*']",
            "package: {npm: a, bin: other}",
            "command: npx, args: [a@2.1.0]",
        ] {
            assert!(check(keys, "2.1.0").is_err(), "{keys}");
        }
    }
}
