//! Which environment variables may reach a child process or an installer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use yard_config::is_proxy_variable;

use crate::Registry;

pub(crate) type Environment = BTreeMap<String, String>;

const BASE: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ TZDIR TMPDIR TMP TEMP \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE";
const LOCALE: &str = "ALL ADDRESS COLLATE CTYPE IDENTIFICATION MEASUREMENT MESSAGES MONETARY NAME NUMERIC \
    PAPER TELEPHONE TIME";
/// Named one by one, because `npx` and `npm run` export their own project's settings under this prefix.
const NPM_SETTINGS: &str = "registry proxy https_proxy noproxy ca cafile cert key strict_ssl userconfig \
    globalconfig cache offline _auth _authtoken before min_release_age min_release_age_exclude tag \
    replace_registry_host engine_strict legacy_peer_deps";
/// The usual names of a token, which pass even where the settings file that uses them is not found.
const NPM_TOKENS: &str = "NPM_TOKEN NODE_AUTH_TOKEN";
const UV_SETTINGS: &str = "INDEX DEFAULT_INDEX EXTRA_INDEX_URL FIND_LINKS INSECURE_HOST KEYRING_PROVIDER \
    NATIVE_TLS SYSTEM_CERTS TLS_CA_STORE CONFIG_FILE NO_CONFIG CACHE_DIR NO_CACHE OFFLINE PYTHON \
    PYTHON_DOWNLOADS PYTHON_INSTALL_DIR PYTHON_INSTALL_MIRROR PYTHON_PREFERENCE MANAGED_PYTHON NO_MANAGED_PYTHON \
    NO_SYSTEM_CONFIG CREDENTIALS_DIR EXCLUDE_NEWER PRERELEASE RESOLUTION CONSTRAINT OVERRIDE BUILD_CONSTRAINT \
    NO_BUILD TORCH_BACKEND";
const PIP_SETTINGS: &str = "INDEX_URL EXTRA_INDEX_URL FIND_LINKS NO_INDEX TRUSTED_HOST CERT CLIENT_CERT PROXY \
    CONFIG_FILE DEFAULT_TIMEOUT TIMEOUT RETRIES";
const PYTHON_FILES: &str =
    "XDG_CONFIG_HOME XDG_CONFIG_DIRS XDG_CACHE_HOME XDG_DATA_HOME NETRC SSL_CLIENT_CERT";

/// PATH, HOME, its user and shell, locale, time zone, temporary folder and CA certificates.
pub fn is_base_variable(name: &str) -> bool {
    is_listed(BASE, name) || name.strip_prefix("LC_").is_some_and(|category| is_listed(LOCALE, category))
}

/// Proxies, and the settings that tell npm, uv and pip where their registries are.
pub(crate) fn is_registry_variable(name: &str) -> bool {
    is_setting_for(Registry::Npm, name) || is_setting_for(Registry::Pypi, name)
}

/// Whether the lower-case `key` affects which registry npm uses or which version it picks.
pub(crate) fn is_npm_setting(key: &str) -> bool {
    is_listed(NPM_SETTINGS, &key.replace('-', "_")) || key.starts_with(['@', '/'])
}

pub(crate) fn config_home(env: &Environment) -> Option<PathBuf> {
    env.get("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(env.get("HOME")?).join(".config")))
}

/// Parses a boolean setting as pip and uv do.
pub(crate) fn is_on(value: Option<&String>) -> bool {
    value.is_some_and(|value| is_listed("1 true yes on", &value.trim().to_lowercase()))
}

pub(crate) fn is_setting_for(registry: Registry, name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_npm = |key: &str| is_npm_setting(key) || key.starts_with("fetch_");
    let is_uv =
        |key: &str| is_listed(UV_SETTINGS, key) || key.starts_with("INDEX_") || key.starts_with("HTTP_");
    is_proxy_variable(name)
        || match registry {
            Registry::Npm => {
                is_listed(NPM_TOKENS, name) || lower.strip_prefix("npm_config_").is_some_and(is_npm)
            }
            Registry::Pypi => {
                is_listed(PYTHON_FILES, name)
                    || name.strip_prefix("UV_").is_some_and(is_uv)
                    || name.strip_prefix("PIP_").is_some_and(|key| is_listed(PIP_SETTINGS, key))
            }
        }
}

fn is_listed(names: &str, name: &str) -> bool {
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
