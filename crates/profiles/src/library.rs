//! Finds the profile of an entry. A file is parsed when it is first needed.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, File, include_dir};
use yard_config::{Entry, Package, Registry, Source};

use crate::profile::Profile;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../profiles");

type Slot = (&'static File<'static>, OnceLock<Box<Profile>>);

static BY_PATH: LazyLock<HashMap<&Path, Slot>> = LazyLock::new(|| {
    let (mut folders, mut files) = (vec![&FILES], HashMap::new());
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        files.extend(folder.files().map(|file| (file.path(), (file, OnceLock::new()))));
    }
    files
});

/// A package is also recognised among the arguments of a command, as in `npx -y PACKAGE@VERSION`.
pub fn profile_of(entry: &Entry) -> Option<&'static Profile> {
    match &entry.source {
        Source::Package(package) => find(package),
        Source::Command(_) => entry.args.iter().find_map(|arg| {
            let in_registry = |registry| find(&Package::from_spec(registry, arg.as_written()).ok()?);
            [Registry::Npm, Registry::Pypi].into_iter().find_map(in_registry)
        }),
        Source::Remote(_) => None,
    }
}

/// Every profile with its package, in the order of their listed names.
pub fn all_profiles() -> Vec<(Package, &'static Profile)> {
    let profile_at = |path: &&Path| {
        let (folder, name) = path.to_str()?.strip_suffix(".yaml")?.split_once('/')?;
        let registry = if folder == "npm" { Registry::Npm } else { Registry::Pypi };
        let package = Package::from_spec(registry, name).ok()?;
        find(&package).map(|profile| (package, profile))
    };
    let mut all: Vec<_> = BY_PATH.keys().filter_map(profile_at).collect();
    all.sort_by_key(|(_, profile)| &profile.listing.name);
    all
}

fn find(package: &Package) -> Option<&'static Profile> {
    let path = match package.registry {
        Registry::Npm => format!("npm/{}.yaml", package.name),
        Registry::Pypi => format!("pypi/{}.yaml", yard_packages::short_name(package)),
    };
    let (file, profile) = BY_PATH.get(Path::new(&path))?;
    Some(profile.get_or_init(|| parse(file).expect("a test parses every profile")))
}

fn parse(file: &File) -> Result<Box<Profile>, serde_saphyr::Error> {
    serde_saphyr::from_slice(file.contents())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_profile_is_complete_and_is_found_by_its_package() {
        for (path, (file, _)) in BY_PATH.iter() {
            let profile = parse(file).unwrap_or_else(|error| panic!("{path:?}: {error}"));
            let (registry, name) = path.to_str().unwrap().trim_end_matches(".yaml").split_once('/').unwrap();
            let entry = Entry::parse(&format!("package: {{{registry}: '{name}'}}")).unwrap();
            let protects = profile.share.is_some()
                || profile.concurrency.is_some()
                || profile.keeps_state
                || profile.blocks;
            assert!(profile_of(&entry).is_some(), "{path:?} is not named after its package");
            assert!(!(profile.description.is_empty() || profile.evidence.is_empty()), "{path:?}");
            assert!(!profile.checked.is_empty(), "{path:?} names no version");
            assert!(!protects || profile.reason.is_some(), "{path:?} gives no reason");
            assert!(!(profile.stateless && profile.keeps_state), "{path:?} contradicts itself");
            yard_config::Globs::new(&profile.read_only).unwrap();
            for sandbox in profile.sandbox_for(&entry, &profile.checked[0]).into_iter() {
                for host in sandbox.unwrap().block().network.hosts() {
                    host.expand(&|_| None).unwrap().parse::<yard_config::HostPattern>().unwrap();
                }
            }
        }
    }

    #[test]
    fn every_profile_is_listed_under_a_name_of_its_own() {
        let listings = Vec::from_iter(all_profiles().into_iter().map(|(_, profile)| &profile.listing));
        assert_eq!(listings.len(), BY_PATH.len());
        listings.iter().for_each(|listing| yard_config::check_server_name(&listing.name).unwrap());
        listings.array_windows().for_each(|[one, next]| assert_ne!(one.name, next.name));
    }

    #[test]
    fn a_package_is_found_under_each_spelling() {
        let find = |keys: &str| profile_of(&Entry::parse(keys).unwrap()).map(std::ptr::from_ref);
        let time = find("package: {pypi: mcp-server-time}");
        assert!(time.is_some());
        assert_eq!(find("package: {pypi: 'MCP_Server.Time[extra]'}"), time);
        assert_eq!(find("{command: uvx, args: [mcp-server-time==1.0]}"), time);
        assert_eq!(find("package: {npm: mcp-server-time}"), None);
        assert_eq!(find("{command: uvx, args: [mcp-server-timer]}"), None);
    }
}
