use yard_testkit::http::Request;
use yard_testkit::process::{Signal, is_alive, wait_gone};
use yard_testkit::replicas::{BALANCER, COUNT, Replicas, origin, ping};
use yard_testkit::{
    Client, ClientOptions, Era, Hub, Value, assert_mentions, json, postgres, wait_for, wait_until,
};

use super::{LOST_STATE, recorded, with_tools};
use crate::yard;

/// The one client's handover, once it is another than `before`.
fn next_handover(replicas: &Replicas, before: &str) -> String {
    let saved = || replicas.database.query(postgres::URL, "SELECT state FROM handovers").trim().to_owned();
    wait_for("a handover is saved", || Some(saved()).filter(|it| it != before))
}

#[test]
fn a_client_finds_its_own_process_and_a_shared_server_runs_once() {
    with_tools(|| {
        let yard = yard();
        let (own, all) = (yard.mock("own", json!({"resources": ["note://1"]})), yard.mock("all", json!({})));
        yard.servers(json!({"own": own.entry(), "all": all.entry_with(json!({"share": "all"}))}));
        let replicas = Replicas::new(&yard).with_volume().started(&[]);
        let eras = [Era::Legacy, Era::Modern, Era::Legacy];
        let clients: Vec<_> = (eras.into_iter().enumerate())
            .map(|(at, era)| {
                replicas.client(
                    at,
                    &replicas.key(&format!("k{at}"), &[]),
                    era.with_capabilities(json!({"elicitation": {}})),
                )
            })
            .collect();
        for round in 0..COUNT {
            for (at, client) in clients.iter().enumerate() {
                assert_eq!(
                    client.json("own-remember", json!({"value": at}))["values"],
                    json!(vec![at; round + 1])
                );
                let together = client.json("all-remember", json!({"value": at}));
                assert_eq!(together["values"].as_array().unwrap().len(), round * COUNT + at + 1);
            }
        }
        assert_eq!(all.starts().into_iter().filter(|pid| is_alive(*pid)).count(), 1);
        wait_until("each call is on record once", || {
            recorded(&replicas, "remember").len() == 2 * COUNT * COUNT
        });

        for (at, client) in clients.iter().enumerate() {
            for tool in ["own-elicit", "all-elicit"] {
                let answer = |asked: &Value| json!({"action": "accept", "content": {"answer": asked["params"]["message"]}});
                let result = client.call_answering(tool, json!({"message": format!("for {at}")}), answer);
                assert_mentions(result, &[&format!("for {at}")]);
            }
        }
        clients[0].listen();
        let uri = clients[0].result("resources/list", json!({}))["resources"][0]["uri"].take();
        clients[0].result("resources/subscribe", json!({"uri": uri}));
        clients[0].call("own-touch", json!({"uri": "note://1"}));
        assert_eq!(clients[0].expect("notifications/resources/updated")["params"]["uri"], uri);

        let token = replicas.key("forger", &[]);
        assert_eq!(ping(BALANCER, &token).header("x-mcpyard-replica", "made.up").send().status, 403);
        // Of three requests in a row, two are passed on.
        for _ in 0..=COUNT {
            assert_eq!(Request::get(&format!("{BALANCER}/x/../replica/ui-link")).send().status, 404);
        }
        for path in ["status", "ui-link", "servers/all"] {
            assert_eq!(
                Request::post(&format!("{BALANCER}/replica/{path}"), "{}").bearer(&token).send().status,
                403
            );
        }
    });
}

