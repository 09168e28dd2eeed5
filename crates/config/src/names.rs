//! Rules for the names of servers, variables and headers.

use crate::Invalid;

/// The variable in which an editor passes its open folder to `connect`, whose working directory may be elsewhere.
pub const WORKSPACE_FOLDER: &str = "MCPYARD_WORKSPACE_FOLDER";

pub fn check_server_name(name: &str) -> Result<(), Invalid> {
    if name.eq_ignore_ascii_case("yard") {
        return Err("the name `yard` is the hub's own. Choose another".into());
    }
    let legal = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    match legal && (1..=64).contains(&name.len()) {
        true => Ok(()),
        false => Err("a server's name is 1 to 64 letters (a to z), digits, `_` or `-`. Rename it".into()),
    }
}

/// Whether `${name}` refers to a variable.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// For the variable `user.NAME`, the name of that secret.
pub fn user_secret(variable: &str) -> Option<&str> {
    variable.strip_prefix("user.").filter(|name| is_variable_name(name))
}

/// Returns the name in lower case.
pub fn check_user_name(name: &str) -> Result<String, Invalid> {
    let is_legal = |letter: char| letter.is_alphanumeric() || "_-.@+'#".contains(letter);
    match (1..=100).contains(&name.chars().count()) && name.chars().all(is_legal) {
        true => Ok(name.to_lowercase()),
        false => {
            Err("a user's name is 1 to 100 letters, digits, `_`, `-`, `.`, `+` and `@`, as in `ana`".into())
        }
    }
}

pub fn is_loopback(url: &url::Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        Some(url::Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        None => false,
    }
}

pub fn is_proxy_variable(name: &str) -> bool {
    let names = ["http_proxy", "https_proxy", "all_proxy", "no_proxy", "node_use_env_proxy"];
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}
