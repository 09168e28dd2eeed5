//! Ids.

use sha2::{Digest, Sha256};

pub fn random_id() -> u64 {
    getrandom::u64().expect("the system gives random bytes")
}

/// For an id that is stored, and so may not change with the version of Rust or of a crate.
pub fn stable_id(text: &str) -> u64 {
    u64::from_be_bytes(*Sha256::digest(text).first_chunk().expect("a digest has 32 bytes"))
}

#[test]
fn an_id_is_the_start_of_the_texts_sha_256() {
    assert_eq!(stable_id("abc"), 0xba78_16bf_8f01_cfea);
}
