//! State that the hub hands to a client and takes back: readable by anyone, but made only by this hub.

use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

pub struct Seal(Hmac<Sha256>);

#[derive(Serialize, Deserialize)]
struct Secret {
    secret: String,
}

impl yard_os::fs::Document for Secret {
    const FORMAT: u32 = 1;
}

impl Seal {
    /// A lost secret costs only HTTP sessions and stored resources, so a new one replaces it.
    pub(crate) fn open(data_dir: &Path) -> Seal {
        let path = data_dir.join("seal.json");
        let Secret { secret } = yard_os::fs::load(&path).ok().flatten().unwrap_or_else(|| {
            let fresh = Secret { secret: hex::encode([(); 4].map(|()| random_id().to_le_bytes()).concat()) };
            _ = yard_os::fs::save(&path, &fresh);
            fresh
        });
        Seal(Hmac::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length"))
    }

    fn mac(&self, value: &impl Serialize) -> Hmac<Sha256> {
        self.0.clone().chain_update(serde_json::to_vec(value).expect("plain data"))
    }

    /// Tells equal values from different ones, and lets nobody guess at them.
    pub(crate) fn fingerprint(&self, value: &impl Serialize) -> String {
        hex::encode(&self.mac(value).finalize().into_bytes()[..16])
    }

    /// The token opens only with the same `binding`.
    pub fn close(&self, content: &impl Serialize, binding: &impl Serialize) -> String {
        let content = BASE64.encode(serde_json::to_vec(content).expect("plain data"));
        let tag = BASE64.encode(self.mac(&(binding, &content)).finalize().into_bytes());
        format!("{content}.{tag}")
    }

    pub fn unseal<T: DeserializeOwned>(&self, token: &str, binding: &impl Serialize) -> Option<T> {
        let (content, tag) = token.split_once('.')?;
        self.mac(&(binding, content)).verify_slice(&BASE64.decode(tag).ok()?).ok()?;
        serde_json::from_slice(&BASE64.decode(content).ok()?).ok()
    }
}

pub fn random_id() -> u64 {
    getrandom::u64().expect("the system gives random bytes")
}
