use yard_testkit::browser::{Browser, OAuthClient};
use yard_testkit::http::Request;
use yard_testkit::replicas::{BALANCER, COUNT, Replicas, origin, ping};
use yard_testkit::{AuthServer, Era, IdentityProvider, Running, assert_mentions, at_once, json, wait_until};

use super::{wait_status_everywhere, with_tools};
use crate::yard;

#[test]
fn keys_switches_and_approvals_hold_everywhere_and_calls_outlast_the_database() {
    with_tools(|| {
        let yard = yard();
        let mock =
            yard.only_mock(json!({"tools": ["echo"]}), json!({"stateless": true, "approve": "changes"}));
        let mut replicas = Replicas::new(&yard).started(&[]);
        let tokens: Vec<_> = (0..COUNT).map(|at| replicas.key(&format!("k{at}"), &[])).collect();
        let clients: Vec<_> = (0..COUNT).map(|at| replicas.client(at, &tokens[at], Era::Legacy)).collect();
        let wait_tools =
            |tools: &[&str]| wait_until("all have the list", || clients.iter().all(|it| it.tools() == tools));
        wait_tools(&["a-echo"]);
        replicas.ok(1, &["disable", "a"]);
        wait_tools(&[]);
        replicas.ok(2, &["enable", "a"]);
        wait_tools(&["a-echo"]);

        mock.set("tools", json!(["echo", "whoami"]));
        replicas.ok(0, &["restart", "a"]);
        assert_eq!(clients[0].tools(), ["a-echo"]);
        replicas.ok(1, &["approve", "a", "--yes"]);
        clients.iter().for_each(|client| _ = client.call("a-echo", json!({})));
        wait_tools(&["a-echo", "a-whoami"]);

        replicas.database.stop();
        assert_mentions(
            replicas.run(1, &["key", "revoke", "k0"]).failure().stderr,
            &["the database cannot be used"],
        );
        assert_mentions(
            replicas.run(1, &["disable", "a"]).failure().stderr,
            &["the database cannot be used"],
        );
        // It is refused once the outage has lasted longer than any lease would.
        let page = Request::get(&format!("{BALANCER}/")).send();
        assert_eq!(page.status, 503);
        clients.iter().for_each(|client| {
            assert_mentions(client.call("a-echo", json!({"still": "served"})), &["served"])
        });

        replicas.database.resume();
        replicas.ok(2, &["key", "revoke", "k0"]);
        wait_status_everywhere(&tokens[0], 401);
        wait_status_everywhere(&tokens[1], 200);
    });
}

#[test]
fn a_person_signs_in_through_the_balancer_and_is_blocked_everywhere() {
    with_tools(|| {
        let (yard, provider) = (yard().with_timeout("identity", 3000), IdentityProvider::start());
        provider.set_groups("ana", &["eng"]);
        let entry = yard
            .mock("a", json!({}))
            .entry_with(json!({"stateless": true, "env": {"TOKEN": "${user.TOKEN}"}}));
        yard.configure(json!({
            "http": {"publicUrl": BALANCER},
            "auth": {"oidc": provider.settings(), "roles": {"engineers": {"groups": ["eng"]}}},
            "servers": {"a": entry},
        }));
        let replicas = Replicas::new(&yard).started(&[]);
        let tokens =
            OAuthClient::register(BALANCER, "Test client").join(&Browser::new(BALANCER, "ana"), "/mcp");
        let token = tokens["access_token"].as_str().unwrap();
        let client = replicas.client(2, token, Era::Legacy);
        for (at, value) in [(0, "first-value"), (1, "second-value")] {
            let mut set = Running::start(
                &mut replicas.command(at, &["secret", "set", "TOKEN", "--user", "ana@example.com"]),
            );
            set.write(value.as_bytes()).unwrap();
            set.close_stdin();
            set.finish().success();
            wait_until("her call has the value", || {
                client.request("tools/call", json!({"name": "a-whoami"})).to_string().contains(value)
            });
        }

        // The provider's refresh tokens work once, so two replicas that spent the same one would sign her out.
        let confirmed_at = || replicas.run(1, &["user", "list", "--json"]).success().stdout;
        for _ in 0..2 {
            let before = confirmed_at();
            wait_until("she is confirmed again", || confirmed_at() != before);
            (0..COUNT).for_each(|at| assert_eq!(ping(&origin(at), token).send().status, 200));
        }
        for at in 0..COUNT {
            let link = replicas.ok(at, &["ui", "--no-browser"]);
            assert!(Request::get(link.trim()).send().header("set-cookie").is_some());
        }
        replicas.ok(0, &["user", "block", "ana@example.com"]);
        wait_status_everywhere(token, 401);
    });
}

#[test]
fn one_replica_at_a_time_refreshes_a_servers_token() {
    with_tools(|| {
        let (yard, authority) = (yard(), AuthServer::start(json!({})));
        let remote = yard.mock("a", json!({})).listen();
        authority.guard(&remote);
        yard.servers(json!({"a": {"url": authority.resource()}}));
        let replicas = Replicas::new(&yard).started(&[]);
        let mut login = Running::start(&mut replicas.command(1, &["login", "a", "--no-browser"]));
        let page = yard_testkit::wait_for("the link", || {
            (login.stdout() + &login.stderr())
                .split_whitespace()
                .find(|it| it.contains("/authorize?"))
                .map(String::from)
        });
        Request::get(&authority.approve(&page)).send();
        login.finish().success();
        let clients: Vec<_> = (0..COUNT)
            .map(|at| replicas.client(at, &replicas.key(&format!("k{at}"), &[]), Era::Legacy))
            .collect();
        wait_until("all have the sign-in", || clients.iter().all(|it| it.tools().contains(&"a-echo".into())));
        clients.iter().for_each(|client| _ = client.text("a-echo", json!({})));
        authority.expire_access_tokens();
        at_once(COUNT, |at| {
            assert_mentions(clients[at].call("a-echo", json!({"was": "served"})), &["served"])
        });
        assert_eq!(authority.refreshes(), 1);
    });
}
