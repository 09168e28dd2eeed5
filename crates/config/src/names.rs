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

pub fn is_proxy_variable(name: &str) -> bool {
    let names = ["http_proxy", "https_proxy", "all_proxy", "no_proxy", "node_use_env_proxy"];
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}
