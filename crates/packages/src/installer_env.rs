//! Builds an installer's environment from the hub's variables and the requesting client's.

use crate::Registry;
use crate::environment::{Environment, is_base_variable, is_registry_variable, is_setting_for};
use crate::source::npmrc_variables;

/// The hub stores the variables that `.npmrc` refers to under this prefix, so that an entry's `${NAME}` cannot read
/// them.
const NPMRC_VARIABLE_PREFIX: &str = "MCPYARD_NPMRC_";

/// The variables of `env` that a hub started from it needs for its installers, besides the base variables.
pub fn installer_variables(env: &Environment) -> Environment {
    let held = npmrc_references(env, &Environment::new()).into_iter();
    let settings = env.clone().into_iter().filter(|(name, _)| is_registry_variable(name));
    settings.chain(held.map(|(name, value)| (format!("{NPMRC_VARIABLE_PREFIX}{name}"), value))).collect()
}

/// The installer's environment, and the values in it that must be masked whatever their names. One registry's
/// credentials never reach the other's packages.
pub(crate) fn for_installer(
    registry: Registry,
    own: &Environment,
    client_env: &Environment,
) -> (Environment, Vec<String>) {
    let mut env = own.clone();
    env.extend(client_env.clone().into_iter().filter(|(name, _)| is_registry_variable(name)));
    if let Some(path) = client_env.get("PATH") {
        env.entry("PATH".into()).and_modify(|own| *own = format!("{own}:{path}")).or_insert(path.clone());
    }
    let referred =
        if registry == Registry::Npm { npmrc_references(&env, client_env) } else { Environment::new() };
    env.retain(|name, _| is_base_variable(name) || is_setting_for(registry, name));
    env.extend(referred.clone());
    (env, referred.into_values().collect())
}

/// The variables that npm's settings files refer to.
fn npmrc_references(env: &Environment, client_env: &Environment) -> Environment {
    let with_value = |name: String| {
        let value =
            client_env.get(&name).or(env.get(&name)).or(env.get(&format!("{NPMRC_VARIABLE_PREFIX}{name}")))?;
        Some((name, value.clone()))
    };
    npmrc_variables(env).into_iter().filter_map(with_value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_for_npm_reaches_neither_uv_nor_the_hubs_own_variables() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join(".npmrc"), "//a.test/:_authToken=${ACME_PAT?}").unwrap();
        let home = ("HOME".to_owned(), home.path().display().to_string());
        let shell = Environment::from([home.clone(), ("ACME_PAT".into(), "hush".into())]);
        let mut hub = installer_variables(&shell);
        hub.extend([home]);
        assert!(!hub.contains_key("ACME_PAT"));
        assert_eq!(for_installer(Registry::Npm, &hub, &Environment::new()).0, shell);
        assert!(for_installer(Registry::Pypi, &hub, &shell).0.keys().eq(["HOME"]));
    }
}
