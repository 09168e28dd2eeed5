//! Tokens read `yard_<id>_<secret>`. The id finds the key, so that checking takes one comparison.

use sha2::{Digest, Sha256};

use crate::Error;

const PREFIX: &str = "yard_";

/// A new id, and a token for it.
pub fn generate() -> Result<(String, String), Error> {
    let mut random = [0; 28];
    getrandom::fill(&mut random).map_err(Error::Random)?;
    let (id, secret) = random.split_at(6);
    let id = hex::encode(id);
    let token = format!("{PREFIX}{id}_{}", hex::encode(secret));
    Ok((id, token))
}

/// Whether it has the form of a key, and so is no access token.
pub fn is_key(token: &str) -> bool {
    token.starts_with(PREFIX)
}

pub fn id_of(token: &str) -> Option<&str> {
    Some(token.strip_prefix(PREFIX)?.split_once('_')?.0)
}

/// A token is too random to be guessed, so a slow hash would add nothing.
pub fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}
