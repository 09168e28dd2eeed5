//! Which environment variables may reach a child process or an installer.

use std::collections::BTreeMap;

use yard_config::is_proxy_variable;

use crate::Registry;

pub(crate) type Environment = BTreeMap<String, String>;

const BASE: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ TZDIR TMPDIR TMP TEMP \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE";
const LOCALE: &str = "ALL ADDRESS COLLATE CTYPE IDENTIFICATION MEASUREMENT MESSAGES MONETARY NAME NUMERIC \
    PAPER TELEPHONE TIME";
/// Named one by one, because `npx` and `npm run` export their own project's settings under this prefix.
const NPM_SETTINGS: &str = "registry proxy https_proxy noproxy ca cafile cert key strict_ssl userconfig \
    globalconfig cache offline _auth _authtoken";
/// The names by which an `.npmrc` usually refers to its token.
const NPM_TOKENS: &str = "NPM_TOKEN NODE_AUTH_TOKEN";
const UV_SETTINGS: &str = "INDEX DEFAULT_INDEX EXTRA_INDEX_URL FIND_LINKS INSECURE_HOST KEYRING_PROVIDER \
    NATIVE_TLS SYSTEM_CERTS TLS_CA_STORE CONFIG_FILE NO_CONFIG CACHE_DIR NO_CACHE OFFLINE PYTHON \
    PYTHON_DOWNLOADS PYTHON_INSTALL_DIR PYTHON_INSTALL_MIRROR";
const PIP_SETTINGS: &str = "INDEX_URL EXTRA_INDEX_URL FIND_LINKS NO_INDEX TRUSTED_HOST CERT CLIENT_CERT PROXY \
    CONFIG_FILE DEFAULT_TIMEOUT TIMEOUT RETRIES";
const PYTHON_FILES: &str = "XDG_CONFIG_HOME XDG_CACHE_HOME NETRC SSL_CLIENT_CERT";

/// PATH, HOME, its user and shell, locale, time zone, temporary folder and CA certificates.
pub fn is_base_variable(name: &str) -> bool {
    lists(BASE, name) || name.strip_prefix("LC_").is_some_and(|category| lists(LOCALE, category))
}

/// Proxies, and the settings that tell npm, uv and pip where their registries are.
pub fn is_registry_variable(name: &str) -> bool {
    is_setting_for(Registry::Npm, name) || is_setting_for(Registry::Pypi, name)
}

/// What the installer for `registry` gets: one registry's credentials never reach the other's packages.
pub(crate) fn for_installer(registry: Registry, all: &Environment) -> Environment {
    let mut kept = all.clone();
    kept.retain(|name, _| is_base_variable(name) || is_setting_for(registry, name));
    kept
}

fn is_setting_for(registry: Registry, name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_npm = |key: &str| {
        lists(NPM_SETTINGS, &key.replace('-', "_"))
            || key.starts_with(['@', '/'])
            || key.starts_with("fetch_")
    };
    let is_uv = |key: &str| lists(UV_SETTINGS, key) || key.starts_with("INDEX_") || key.starts_with("HTTP_");
    is_proxy_variable(name)
        || match registry {
            Registry::Npm => lists(NPM_TOKENS, name) || lower.strip_prefix("npm_config_").is_some_and(is_npm),
            Registry::Pypi => {
                lists(PYTHON_FILES, name)
                    || name.strip_prefix("UV_").is_some_and(is_uv)
                    || name.strip_prefix("PIP_").is_some_and(|key| lists(PIP_SETTINGS, key))
            }
        }
}

fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_pass_and_other_variables_do_not() {
        for name in ["https_proxy", "NPM_CONFIG_REGISTRY", "npm_config_@acme:registry", "UV_INDEX_A_PASSWORD"]
        {
            assert!(is_registry_variable(name) && !is_base_variable(name), "{name}");
        }
        for name in ["GITHUB_TOKEN", "NODE_OPTIONS", "npm_config_prefix", "UV_PUBLISH_TOKEN", "LC_API_KEY"] {
            assert!(!is_registry_variable(name) && !is_base_variable(name), "{name}");
        }
    }
}
