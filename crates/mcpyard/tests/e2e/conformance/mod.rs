//! The official conformance suite on both sides of the hub, and real peers.

mod as_client;
mod as_server;
mod real_clients;
mod real_server;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use yard_testkit::third_party::{npm, tool};
use yard_testkit::{Running, Value, Yard};

const REVISIONS: [&str; 2] = ["2025-11-25", "2026-07-28"];
/// The suite runs these with each revision, and does not require them.
const CLIENT_EXTENSIONS: [&str; 2] = ["auth/client-credentials-basic", "auth/client-credentials-jwt"];

struct Suite {
    node: PathBuf,
    package: PathBuf,
}

impl Suite {
    fn install() -> Self {
        let modules = npm(&["@modelcontextprotocol/conformance@0.2.0-alpha.12"]).join("node_modules");
        Self { node: tool("node26").join("node"), package: modules.join("@modelcontextprotocol/conformance") }
    }

    /// The scenarios that a revision requires of a `server` or a `client`.
    fn required(&self, role: &str, revision: &str) -> Vec<String> {
        let text = fs::read_to_string(self.package.join(format!("requirements/{revision}.yaml"))).unwrap();
        let section = text.lines().skip_while(|line| *line != format!("{role}:")).skip(1);
        section.map_while(|line| line.strip_prefix("  - ")).map(String::from).collect()
    }

    /// Runs what a revision requires, and gives the number of scenarios. None may have a failed check.
    fn pass(&self, yard: &Yard, role: &str, revision: &str, arguments: &[&str]) -> usize {
        let results = tempfile::tempdir().unwrap();
        let mut command = yard.program(&self.node);
        command.arg(self.package.join("dist/index.js")).arg(role).args(arguments);
        command.args(["--requirements", revision, "--timeout", "180000", "--output-dir"]).arg(results.path());
        let output = Running::start(&mut command).finish_within(Duration::from_secs(600));
        let required = self.required(role, revision);
        let extensions = CLIENT_EXTENSIONS.into_iter().filter(|_| role == "client");
        let checked = required.iter().map(String::as_str).chain(extensions);
        let faults: Vec<_> = checked.flat_map(|name| faults_of(results.path(), role, name)).collect();
        assert!(faults.is_empty(), "{revision}:\n{}", faults.join("\n"));
        output.success();
        required.len()
    }
}

/// A scenario's results are in a folder named `[server-]<scenario>-<time>`.
fn faults_of(results: &std::path::Path, role: &str, scenario: &str) -> Vec<String> {
    let stem =
        results.join(if role == "server" { format!("server-{scenario}-2") } else { format!("{scenario}-2") });
    let mut folders = stem.parent().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let folder = folders.find(|folder| folder.to_str().unwrap().starts_with(stem.to_str().unwrap()));
    let folder = folder.unwrap_or_else(|| panic!("{scenario} did not run"));
    let checks: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("checks.json")).unwrap()).unwrap();
    let failed = checks.iter().filter(|check| check["status"] == "FAILURE" || check["status"] == "WARNING");
    let mut faults: Vec<_> = failed.map(|check| format!("{scenario}: {:.1500}", check.to_string())).collect();
    if !checks.iter().any(|check| check["status"] == "SUCCESS") {
        faults.push(format!("{scenario}: no check passed"));
    }
    if !faults.is_empty() {
        faults.extend(fs::read_to_string(folder.join("stderr.txt")));
    }
    faults
}