#[test]
fn a_client_outlives_its_replica_with_its_files_and_is_told_of_lost_state() {
    with_tools(|| {
        let yard = yard();
        let (own, unused) =
            (yard.mock("own", json!({"resources": ["note://1"]})), yard.mock("unused", json!({})));
        yard.servers(json!({"own": own.entry(), "unused": unused.entry()}));
        let mut replicas = Replicas::new(&yard).with_volume().started(&[]);
        let token = replicas.key("laptop", &["--user", "ana"]);
        let client = replicas.client(1, &token, Era::Legacy);
        let uri = client.result("resources/list", json!({}))["resources"][0]["uri"].take();
        client.result("resources/subscribe", json!({"uri": uri}));
        let subscribed = next_handover(&replicas, "");
        client.call("own-append", json!({"name": "notes", "line": "kept"}));
        next_handover(&replicas, &subscribed);

        let open = Client::http(&format!("{}/mcp", origin(0)), Some(&token), Era::Legacy);
        let call = open.start_call("own-block", json!({"until": yard.path("never")}));
        let old_process = own.wait_call("block");
        replicas.hub(1).process.signal(Signal::STOP);
        assert_mentions(open.reply(&call), &["is not sent again"]);
        // Until then, the third replica too would pass a call to the paused one.
        wait_until("all take it for dead", || !replicas.ok(2, &["status"]).contains(&origin(1)));
        assert_mentions(client.call("own-append", json!({"name": "notes"})), &["kept", LOST_STATE]);
        assert!(!client.call("unused-echo", json!({})).to_string().contains(LOST_STATE));
        client.listen();
        wait_until("the subscription is made again", || own.received("resources/subscribe").len() == 2);

        replicas.hub(1).process.signal(Signal::CONT);
        let returned = Client::http(&format!("{}/mcp", origin(1)), Some(&token), Era::Legacy);
        assert_eq!(returned.pid("own-whoami"), client.pid("own-whoami"));
        wait_gone(old_process);
        assert_eq!(own.calls("block").len(), 1);
    });
}

#[test]
fn a_client_is_told_of_state_that_it_made_just_before_a_crash() {
    with_tools(|| {
        let yard = yard();
        yard.only_mock(json!({}), json!({}));
        let mut replicas = Replicas::new(&yard).with_volume();
        (0..2).for_each(|at| replicas.start(at, &[]));
        let token = replicas.key("laptop", &[]);
        let [first, second] = [0, 1].map(|at| replicas.hub(at).client("/mcp", Some(&token), Era::Legacy));
        first.call("a-remember", json!({"value": 1}));
        replicas.hub(0).process.kill();
        let recall = || second.request("tools/call", json!({"name": "a-recall"})).get("result").cloned();
        assert_mentions(wait_for("it is served elsewhere", recall), &[LOST_STATE]);
    });
}

#[test]
fn a_stateless_call_runs_where_it_lands_unless_more_requests_may_follow() {
    with_tools(|| {
        let yard = yard();
        let stateless = |name, script| yard.mock(name, script).entry_with(json!({"stateless": true}));
        yard.configure(json!({
            "auth": {"roles": {"limited": {"users": ["bo"], "callsPerMinute": 600}, "all": {"users": ["ana"]}}},
            "servers": {
                "plain": stateless("plain", json!({})),
                "links": stateless("links", json!({"resources": ["note://1"]})),
                "own": yard.mock("own", json!({})).entry(),
            },
        }));
        let mut replicas = Replicas::new(&yard).with_volume();
        (0..2).for_each(|at| replicas.start(at, &[]));
        let [ana, bo] = ["ana", "bo"].map(|name| replicas.key(name, &["--user", name]));
        // A replica forwards a call to a tool that it has yet to list.
        ["plain-echo", "links-echo", "own-echo"].iter().for_each(|tool| _ = replicas.ok(1, &["call", tool]));
        let asked = || Era::Modern.with_capabilities(json!({"elicitation": {}}));
        for (token, options, server, runs_where_it_lands) in [
            (&ana, Era::Modern.into(), "plain", true),
            (&ana, Era::Modern.into(), "links", false),
            (&ana, Era::Modern.into(), "own", false),
            (&ana, Era::Legacy.into(), "plain", false),
            (&ana, asked(), "plain", false),
            (&bo, Era::Modern.into(), "plain", false),
        ] {
            assert_eq!(ping(&origin(0), token).send().status, 200);
            let pid = |at| {
                Client::http(&format!("{}/mcp", origin(at)), Some(token), ClientOptions::clone(&options))
                    .pid(&format!("{server}-whoami"))
            };
            assert_eq!(pid(0) != pid(1), runs_where_it_lands, "{server}");
        }
    });
}

