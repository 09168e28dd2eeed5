//! The signed token by which a client with a private key proves itself (RFC 7523).

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Timestamp;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;

use crate::grant::{Client, random_id};

pub(crate) const TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const LIFETIME_SECONDS: i64 = 300;

pub(crate) fn sign(pem: &str, client: &Client, now: Timestamp) -> Result<String, String> {
    let claims = json!({
        "iss": client.id,
        "sub": client.id,
        // The audience is the issuer. With the token endpoint, one authorization server could obtain an assertion for
        // another.
        "aud": client.issuer,
        "iat": now.as_second(),
        "exp": now.as_second() + LIFETIME_SECONDS,
        "jti": random_id(),
    });
    signed(pem, &claims.to_string())
        .ok_or_else(|| "`privateKey` is no P-256 or RSA key in PKCS #8 PEM".into())
}

fn signed(pem: &str, claims: &str) -> Option<String> {
    // A variable often has its line breaks escaped.
    let key = PrivateKeyDer::from_pem_slice(pem.replace("\\n", "\n").as_bytes()).ok()?;
    let (key, random) = (key.secret_der(), SystemRandom::new());
    let content = |algorithm| {
        let header = json!({"alg": algorithm, "typ": "JWT"}).to_string();
        format!("{}.{}", BASE64.encode(header), BASE64.encode(claims))
    };
    if let Ok(key) = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key, &random) {
        let content = content("ES256");
        return Some(format!("{content}.{}", BASE64.encode(key.sign(&random, content.as_bytes()).ok()?)));
    }
    let key = RsaKeyPair::from_pkcs8(key).or_else(|_| RsaKeyPair::from_der(key)).ok()?;
    let (content, mut signature) = (content("RS256"), vec![0; key.public().modulus_len()]);
    key.sign(&RSA_PKCS1_SHA256, &random, content.as_bytes(), &mut signature).ok()?;
    Some(format!("{content}.{}", BASE64.encode(signature)))
}
