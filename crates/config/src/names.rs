//! Rules for the names of servers, variables and headers.

use crate::Invalid;

/// An editor's open folder need not be the working directory of its servers, so its entry hands it over in this
/// variable.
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

/// Whether a variable, header or option of this name usually holds a credential.
pub fn looks_secret(name: &str) -> bool {
    const ANYWHERE: &[&str] =
        &["secret", "password", "passwd", "passphrase", "credential", "authorization", "cookie", "webhook"];
    const WORDS: &[&str] = &["auth", "pat", "pass", "pw", "dsn", "jwt", "bearer", "sig", "signature", "keys"];
    // These say where or how a credential is kept.
    const LAST_WORDS_OF_OTHERS: &[&str] =
        &["file", "path", "dir", "sock", "type", "mode", "method", "enabled"];

    let name = name.to_ascii_lowercase();
    let mut words = name.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    if words.clone().next_back().is_some_and(|last| LAST_WORDS_OF_OTHERS.contains(&last)) {
        return false;
    }
    ANYWHERE.iter().any(|part| name.contains(part))
        || name.ends_with("_pwd")
        || words.any(|word| WORDS.contains(&word) || word.ends_with("key") || word.ends_with("token"))
}