#[test]
fn a_wrong_address_or_volume_is_refused_with_its_cause() {
    with_tools(|| {
        let (yard, ok) = (yard(), |it: &Replicas, tool| it.run(0, &["call", tool]));
        let mock = yard.mock("mock", json!({}));
        yard.servers(json!({"keeps": mock.entry(), "plain": mock.entry_with(json!({"stateless": true}))}));
        let mut replicas = Replicas::new(&yard);
        replicas.start(0, &[]);
        ok(&replicas, "plain-echo").success();
        assert_mentions(
            ok(&replicas, "keeps-echo").failure().stdout,
            &["Mount one volume", "stateless: true"],
        );

        let lost = Hub::start(
            &mut replicas.command(2, &["serve", "--port", "0", "--advertise-url", "http://127.0.0.1:9"]),
        );
        lost.process.stderr_after("Correct MCPYARD_ADVERTISE_URL");
        assert_eq!(Request::get(&lost.url("/readyz")).send().status, 503);
        lost.stop();

        yard.folder("replica1/shared");
        replicas.start(1, &[]);
        for _ in ["with none", "with another"] {
            assert_mentions(
                replicas.run(2, &["serve", "--port", "0"]).failure().stderr,
                &["is not the volume"],
            );
            yard.folder("replica2/shared");
        }
        assert_mentions(replicas.ok(0, &["status"]), &["one replica, beside http://127.0.0.1:4002"]);
        let without_url = yard.error(&["key", "list", "--data-dir", yard.path("replica0").to_str().unwrap()]);
        assert_mentions(without_url, &["a replica's data directory", "MCPYARD_DATABASE_URL"]);
    });
}

#[test]
fn a_replica_that_alone_is_cut_off_from_the_database_serves_nothing() {
    with_tools(|| {
        let yard = yard();
        let plain = yard.mock("plain", json!({}));
        yard.servers(json!({"a": yard.mock("a", json!({})).entry(), "plain": plain.entry_with(json!({"stateless": true}))}));
        let mut replicas = Replicas::new(&yard).with_volume();
        let sql = |replicas: &Replicas, sql| replicas.database.query(postgres::URL, sql);
        sql(&replicas, "CREATE ROLE second LOGIN SUPERUSER");
        replicas.start(0, &[]);
        let mut serve = replicas.command(1, &["serve", "--port", "4002"]);
        let cut_off =
            Hub::start(serve.env("MCPYARD_DATABASE_URL", postgres::URL.replace("//postgres", "//second")));
        let token = replicas.key("ci", &[]);
        let process = cut_off.client("/mcp", Some(&token), Era::Legacy).pid("a-whoami");

        replicas.ok(1, &["call", "plain-echo"]);
        let visitors_token = replicas.key("visitor", &[]);
        assert_eq!(ping(&origin(0), &visitors_token).send().status, 200);
        let visitor = cut_off.client("/mcp", Some(&visitors_token), Era::Modern);
        let without_lease = visitor.start_call("plain-block", json!({"until": yard.path("never")}));
        plain.wait_call("block");

        sql(&replicas, "ALTER ROLE second NOLOGIN");
        sql(&replicas, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'second'");
        wait_gone(process);
        assert_mentions(visitor.reply(&without_lease), &["were cancelled"]);
        assert_eq!(Request::get(&cut_off.url("/readyz")).send().status, 503);
        let elsewhere = replicas.hub(0).client("/mcp", Some(&token), Era::Legacy);
        assert_mentions(elsewhere.call("a-whoami", json!({})), &[LOST_STATE]);
        // Nor does an outage for all bring its lease back.
        replicas.database.stop();
        assert_eq!(ping(&cut_off.origin, &token).send().status, 503);
    });
}

#[test]
fn a_users_own_process_stays_when_the_common_one_moves() {
    with_tools(|| {
        let yard = yard();
        yard.only_mock(json!({}), json!({"share": "all", "env": {"TOKEN": "${user.TOKEN:-none}"}}));
        let mut replicas = Replicas::new(&yard).with_volume();
        replicas.start(0, &[]);
        replicas.ok(0, &["call", "a-whoami"]);
        replicas.start(1, &[]);
        let token = replicas.key("laptop", &["--user", "ana"]);
        let ana = replicas.hub(1).client("/mcp", Some(&token), Era::Legacy);
        let before = ana.call("a-remember", json!({"value": 1}));
        replicas.hubs[0].take().unwrap().stop();
        replicas.ok(1, &["call", "a-whoami"]);
        assert_eq!(ana.call("a-recall", json!({})), before);
    });
}
