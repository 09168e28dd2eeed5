//! Many clients, with random kills of servers, proxies and the hub.

mod caller;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use yard_testkit::process::{Signal, signal};
use yard_testkit::{Hub, Running, Yard, json, mock_server, wait_for, wait_until, wait_within};

use super::{MIB, usage};
use caller::Caller;

const KEYS: usize = 20;

struct Soak {
    yard: Yard,
    clients: usize,
    tokens: Vec<String>,
    /// `None` while no hub listens on HTTP.
    url: Mutex<Option<String>>,
    is_resting: AtomicBool,
    tally: Mutex<BTreeMap<&'static str, usize>>,
}

#[derive(Clone, Copy, Debug)]
struct AtRest {
    memory: usize,
    descriptors: usize,
}

#[test]
#[ignore = "takes ten minutes"]
fn ten_minutes_with_two_hundred_clients() {
    let rounds = std::env::var("SOAK_ROUNDS").map_or(5, |rounds| rounds.parse().unwrap());
    soak(200, Duration::from_mins(1), rounds);
}

#[test]
fn a_brief_one() {
    soak(12, Duration::from_millis(2500), 1);
}

/// A leak shows only in a hub that lives on, so the hub is killed only before it warms up.
#[expect(clippy::print_stdout, reason = "the figures are its result")]
fn soak(clients: usize, round: Duration, rounds: usize) {
    let yard = crate::yard().with_timeout("http_session_idle", 5000);
    let remote = Running::start(yard.program(mock_server()).arg(r#"{"port":0}"#));
    let local = |share| {
        let options = json!({"label": yard.home()}).to_string();
        json!({"command": mock_server(), "args": [options], "share": share, "idleTimeout": "5s"})
    };
    let far = json!({"url": remote.stderr_after("listening on "), "share": "all", "idleTimeout": "5s"});
    yard.servers(json!({"auto": local("auto"), "all": local("all"), "own": local("session"), "far": far}));
    let tokens = (0..KEYS).map(|number| yard.key(&format!("key{number}"), &[])).collect();
    let (url, is_resting, tally) = Default::default();
    let (soak, mut rng) = (Soak { yard, clients, tokens, url, is_resting, tally }, Rng::with_seed(1));

    let mut hub = soak.serve();
    let cold = soak.rest(&hub);
    soak.storm(&mut hub, round * 4, true, &mut rng);
    soak.storm(&mut hub, round, false, &mut rng);
    let warm = soak.rest(&hub);
    println!("new hub: {cold:?}\nwarmed up: {warm:?}");
    let mut end = warm;
    for number in 1..=rounds {
        soak.storm(&mut hub, round, false, &mut rng);
        end = soak.rest(&hub);
        println!("round {number}: {end:?}");
    }
    let tally = soak.tally.lock();
    println!("{tally:#?}");

    assert_eq!(end.descriptors, cold.descriptors);
    assert!(end.memory < warm.memory + 2 * MIB);
    assert!(tally["calls answered"] > tally.get("calls failed").copied().unwrap_or(0));
    assert!(!hub.stop().success().stderr.contains("panicked"));
}

impl Soak {
    fn count(&self, what: &'static str) {
        *self.tally.lock().entry(what).or_default() += 1;
    }

    fn serve(&self) -> Hub {
        let hub = wait_for("`serve` has taken over", || {
            let mut process = Running::start(&mut self.yard.command(&["serve", "--port", "0"]));
            wait_until("it listens or gives up", || {
                process.stderr().contains("listening on") || process.has_exited()
            });
            if process.has_exited() {
                // A proxy was first, and its hub holds state by now.
                self.yard.run(&["stop"]);
                return None;
            }
            Some(Hub { origin: process.stderr_after("listening on "), process })
        });
        *self.url.lock() = Some(hub.url("/mcp"));
        hub
    }

    fn storm(&self, hub: &mut Hub, length: Duration, kills_hub: bool, rng: &mut Rng) {
        self.is_resting.store(false, Relaxed);
        std::thread::scope(|scope| {
            for number in 0..self.clients {
                let caller = Caller::new(self, number, rng.fork());
                scope.spawn(move || caller.keep_calling());
            }
            let _rest = EndOfStorm(&self.is_resting);
            let began = Instant::now();
            for round in (0..).take_while(|_| began.elapsed() < length) {
                std::thread::sleep(Duration::from_millis(rng.u64(..3000)));
                if kills_hub && (round == 1 || rng.u8(..12) == 0) {
                    *self.url.lock() = None;
                    hub.process.kill();
                    self.count("hubs killed");
                    *hub = self.serve();
                } else {
                    self.kill_a_server(rng);
                }
            }
        });
    }

    fn kill_a_server(&self, rng: &mut Rng) {
        let server = self
            .yard
            .server(rng.choice(["auto", "auto", "auto", "own", "own", "own", "own", "all"]).unwrap());
        if let Some(pid) =
            rng.choice(server["processes"].as_array().unwrap()).and_then(|it| it["pid"].as_u64())
        {
            signal(pid as u32, Signal::KILL);
            self.count("servers killed");
        }
    }

    /// Waits until nothing is left of the clients, nor any process of this hub or an earlier one.
    fn rest(&self, hub: &Hub) -> AtRest {
        // A server that was killed often may have minutes to go until its next try.
        wait_within(Duration::from_mins(6), "no session, connection or retry is left", || {
            let status = self.yard.status();
            let is_idle =
                |server: &yard_testkit::Value| server["state"] == "idle" && server["processes"] == json!([]);
            // Each key keeps one session, for its requests of the newer era.
            (status["sessions"].as_array().unwrap().len() <= KEYS
                && status["servers"].as_array().unwrap().iter().all(is_idle))
            .then_some(())
        });
        wait_until("no process is left", || usage::processes_naming(self.yard.home().to_str().unwrap()) == 0);
        let (pid, mut since, mut last) = (hub.process.pid(), Instant::now(), (0, 0));
        wait_until("the hub has been still for a while", || {
            let now = (usage::memory(pid), usage::descriptors(pid));
            if std::mem::replace(&mut last, now) != now {
                since = Instant::now();
            }
            since.elapsed() > Duration::from_secs(6)
        });
        AtRest { memory: last.0, descriptors: last.1 }
    }
}

/// Sends the callers home, also when a check has failed.
struct EndOfStorm<'a>(&'a AtomicBool);

impl Drop for EndOfStorm<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
