//! Encrypts what is secret in a database.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Salt};
use serde::{Deserialize, Serialize};

pub const SECRET_KEY_VARIABLE: &str = "MCPYARD_SECRET_KEY";
const MIN_KEY_CHARS: usize = 32;

pub struct Cipher(LessSafeKey);

#[derive(Serialize, Deserialize)]
struct KeyFile {
    key: String,
}

impl yard_os::fs::Document for KeyFile {
    const FORMAT: u32 = 1;
}

impl Cipher {
    pub fn new(key: &str) -> Result<Cipher, String> {
        if key.trim().len() < MIN_KEY_CHARS {
            return Err(format!(
                "{SECRET_KEY_VARIABLE} needs at least {MIN_KEY_CHARS} random characters. `openssl rand -hex 32` makes some"
            ));
        }
        let secret = Salt::new(HKDF_SHA256, b"mcpyard").extract(key.trim().as_bytes());
        let derived =
            secret.expand(&[b"users"], &CHACHA20_POLY1305).expect("the length is the algorithm's own");
        Ok(Cipher(LessSafeKey::new(UnboundKey::from(derived))))
    }

    /// With the key that the hub has made, if it has made one.
    pub fn from_file(path: &Path) -> Result<Option<Cipher>, String> {
        let file: Option<KeyFile> = yard_os::fs::load(path).map_err(|error| error.to_string())?;
        file.map(|file| Cipher::new(&file.key)).transpose()
    }

    pub fn create_file(path: &Path) -> Result<Cipher, String> {
        let file = KeyFile { key: hex::encode(random::<32>()) };
        yard_os::fs::save(path, &file).map_err(|error| error.to_string())?;
        Cipher::new(&file.key)
    }

    /// It decrypts only with the same `context`, so that no row can be moved to another user.
    pub fn encrypt(&self, context: &str, text: &str) -> String {
        let (nonce, mut bytes) = (random::<NONCE_LEN>(), text.as_bytes().to_vec());
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(context), &mut bytes)
            .expect("a credential is far below the algorithm's limit");
        BASE64.encode([&nonce[..], &bytes].concat())
    }

    pub fn decrypt(&self, context: &str, encrypted: &str) -> Option<String> {
        let mut bytes = BASE64.decode(encrypted).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let text =
            self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(context), rest).ok()?;
        String::from_utf8(text.to_vec()).ok()
    }
}

fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    bytes
}

#[test]
fn a_text_decrypts_only_with_its_key_and_its_context() {
    let [one, other] = ["a", "b"].map(|letter| Cipher::new(&letter.repeat(32)).unwrap());
    let encrypted = one.encrypt("ana TOKEN", "secret");
    assert_eq!(one.decrypt("ana TOKEN", &encrypted).as_deref(), Some("secret"));
    assert_eq!([one.decrypt("bob TOKEN", &encrypted), other.decrypt("ana TOKEN", &encrypted)], [None, None]);
    assert_ne!(encrypted, one.encrypt("ana TOKEN", "secret"));
}
