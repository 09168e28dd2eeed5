//! Why a token was refused, or keys could not be changed.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("this key is unknown or was revoked. Make one with `mcpyard key create NAME`")]
    Unknown,
    #[error("no key can be checked: {0}. Then run `mcpyard reload`")]
    Damaged(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a key's name takes 1 to 64 letters, digits, `_`, `-`, `.` and `@`, as in `laptop`")]
    BadName,
    #[error("there is already a key named {0}. Choose another name, or run `mcpyard key revoke {0}` first")]
    Taken(String),
    #[error("there is no key of that name. `mcpyard key list` shows them")]
    NotFound,
    #[error("the key {name} in keys.json has a {cause}")]
    BadScope { name: String, cause: yard_config::Invalid },
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
    #[error(transparent)]
    Disk(#[from] yard_os::fs::Error),
}
