//! Why a token was refused, or keys could not be changed.

pub(crate) const MAX_KEYS_PER_USER: usize = 50;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("this key is unknown or was revoked. Make one with `mcpyard key create NAME`")]
    Unknown,
    #[error("this key has expired. Make or ask for a new one")]
    Expired,
    #[error("this token is unknown, has expired or was revoked. Sign in again")]
    BadToken,
    #[error("this token was issued for another address. Sign in again for this one")]
    WrongAudience,
    #[error("{0} has no role on this hub. Ask whoever runs it for one")]
    NoRole(String),
    #[error("{0} is blocked on this hub. Ask whoever runs it")]
    Blocked(String),
    #[error("the identity provider no longer confirms {0}. Sign in to the hub again")]
    SignedOut(String),
    #[error("the identity provider does not answer, so {0} cannot be confirmed. Try again later")]
    Unconfirmed(String),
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
    #[error("several users have a key of that name. Say whose with --user")]
    Ambiguous,
    #[error("{0} has {MAX_KEYS_PER_USER} keys, which is the limit. Revoke one first")]
    TooMany(String),
    #[error(transparent)]
    BadUser(#[from] yard_config::Invalid),
    #[error("the key {name} in keys.json has a {cause}")]
    BadScope { name: String, cause: yard_config::Invalid },
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
    #[error(transparent)]
    Disk(#[from] yard_os::fs::Error),
}
