//! The parts of `server.json` that mcpyard reads.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct ServerResponse {
    pub server: Server,
    #[serde(default, rename = "_meta")]
    pub meta: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Server {
    pub name: String,
    pub description: String,
    pub repository: Value,
    pub packages: Vec<Package>,
    pub remotes: Vec<Transport>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Package {
    pub registry_type: String,
    pub registry_base_url: Option<String>,
    pub identifier: String,
    pub version: Option<String>,
    pub transport: Transport,
    pub runtime_arguments: Vec<Input>,
    pub package_arguments: Vec<Input>,
    pub environment_variables: Vec<Input>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Transport {
    #[serde(rename = "type")]
    pub kind: String,
    pub url: String,
    pub headers: Vec<Input>,
    pub variables: BTreeMap<String, Input>,
}

/// An argument, a variable, a header, or a gap in one of those.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Input {
    /// For an argument, `named` or `positional`.
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    pub value_hint: Option<String>,
    pub description: String,
    /// If it is set, the user gives only the `{variables}` in it.
    pub value: Option<String>,
    pub variables: BTreeMap<String, Input>,
    pub default: Option<String>,
    pub choices: Vec<String>,
    pub is_required: bool,
    pub is_secret: bool,
}
