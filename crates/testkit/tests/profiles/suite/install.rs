//! A profile's package, installed once for each target folder.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use yard_testkit::third_party::{npm, pypi_313, tool};

use super::profile::Profile;

pub struct Install {
    pub version: String,
    /// Absolute paths, so that the server starts whatever PATH is.
    pub command: Vec<PathBuf>,
    /// The package's own programs, which the hub puts first on PATH.
    pub bin_folder: PathBuf,
}

impl Install {
    pub fn new(profile: &Profile, version: &str) -> Self {
        let Profile { package, test, .. } = profile;
        let bin = test.bin.as_deref().or(package.rsplit('/').next()).unwrap();
        let pin = [package, version].join(if profile.registry == "npm" { "@" } else { "==" });
        let arguments: Vec<_> = [&pin].into_iter().chain(&test.install).map(String::as_str).collect();
        let (command, bin_folder) = match profile.registry.as_str() {
            "npm" => {
                let modules = npm(&arguments).join("node_modules");
                let folder = modules.join(package);
                let manifest =
                    serde_json::from_slice(&fs::read(folder.join("package.json")).unwrap()).unwrap();
                (vec![tool("node26").join("node"), folder.join(script(&manifest, bin))], modules.join(".bin"))
            }
            "pypi" => {
                let folder = pypi_313(&arguments);
                (vec![folder.join("bin").join(bin)], folder.join("bin"))
            }
            other => panic!("{other} is no registry"),
        };
        Self { version: version.into(), command, bin_folder }
    }
}

fn script<'a>(manifest: &'a Value, name: &str) -> &'a str {
    let script = match &manifest["bin"] {
        Value::Object(bins) if bins.len() == 1 => &bins[bins.keys().next().unwrap()],
        Value::Object(_) => &manifest["bin"][name],
        only => only,
    };
    script.as_str().unwrap_or_else(|| panic!("`bin` must name one of {}", manifest["bin"]))
}
