//! A mock OAuth authorization server, which also guards a remote MCP server at `/mcp`.
//!
//! It is strict: it checks PKCE, the redirect and the resource, and a refresh token works once.
//!
//! | Option | Meaning |
//! | --- | --- |
//! | `metadata`, `resourceMetadata` | Members that replace those of each document. `null` removes one |
//! | `answer` | The same for the parameters of the redirect |
//! | `token` | The same for each answer of the token endpoint |
//! | `tokenStatus`, `holdTokens` | The token endpoint fails with this status; waits while this is true |
//! | `clientSecret` | The token endpoint demands it of the client `ours`, in a header |
//! | `needsScope` | `/mcp` answers 403 to a token without this scope |
//! | `movedTo` | `/mcp` redirects there |

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::form_urlencoded;

use crate::http::{Head, Request};
use crate::{Remote, wait_until};

#[derive(Clone)]
pub struct AuthServer {
    pub origin: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    options: Value,
    guarded_port: u16,
    seen: Vec<(String, Value)>,
    issued: u32,
    /// These three map a code or token to the authorization request that it came from.
    codes: HashMap<String, Value>,
    access: HashMap<String, Value>,
    refresh: HashMap<String, Value>,
}

type HttpResponse = (u16, String, Value);

impl AuthServer {
    pub fn start(options: Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { origin, state: Arc::new(Mutex::new(State { options, ..State::default() })) };
        let serving = server.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let server = serving.clone();
                std::thread::spawn(move || server.accept(socket));
            }
        });
        server
    }

    /// Forwards requests that have a valid token to `remote`.
    pub fn guard(&self, remote: &Remote) {
        self.state.lock().guarded_port = remote.port;
    }

    pub fn resource(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    pub fn set(&self, option: &str, value: Value) {
        self.state.lock().options[option] = value;
    }

    /// The parameters of each request to `path` so far, with its `authorization` header.
    pub fn requests(&self, path: &str) -> Vec<Value> {
        let state = self.state.lock();
        state.seen.iter().filter(|(seen, _)| seen == path).map(|(_, request)| request.clone()).collect()
    }

    pub fn refreshes(&self) -> usize {
        self.requests("/token").iter().filter(|request| request["grant_type"] == "refresh_token").count()
    }

    pub fn accepts(&self, token: &str) -> bool {
        self.state.lock().access.contains_key(token)
    }

    pub fn expire_access_tokens(&self) {
        self.state.lock().access.clear();
    }

    pub fn revoke_everything(&self) {
        self.expire_access_tokens();
        self.state.lock().refresh.clear();
    }

    /// Consents as the user would, and gives the address that the browser is then sent to.
    #[track_caller]
    pub fn approve(&self, page: &str) -> String {
        assert!(page.starts_with(&self.origin), "{page} is not a page of {}", self.origin);
        Request::get(page).send().header("location").expect("a redirect").into()
    }

    fn accept(&self, mut socket: TcpStream) -> io::Result<()> {
        let mut source = BufReader::new(socket.try_clone()?);
        let head = Head::read(&mut source)?;
        let body = io::read_to_string(head.body(source, 0))?;
        let (path, query) = head.words[1].split_once('?').unwrap_or((&head.words[1], &body));
        let form = || json!(form_urlencoded::parse(query.as_bytes()).collect::<BTreeMap<_, _>>());
        let mut request = serde_json::from_str(&body).unwrap_or_else(|_| form());
        request["authorization"] = head.get("authorization").into();
        self.state.lock().seen.push((path.into(), request.clone()));
        let (status, headers, document) = match path {
            "/mcp" => match self.challenge(&head) {
                Some(refusal) => refusal,
                None => return self.forward(&head, &body, socket),
            },
            "/authorize" => self.authorize(request),
            "/token" => self.token(&request),
            _ => self.describe(path, request),
        };
        let text = document.to_string();
        let fixed = "connection: close\r\ncontent-type: application/json";
        let length = text.len();
        let head = format!("HTTP/1.1 {status} Mock\r\n{fixed}\r\ncontent-length: {length}\r\n{headers}\r\n");
        socket.write_all((head + &text).as_bytes())
    }

    fn describe(&self, path: &str, mut request: Value) -> HttpResponse {
        let origin = &self.origin;
        let document = match path {
            "/.well-known/oauth-protected-resource/mcp" => self.patched(
                "resourceMetadata",
                json!({"resource": self.resource(), "authorization_servers": [origin], "scopes_supported": ["read"]}),
            ),
            "/.well-known/oauth-authorization-server" => self.patched(
                "metadata",
                json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": format!("{origin}/register"),
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                    "authorization_response_iss_parameter_supported": true,
                }),
            ),
            "/register" => {
                request["client_id"] = "registered-client".into();
                return (201, String::new(), request);
            }
            _ => return (404, String::new(), json!({})),
        };
        (200, String::new(), document)
    }

    fn authorize(&self, request: Value) -> HttpResponse {
        let code = self.issue("code");
        let answer =
            self.patched("answer", json!({"code": code, "state": request["state"], "iss": self.origin}));
        let pairs = answer.as_object().unwrap().iter().map(|(key, value)| (key, value.as_str().unwrap()));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let location = format!("location: {}?{query}\r\n", request["redirect_uri"].as_str().unwrap());
        self.state.lock().codes.insert(code, request);
        (302, location, json!({}))
    }

    fn token(&self, request: &Value) -> HttpResponse {
        wait_until("the token endpoint is let go", || self.state.lock().options["holdTokens"] != true);
        let refuse = |status, error| (status, String::new(), json!({"error": error}));
        if let Some(status) = self.state.lock().options["tokenStatus"].as_u64() {
            return refuse(status as u16, "temporarily_unavailable");
        }
        if let Some(secret) = self.state.lock().options["clientSecret"].as_str()
            && request["authorization"]
                != format!("Basic {}", BASE64_STANDARD.encode(format!("ours:{secret}")))
        {
            return refuse(401, "invalid_client");
        }
        let (access, refresh) = (self.issue("access"), self.issue("refresh"));
        let answer = self.patched(
            "token",
            json!({"access_token": access, "token_type": "Bearer", "expires_in": 3600, "refresh_token": refresh}),
        );
        let text = |name: &str| request[name].as_str().unwrap_or_default();
        let mut state = self.state.lock();
        let consent = match text("grant_type") {
            "refresh_token" if answer["refresh_token"].is_null() => {
                state.refresh.get(text("refresh_token")).cloned()
            }
            "refresh_token" => state.refresh.remove(text("refresh_token")),
            "client_credentials" => Some(request.clone()),
            _ => state.codes.remove(text("code")).filter(|consent| {
                consent["code_challenge"]
                    == BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text("code_verifier")))
                    && consent["redirect_uri"] == request["redirect_uri"]
            }),
        };
        let Some(consent) = consent else { return refuse(400, "invalid_grant") };
        if [&consent, request].iter().any(|asked| asked["resource"] != self.resource()) {
            return refuse(400, "invalid_target");
        }
        state.access.insert(access, consent.clone());
        state.refresh.insert(refresh, consent);
        (200, String::new(), answer)
    }

    fn challenge(&self, head: &Head) -> Option<HttpResponse> {
        let state = self.state.lock();
        if let Value::String(address) = &state.options["movedTo"] {
            return Some((307, format!("location: {address}\r\n"), json!({})));
        }
        let token = head.get("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let has = |consent: &Value, scope| consent["scope"].as_str().is_some_and(|all| all.contains(scope));
        let (status, detail) =
            match (token.and_then(|token| state.access.get(token)), &state.options["needsScope"]) {
                (None, _) => (401, String::new()),
                (Some(consent), Value::String(scope)) if !has(consent, scope.as_str()) => {
                    (403, format!(r#", error="insufficient_scope", scope="{scope}""#))
                }
                _ => return None,
            };
        let metadata = format!("{}/.well-known/oauth-protected-resource/mcp", self.origin);
        Some((
            status,
            format!("www-authenticate: Bearer resource_metadata=\"{metadata}\"{detail}\r\n"),
            json!({}),
        ))
    }

    fn forward(&self, head: &Head, body: &str, mut socket: TcpStream) -> io::Result<()> {
        let request =
            Request::new(&head.words[0], &format!("http://127.0.0.1:{}/mcp", self.state.lock().guarded_port));
        let request = head.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        io::copy(&mut request.body(body).start()?, &mut socket)?;
        socket.shutdown(Shutdown::Write)
    }

    fn issue(&self, kind: &str) -> String {
        let mut state = self.state.lock();
        state.issued += 1;
        format!("secret-{kind}-{}", state.issued)
    }

    fn patched(&self, option: &str, mut document: Value) -> Value {
        let members = document.as_object_mut().unwrap();
        members.extend(self.state.lock().options[option].as_object().cloned().unwrap_or_default());
        members.retain(|_, value| !value.is_null());
        document
    }
}
