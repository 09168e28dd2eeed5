//! Fifty clients call while replicas are restarted, killed and paused, and the database is restarted.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use yard_testkit::http::Response;
use yard_testkit::process::Signal;
use yard_testkit::replicas::{self, COUNT, Replicas};
use yard_testkit::{Client, Era, Running, Value, Yard, json, wait_until};

use super::with_tools;
use crate::yard;

const CLIENTS: usize = 50;
const SERVERS: [&str; 3] = ["own", "stateless", "all"];
const FLAGS: [&str; 2] = ["--drain-delay", "1s"];
/// Between one client's calls, so that fifty leave the machine room for the rest.
const PACE: Duration = Duration::from_millis(250);
/// What the balancer has sent to a paused replica gets no answer.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Load {
    is_over: AtomicBool,
    answered: Vec<AtomicUsize>,
    failures: Mutex<Vec<String>>,
}

impl Load {
    fn call(&self, number: usize, client: &Client) {
        for call in (0..).take_while(|_| !self.is_over.load(SeqCst)) {
            let (tag, server) = (format!("{number}/{call}"), SERVERS[call % SERVERS.len()]);
            let request = client
                .message("tools/call", json!({"name": format!("{server}-echo"), "arguments": {"tag": tag}}));
            let socket = client.post(&request.to_string()).start().unwrap();
            socket.set_read_timeout(Some(PATIENCE)).unwrap();
            let text = Response::read(socket).ok().and_then(|it| it.messages().last()).unwrap_or_default();
            let reply: Value = serde_json::from_str(&text).unwrap_or_default();
            match reply["result"]["structuredContent"].get("tag") {
                Some(echoed) => {
                    assert_eq!((echoed, &reply["id"]), (&json!(tag), &request["id"]));
                    self.answered[number].fetch_add(1, SeqCst);
                }
                None => self.failures.lock().push(format!("{server} {tag}: {text}")),
            }
            std::thread::sleep(PACE);
        }
    }

    /// Enough answers in a row would be one from each server.
    #[track_caller]
    fn wait_all_served(&self) {
        let before: Vec<_> = self.answered.iter().map(|count| count.load(SeqCst)).collect();
        let is_served = |(now, before): (&AtomicUsize, &usize)| now.load(SeqCst) >= before + SERVERS.len();
        wait_until("every client is served", || self.answered.iter().zip(&before).all(is_served));
    }

    /// Makes keys through each replica in turn. Returns the names of those that were acknowledged.
    fn change(&self, yard: &Yard) -> Vec<String> {
        let create = |number: usize| {
            let name = format!("made{number}");
            let made =
                Running::start(&mut replicas::command(yard, number % COUNT, &["key", "create", &name]))
                    .finish();
            std::thread::sleep(PACE);
            made.stdout.starts_with("yard_").then_some(name)
        };
        (0..).take_while(|_| !self.is_over.load(SeqCst)).filter_map(create).collect()
    }
}

/// Ends the load also when an assertion fails.
struct EndOnDrop<'a>(&'a Load);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}

#[test]
fn no_call_is_delivered_twice_no_reply_strays_and_no_change_is_lost() {
    with_tools(|| {
        let yard = yard();
        let mock = yard.mock("mock", json!({"tools": ["echo"]}));
        yard.servers(json!({
            "own": mock.entry(),
            "stateless": mock.entry_with(json!({"stateless": true})),
            "all": mock.entry_with(json!({"share": "all"})),
        }));
        let mut replicas = Replicas::new(&yard).with_volume().started(&FLAGS);
        let client = |number: usize| {
            replicas.client(
                number % COUNT,
                &replicas.key(&format!("k{number}"), &[]),
                [Era::Legacy, Era::Modern][number % 2],
            )
        };
        let clients: Vec<_> = (0..CLIENTS).map(client).collect();
        let load = &Load { answered: clients.iter().map(|_| 0.into()).collect(), ..Load::default() };
        let acknowledged = std::thread::scope(|threads| {
            let end = EndOnDrop(load);
            clients
                .iter()
                .enumerate()
                .for_each(|(number, client)| _ = threads.spawn(move || load.call(number, client)));
            let changes = threads.spawn(|| load.change(&yard));
            load.wait_all_served();
            for at in 0..COUNT {
                replicas.hubs[at].take().unwrap().stop().success();
                replicas.start(at, &FLAGS);
                load.wait_all_served();
            }
            assert_eq!(*load.failures.lock(), [""; 0], "a rolling restart fails no call");

            replicas.hub(0).process.kill();
            load.wait_all_served();
            replicas.start(0, &FLAGS);
            replicas.hub(1).process.signal(Signal::STOP);
            load.wait_all_served();
            replicas.hub(1).process.signal(Signal::CONT);
            load.wait_all_served();
            replicas.database.stop();
            load.wait_all_served();
            replicas.database.resume();
            load.wait_all_served();
            drop(end);
            changes.join().unwrap()
        });

        let (calls, mut seen) = (mock.calls("echo"), BTreeSet::new());
        for tag in calls.iter().map(|call| {
            call.to_string().split(r#""tag":"#).nth(1).unwrap().split('"').nth(1).unwrap().to_owned()
        }) {
            assert!(seen.insert(tag.clone()), "{tag} was delivered twice");
        }
        assert!(seen.len() >= load.answered.iter().map(|count| count.load(SeqCst)).sum());
        let listed = replicas.ok(2, &["key", "list", "--json"]);
        assert!(acknowledged.len() > 10);
        acknowledged
            .iter()
            .for_each(|name| assert!(listed.contains(&format!("\"{name}\"")), "{name} is lost"));
    });
}
