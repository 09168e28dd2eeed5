//! A profile's claims and its `test` block. The hub's own reader checks the other keys.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde_json::{Map, Value};
use yard_testkit::third_party::repository;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Profile {
    #[serde(skip)]
    pub registry: String,
    #[serde(skip)]
    pub package: String,
    pub checked: Vec<String>,
    pub stateless: bool,
    pub uses_folder: Option<bool>,
    pub runs_programs: Option<bool>,
    pub same_lists: bool,
    pub read_only: Vec<String>,
    pub variables: BTreeMap<String, Variable>,
    pub sandbox: Option<super::sandbox::Sandbox>,
    pub test: Test,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub secret: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Test {
    pub a: Vec<Step>,
    pub b: Vec<Step>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub bin: Option<String>,
    pub install: Vec<String>,
    pub files: BTreeMap<String, String>,
    pub git: bool,
    pub postgres: Option<String>,
    pub site: Map<String, Value>,
    pub hosts: Vec<String>,
    pub roots: bool,
    pub other_env: BTreeMap<String, String>,
    pub varying: Vec<String>,
    pub not_shown: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub call: Option<String>,
    pub request: Option<String>,
    pub with: Map<String, Value>,
    pub expect: Vec<String>,
    pub fails: bool,
}

impl Step {
    pub fn name(&self) -> &str {
        self.call.as_deref().or(self.request.as_deref()).unwrap()
    }
}

/// Each profile's path below `profiles/`, without its ending.
pub fn names() -> Vec<String> {
    let root = repository().join("profiles");
    let paths =
        walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(|it| it.unwrap().into_path());
    paths
        .filter_map(|path| Some(path.strip_prefix(&root).ok()?.to_str()?.strip_suffix(".yaml")?.to_owned()))
        .collect()
}

impl Profile {
    pub fn load(name: &str) -> Self {
        let text = fs::read_to_string(repository().join(format!("profiles/{name}.yaml"))).unwrap();
        let profile: Self = serde_saphyr::from_str(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(!profile.checked.is_empty(), "{name}: `checked` names no version");
        let test = &profile.test;
        for step in test.a.iter().chain(&test.b) {
            assert!(
                step.call.is_some() != step.request.is_some(),
                "{name}: a step needs `call` or `request`"
            );
        }
        let succeeds = |steps: &Vec<Step>| steps.iter().any(|step| !step.fails && !step.expect.is_empty());
        assert!(
            !profile.stateless || test.not_shown.is_some() || [&test.a, &test.b].into_iter().all(succeeds),
            "{name}: `stateless` needs `notShown`, or in each session a step with `expect` that succeeds"
        );
        let (registry, package) = name.split_once('/').unwrap();
        Self { registry: registry.into(), package: package.into(), ..profile }
    }
}
