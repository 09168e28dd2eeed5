//! One hub for several people. What needs real clients and a real provider is in `real_teams`.

mod access;
mod control;
mod credentials;
mod identity;
#[cfg(target_os = "linux")]
mod isolation;
mod oauth;
mod setup;

use std::io::Write;
use std::ops::Deref;
use std::process::Stdio;

use yard_testkit::browser::{Browser, OAuthClient};
use yard_testkit::http::Request;
use yard_testkit::{Client, Era, Hub, IdentityProvider, Mock, Value, Yard, json};

/// A hub with an identity provider. `ana` and `bob` are engineers, `root` is an admin, and `nobody` has no role.
struct Team {
    hub: Hub,
    yard: Yard,
    provider: IdentityProvider,
    client: OAuthClient,
    /// It is behind `open`, `closed` and `own`. Engineers lack `closed`, and `own` takes `${user.TOKEN}`.
    mock: Mock,
    file: Value,
}

impl Deref for Team {
    type Target = Yard;

    fn deref(&self) -> &Yard {
        &self.yard
    }
}

impl Team {
    fn new() -> Team {
        Team::within(crate::yard())
    }

    fn within(yard: Yard) -> Team {
        let provider = IdentityProvider::start();
        for (name, group) in [("ana", "eng"), ("bob", "eng"), ("root", "platform"), ("nobody", "sales")] {
            provider.set_groups(name, &[group]);
        }
        let mock = yard.mock("mock", json!({"prompts": ["greet"], "resources": ["note://1"]}));
        let hub = yard.serve(&[]);
        let file = json!({
            "http": {"publicUrl": hub.origin},
            "auth": {
                "oidc": provider.settings(),
                "acceptSharedFiles": !cfg!(target_os = "linux"),
                "roles": {
                    "platform": {"groups": ["platform"], "admin": true},
                    "engineers": {"groups": ["eng"], "servers": ["open", "own", "remote"], "deny": ["open-crash"]},
                },
            },
            "servers": {
                "open": mock.entry(),
                "closed": mock.entry(),
                "own": mock.entry_with(json!({"env": {"TOKEN": "${user.TOKEN}"}})),
            },
        });
        yard.configure(&file);
        yard.ok(&["reload"]);
        let client = OAuthClient::register(&hub.origin, "Test client");
        Team { hub, yard, provider, client, mock, file }
    }

    fn edit(&mut self, change: impl FnOnce(&mut Value)) {
        change(&mut self.file);
        self.yard.configure(&self.file);
        self.ok(&["reload"]);
    }

    fn browser(&self, name: &str) -> Browser {
        Browser::new(&self.hub.origin, name)
    }

    /// A browser that has signed in, and the access token of a client that it has let in.
    #[track_caller]
    fn join(&self, name: &str) -> (Browser, String) {
        let browser = self.browser(name);
        let token = access_token(&self.client.join(&browser, "/mcp"));
        (browser, token)
    }

    #[track_caller]
    fn session(&self, token: &str) -> Client {
        self.hub.client("/mcp", Some(token), Era::Legacy)
    }

    fn status_of(&self, token: &str) -> u16 {
        ping(&self.hub, "/mcp", token).send().status
    }
}

#[track_caller]
fn access_token(tokens: &Value) -> String {
    tokens["access_token"].as_str().unwrap_or_else(|| panic!("no token in {tokens}")).into()
}

fn ping(hub: &Hub, path: &str, token: &str) -> Request {
    Request::post(&hub.url(path), r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#).bearer(token)
}

#[track_caller]
pub fn set_secret(yard: &Yard, user: &str, name: &str, value: &str) {
    let mut command = yard.command(&["secret", "set", name, "--user", user]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(value.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
}

/// The activity record as lines of `user: action or tool: cause`.
fn activity(yard: &Yard) -> String {
    let events = yard.run(&["activity", "--json", "-n", "1000"]).success().json()["events"].take();
    let line = |event: &Value| {
        ["user", "name", "error"].map(|key| event[key].as_str().unwrap_or_default()).join(": ") + "\n"
    };
    events.as_array().unwrap().iter().map(line).collect()
}
