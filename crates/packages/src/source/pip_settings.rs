//! uv ignores pip's settings, and pip ignores uv's. Each gets the other's where it has none of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use configparser::ini::Ini;

use super::uv_settings::UvSettings;
use crate::environment::{Environment, config_home, is_on};

const PUBLIC_INDEX: &str = "https://pypi.org/simple";
const UV_INDEX_VARIABLES: [&str; 2] = ["UV_DEFAULT_INDEX", "UV_INDEX_URL"];

pub(super) struct Shared {
    pub env: Environment,
    /// pip's `no-index`, for which uv has a flag but no variable.
    pub no_index: bool,
}

/// Whether the hub would install from an index that only pip's settings name, which `uvx` does not read.
pub fn borrows_pip_index(env: &Environment) -> bool {
    let uv = UvSettings::read(env);
    let shared = share(env.clone(), &uv);
    let is_borrowed = |name: &str| {
        let added = shared.env.get(name).filter(|_| !env.contains_key(name));
        added.is_some_and(|index| index.trim_end_matches('/') != PUBLIC_INDEX && !uv.has_default_index(index))
    };
    shared.no_index
        || uv.pip_has_own_index()
        || ["UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"].into_iter().any(is_borrowed)
}

pub(super) fn share(mut env: Environment, uv: &UvSettings) -> Shared {
    let mut pip = pip_settings(&env);
    let uv_index = UV_INDEX_VARIABLES.iter().find_map(|name| env.get(*name)).cloned();
    let pip_has_index = pip.contains_key("index-url");
    if uv_index.is_some() || (uv.names_index() && !env.contains_key("PIP_INDEX_URL")) {
        pip.retain(|key, _| !key.contains("index") && key != "find-links");
    }
    let words = |key: &str| pip.get(key).into_iter().flat_map(|value| value.split_whitespace());
    let joined = |key: &str| words(key).collect::<Vec<_>>().join(" ");
    // pip passes over a folder that is not there, where uv would fail.
    let links = words("find-links").filter(|link| link.contains("://") || Path::new(link).exists());
    let fallbacks = [
        ("UV_INDEX_URL", joined("index-url")),
        ("UV_EXTRA_INDEX_URL", joined("extra-index-url")),
        ("UV_FIND_LINKS", links.collect::<Vec<_>>().join(",")),
        ("UV_INSECURE_HOST", joined("trusted-host")),
        ("SSL_CERT_FILE", joined("cert")),
        ("SSL_CERT_FILE", env.get("REQUESTS_CA_BUNDLE").cloned().unwrap_or_default()),
        ("SSL_CLIENT_CERT", joined("client-cert")),
        ("HTTP_PROXY", joined("proxy")),
        ("HTTPS_PROXY", joined("proxy")),
        ("PIP_INDEX_URL", uv_index.filter(|_| !pip_has_index).unwrap_or_default()),
    ];
    for (name, value) in fallbacks {
        if !value.is_empty() && !env.keys().any(|set| set.eq_ignore_ascii_case(name)) {
            env.insert(name.into(), value);
        }
    }
    Shared { env, no_index: is_on(pip.get("no-index")) }
}

/// pip's files in its own order of precedence, then its variables.
fn pip_settings(env: &Environment) -> BTreeMap<String, String> {
    let named = env.get("PIP_CONFIG_FILE").map(PathBuf::from);
    let mut files = vec![PathBuf::from("/etc/xdg/pip/pip.conf"), "/etc/pip.conf".into()];
    match named {
        Some(file) if file == Path::new("/dev/null") => files.clear(),
        Some(file) if file.exists() => files.push(file),
        _ => {
            let in_home = [".pip/pip.conf", "Library/Application Support/pip/pip.conf"];
            files.extend(
                env.get("HOME").into_iter().flat_map(|home| in_home.map(|file| Path::new(home).join(file))),
            );
            files.extend(config_home(env).map(|folder| folder.join("pip/pip.conf")));
        }
    }
    let files: Vec<_> = files.iter().filter_map(|file| parse(std::fs::read_to_string(file).ok()?)).collect();
    let written = ["global", "install"]
        .into_iter()
        .flat_map(|section| files.iter().filter_map(move |file| file.get_map_ref().get(section)).flatten())
        .filter_map(|(key, value)| Some((key.as_str(), value.as_ref()?)));
    let set = env.iter().filter_map(|(name, value)| Some((name.strip_prefix("PIP_")?, value)));
    written.chain(set).map(|(key, value)| (key.to_lowercase().replace('_', "-"), value.clone())).collect()
}

fn parse(text: String) -> Option<Ini> {
    let mut file = Ini::new();
    file.set_multiline(true);
    file.set_inline_comment_symbols(Some(&[]));
    file.read(text).ok()?;
    Some(file)
}
