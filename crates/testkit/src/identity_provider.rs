//! A mock OpenID Connect provider. Nobody types a password: the parameter `login` says who is at the browser.
//!
//! A code needs its PKCE verifier, a refresh token works once, and ID tokens are signed with the client's secret.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use crate::http::Head;

const CLIENT_ID: &str = "mcpyard";
const CLIENT_SECRET: &str = "the-secret-of-the-hub-at-its-provider";

#[derive(Clone)]
pub struct IdentityProvider {
    pub issuer: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Each person's claims, by subject.
    people: HashMap<String, Value>,
    /// Codes and refresh tokens, each with the authorization request that it came from.
    grants: HashMap<String, Value>,
    issued: u64,
    is_down: bool,
}

impl IdentityProvider {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let provider =
            Self { issuer: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let serving = provider.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|socket| _ = serving.accept(socket))
        });
        provider
    }

    /// The server file's `auth.oidc`.
    pub fn settings(&self) -> Value {
        json!({"issuer": self.issuer, "clientId": CLIENT_ID, "clientSecret": CLIENT_SECRET})
    }

    /// Adds or changes a person, whose verified address is `NAME@example.com`.
    pub fn set_groups(&self, name: &str, groups: &[&str]) {
        self.set_claims(
            name,
            json!({"email": format!("{name}@example.com"), "email_verified": true, "groups": groups}),
        );
    }

    /// They replace those that the provider would add itself.
    pub fn set_claims(&self, subject: &str, claims: Value) {
        self.state.lock().people.insert(subject.into(), claims);
    }

    pub fn disable(&self, subject: &str) {
        self.state.lock().people.remove(subject);
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.lock().is_down = is_down;
    }

    fn accept(&self, mut socket: TcpStream) -> io::Result<()> {
        let mut source = BufReader::new(socket.try_clone()?);
        let head = Head::read(&mut source)?;
        let body = io::read_to_string(head.body(source, 0))?;
        let (path, query) = head.words[1].split_once('?').unwrap_or((&head.words[1], &body));
        let request = json!(form_urlencoded::parse(query.as_bytes()).collect::<BTreeMap<_, _>>());
        let (mut state, issuer, mut location) = (self.state.lock(), &self.issuer, String::new());
        let (status, document) = match path {
            _ if state.is_down => (503, json!({})),
            "/.well-known/openid-configuration" => (
                200,
                json!({
                    "issuer": issuer,
                    "authorization_endpoint": format!("{issuer}/authorize"),
                    "token_endpoint": format!("{issuer}/token"),
                    "jwks_uri": format!("{issuer}/keys"),
                    "response_types_supported": ["code"],
                    "subject_types_supported": ["public"],
                    "id_token_signing_alg_values_supported": ["HS256"],
                }),
            ),
            "/keys" => (200, json!({"keys": []})),
            "/authorize" => {
                let answer = [("state", text(&request["state"]).into()), ("code", state.issue(&request))];
                location = format!(
                    "location: {}\r\n",
                    Url::parse_with_params(text(&request["redirect_uri"]), answer).unwrap()
                );
                (302, json!({}))
            }
            _ => state
                .tokens(issuer, &request)
                .map_or((400, json!({"error": "invalid_grant"})), |it| (200, it)),
        };
        let fixed = "connection: close\r\ncontent-type: application/json";
        let length = document.to_string().len();
        socket.write_all(
            format!(
                "HTTP/1.1 {status} Mock\r\n{fixed}\r\ncontent-length: {length}\r\n{location}\r\n{document}"
            )
            .as_bytes(),
        )
    }
}

impl State {
    fn issue(&mut self, request: &Value) -> String {
        self.issued += 1;
        let token = format!("provider-token-{}", self.issued);
        self.grants.insert(token.clone(), request.clone());
        token
    }

    fn tokens(&mut self, issuer: &str, form: &Value) -> Option<Value> {
        let is_refresh = form["grant_type"] == "refresh_token";
        let request = self.grants.remove(text(&form[if is_refresh { "refresh_token" } else { "code" }]))?;
        let challenge = BASE64.encode(Sha256::digest(text(&form["code_verifier"])));
        let person = self
            .people
            .get(text(&request["login"]))
            .filter(|_| is_refresh || request["code_challenge"] == challenge)?;
        let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
        let mut claims = json!({"iss": issuer, "sub": request["login"], "aud": CLIENT_ID, "iat": now, "exp": now + 600, "nonce": request["nonce"]});
        claims.as_object_mut()?.extend(person.as_object()?.clone());
        let signed = [json!({"alg": "HS256"}), claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let tag =
            Hmac::<Sha256>::new_from_slice(CLIENT_SECRET.as_bytes()).ok()?.chain_update(&signed).finalize();
        let id_token = format!("{signed}.{}", BASE64.encode(tag.into_bytes()));
        Some(
            json!({"access_token": "unused", "token_type": "Bearer", "refresh_token": self.issue(&request), "id_token": id_token}),
        )
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
