//! A person at a browser, without its script, and the OAuth client that sends them to the hub.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use crate::http::{Request, Response};

pub struct Browser {
    origin: String,
    /// Who they are at the identity provider.
    subject: String,
    cookies: Mutex<BTreeMap<String, String>>,
    csrf_token: Mutex<String>,
}

#[track_caller]
pub fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let found = text.split_once(start).and_then(|(_, rest)| rest.split_once(end));
    found.unwrap_or_else(|| panic!("no {start}…{end} in: {text}")).0
}

#[track_caller]
pub fn query_parameter(url: &str, name: &str) -> String {
    let found =
        Url::parse(url).unwrap().query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into());
    found.unwrap_or_else(|| panic!("no {name} in {url}"))
}

fn form(url: &str, fields: &[(&str, &str)]) -> Request {
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    Request::new("POST", url).header("content-type", "application/x-www-form-urlencoded").body(body)
}

#[track_caller]
fn location(response: Response) -> String {
    let (found, status) = (response.header("location").map(String::from), response.status);
    found.unwrap_or_else(|| panic!("{status} is no redirect: {}", response.text()))
}

impl Browser {
    pub fn new(origin: &str, subject: &str) -> Browser {
        Browser {
            origin: origin.into(),
            subject: subject.into(),
            cookies: Mutex::default(),
            csrf_token: Mutex::default(),
        }
    }

    /// `path` may also be a whole address.
    pub fn get(&self, path: &str) -> Response {
        self.send(Request::get(&format!("{}{}", self.origin, path.trim_start_matches(&self.origin))))
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        let token = self.csrf_token.lock().clone();
        self.send(form(&format!("{}{path}", self.origin), fields).header("x-csrf-token", &token))
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        let response = self.get(path);
        let (status, text) = (response.status, response.text());
        assert_eq!(status, 200, "{path}: {text}");
        text
    }

    /// Posts a form that must be taken.
    #[track_caller]
    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let response = self.post(path, fields);
        let (status, destination) = (response.status, response.header("location").map(String::from));
        let text = response.text();
        assert!(status < 300, "{path}: {status}: {text}");
        destination.unwrap_or(text)
    }

    fn send(&self, request: Request) -> Response {
        let pairs: Vec<_> =
            self.cookies.lock().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let response = request.header("cookie", &pairs.join("; ")).send();
        let set = response.head.cookies.iter().filter_map(|line| line.split(';').next()?.split_once('='));
        self.cookies.lock().extend(set.map(|(name, value)| (name.into(), value.into())));
        response.header("x-csrf-token").into_iter().for_each(|token| *self.csrf_token.lock() = token.into());
        response
    }

    /// Signs in at the provider's `page`. Returns the hub's address that the provider sends the browser back to.
    #[track_caller]
    pub fn visit_provider(&self, page: &str) -> String {
        location(Request::get(&format!("{page}&login={}", self.subject)).send())
    }

    /// Returns where the hub sends the browser next, or the page that refuses it.
    pub fn come_back(&self, address: &str) -> Result<String, String> {
        let page = self.get(address).text();
        if !page.contains("data-csrf-token") {
            return Err(page);
        }
        *self.csrf_token.lock() = between(&page, "data-csrf-token=\"", "\"").into();
        Ok(between(&page, "data-next=\"", "\"").replace("&#38;", "&"))
    }

    #[track_caller]
    pub fn sign_in(&self) -> Result<String, String> {
        self.come_back(&self.visit_provider(&location(self.get("/sign-in/start"))))
    }

    /// Answers the consent page at `address`, and signs in if it has to. Returns the address that the client is given.
    #[track_caller]
    pub fn decide(&self, address: &str, decision: &str) -> Result<String, String> {
        let page = self.page(address);
        let next = self.submit(
            "/oauth/authorize",
            &[("token", between(&page, "name=\"token\" value=\"", "\"")), ("decision", decision)],
        );
        if next.contains("nonce=") { self.come_back(&self.visit_provider(&next)) } else { Ok(next) }
    }
}

/// An MCP client that has registered with a hub.
pub struct OAuthClient {
    pub origin: String,
    pub id: String,
}

impl OAuthClient {
    pub const REDIRECT_URI: &str = "http://127.0.0.1:9/done";
    pub const VERIFIER: &str = "a-verifier-that-is-at-least-forty-three-letters-long";

    #[track_caller]
    pub fn register(origin: &str, name: &str) -> OAuthClient {
        let metadata = json!({"client_name": name, "redirect_uris": [Self::REDIRECT_URI], "token_endpoint_auth_method": "none"});
        let registered =
            Request::post(&format!("{origin}/oauth/register"), metadata.to_string()).send().json();
        OAuthClient { origin: origin.into(), id: registered["client_id"].as_str().expect("an id").into() }
    }

    /// The consent page, for the MCP endpoint at `path`.
    pub fn authorization_url(&self, path: &str) -> String {
        let parameters = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", Self::REDIRECT_URI),
            ("state", "kept"),
            ("code_challenge", &BASE64.encode(Sha256::digest(Self::VERIFIER))),
            ("code_challenge_method", "S256"),
            ("resource", &format!("{}{path}", self.origin)),
        ];
        Url::parse_with_params(&format!("{}/oauth/authorize", self.origin), parameters).unwrap().into()
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        form(&format!("{}{path}", self.origin), &[fields, &[("client_id", &self.id)]].concat()).send()
    }

    pub fn redeem(&self, code: &str, verifier: &str) -> Value {
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", Self::REDIRECT_URI),
        ];
        self.post("/oauth/token", &fields).json()
    }

    pub fn refresh(&self, tokens: &Value) -> Value {
        let token = tokens["refresh_token"].as_str().expect("a refresh token");
        self.post("/oauth/token", &[("grant_type", "refresh_token"), ("refresh_token", token)]).json()
    }

    /// The tokens for the endpoint at `path`, once the person at `browser` has agreed.
    #[track_caller]
    pub fn join(&self, browser: &Browser, path: &str) -> Value {
        let answer = browser.decide(&self.authorization_url(path), "allow").unwrap();
        self.redeem(&query_parameter(&answer, "code"), Self::VERIFIER)
    }
}
