//! Signs state that the hub hands to a client and takes back. Anyone can read a token, but only this hub can make one.

use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::ids::random_id;

pub struct TokenSigner(Hmac<Sha256>);

#[derive(Serialize, Deserialize)]
struct Secret {
    secret: String,
}

impl Default for Secret {
    fn default() -> Secret {
        Secret { secret: hex::encode([(); 4].map(|()| random_id().to_le_bytes()).concat()) }
    }
}

impl yard_os::fs::Document for Secret {
    const FORMAT: u32 = 1;
}

impl TokenSigner {
    /// A missing or damaged secret is replaced, as that only ends HTTP sessions and invalidates stored lists.
    pub fn open(data_dir: &Path) -> TokenSigner {
        let path = data_dir.join("seal.json");
        let Secret { secret } = yard_os::fs::load(&path).ok().flatten().unwrap_or_else(|| {
            let fresh = Secret::default();
            _ = yard_os::fs::save(&path, &fresh);
            fresh
        });
        TokenSigner::new(&secret)
    }

    /// For replicas, which must all end up with one secret. It blocks.
    pub fn open_shared(data_dir: &Path) -> Result<TokenSigner, yard_os::fs::Error> {
        yard_os::fs::update(&data_dir.join("seal.json"), |Secret { secret }| TokenSigner::new(secret))
    }

    fn new(secret: &str) -> TokenSigner {
        TokenSigner(Hmac::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length"))
    }

    fn mac(&self, value: &impl Serialize) -> Hmac<Sha256> {
        self.0.clone().chain_update(serde_json::to_vec(value).expect("plain data"))
    }

    /// A keyed hash: equal values can be recognised, but a value cannot be guessed from it.
    pub fn fingerprint(&self, value: &impl Serialize) -> String {
        hex::encode(&self.mac(value).finalize().into_bytes()[..16])
    }

    /// The token verifies only with the same `binding`.
    pub fn sign(&self, content: &impl Serialize, binding: &impl Serialize) -> String {
        let content = BASE64.encode(serde_json::to_vec(content).expect("plain data"));
        let tag = BASE64.encode(self.mac(&(binding, &content)).finalize().into_bytes());
        format!("{content}.{tag}")
    }

    pub fn verify<T: DeserializeOwned>(&self, token: &str, binding: &impl Serialize) -> Option<T> {
        let (content, tag) = token.split_once('.')?;
        self.mac(&(binding, content)).verify_slice(&BASE64.decode(tag).ok()?).ok()?;
        serde_json::from_slice(&BASE64.decode(content).ok()?).ok()
    }
}
