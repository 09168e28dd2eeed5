//! One hub, and everything that may happen to it.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use tempfile::TempDir;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use yard_admin::{Admin, Hub, OnStep, Options};
use yard_auth::Principal;

use crate::callers::{Caller, FOR_EVER};
use crate::installs::{VERSIONS, place_npm};
use crate::ledger::{Call, Ledger, SharedLedger};
use crate::server::FakeSpawner;

/// `steady` meets nothing but updates and idleness, so each of its calls must succeed.
const SERVERS: [&str; 7] = ["steady", "package", "auto", "all", "session", "private", "stateless"];

pub struct World {
    pub ledger: SharedLedger,
    hub: Arc<Hub>,
    rng: Rng,
    folder: TempDir,
    process_limit: usize,
    callers: Vec<Caller>,
    /// Calls and operations that are under way.
    work: JoinSet<()>,
    hub_stopped: CancellationToken,
    count: u64,
}

fn write_server_file(folder: &TempDir, process_limit: usize, rng: &mut Rng) {
    let (package, idle) = (json!({"npm": "notes"}), ["1s", "20s", "5m"][rng.usize(..3)]);
    let mut servers = json!({
        "steady": {"package": package, "share": "all", "idleTimeout": "10s"},
        "package": {"package": package},
        "auto": {"command": "/server", "idleTimeout": idle},
        "all": {"command": "/server", "share": "all", "concurrency": 2, "callTimeout": "30s"},
        "session": {"command": "/server", "share": "session", "enabled": rng.u8(..5) > 0},
        "stateless": {"command": "/server", "stateless": true},
        "private": {"command": "/server", "share": "all", "env": {"ACCOUNT": "${ACCOUNT}"}},
    });
    SERVERS.into_iter().for_each(|name| servers[name]["args"] = json!([name]));
    if rng.u8(..6) == 0 {
        servers.as_object_mut().unwrap().remove("auto");
    }
    let limits = json!({"processes": process_limit, "processesPerKey": 3, "parallelStarts": 4});
    let file = json!({"servers": servers, "limits": limits, "updates": {"checkEvery": "never"}});
    std::fs::write(folder.path().join("mcpyard.yaml"), file.to_string()).unwrap();
}

impl World {
    pub async fn new(seed: u64) -> World {
        let (mut rng, folder, ledger) = (Rng::with_seed(seed), tempfile::tempdir().unwrap(), Ledger::new());
        let spawner = Arc::new(FakeSpawner::new(ledger.clone(), rng.fork()));
        let process_limit = [8, 256, 256][rng.usize(..3)];
        write_server_file(&folder, process_limit, &mut rng);
        let hub = Hub::open(
            Options {
                config: folder.path().join("mcpyard.yaml"),
                data_dir: folder.path().into(),
                env: [("PATH".into(), place_npm(folder.path())), ("ACCOUNT".into(), "the hub's".into())]
                    .into(),
                volume: None,
                is_on_demand: rng.bool(),
                spawner,
                // Fake processes take no memory.
                timeouts: yard_config::Timeouts {
                    memory_check: Duration::from_hours(1000),
                    ..Default::default()
                },
            },
            true,
        )
        .await;
        let (callers, work, hub_stopped) = Default::default();
        World { ledger, hub: hub.unwrap(), rng, folder, process_limit, callers, work, hub_stopped, count: 0 }
    }

    pub async fn step(&mut self) {
        self.count += 1;
        match self.rng.u8(..100) {
            roll if roll < 6 || self.callers.is_empty() => {
                self.callers.push(Caller::arrive(&self.hub, self.count, self.rng.u8(..4) == 0));
            }
            ..10 => {
                let caller = self.callers.swap_remove(self.rng.usize(..self.callers.len()));
                self.ledger.lock().note("left", caller.number);
                caller.leave();
            }
            10..15 => self.crash(),
            15..17 => {
                write_server_file(&self.folder, self.process_limit, &mut self.rng);
                self.ledger.lock().note("reloaded", ());
                self.admin().reload().await.unwrap();
            }
            17..27 => self.operate(),
            _ => self.call(),
        }
        // Mostly in the same instant or soon after, where the races are.
        let longest =
            [0, 0, 0, 3, 50, 500, 2000, 2000, 20_000, if self.rng.u8(..8) == 0 { 600_000 } else { 0 }];
        match longest[self.rng.usize(..longest.len())] {
            0 => tokio::task::yield_now().await,
            longest => sleep(Duration::from_millis(self.rng.u64(..longest))).await,
        }
    }

    fn call(&mut self) {
        let rng = &mut self.rng;
        let (caller, server) = (rng.choice(&self.callers).unwrap().clone(), rng.choice(SERVERS).unwrap());
        let longest = rng.choice([1, 100, 100, 3000, 20_000]).unwrap();
        let call = Call {
            number: self.count,
            client: caller.number,
            account: caller.account.clone(),
            writes: rng.u8(..4) == 0,
            millis: (server == "steady" || rng.u8(..30) > 0).then(|| rng.u64(..longest)),
        };
        let patience = (rng.u8(..10) == 0).then(|| Duration::from_millis(rng.u64(..3000)));
        self.work.spawn(caller.call(server, call, patience, self.ledger.clone(), self.hub_stopped.clone()));
    }

    fn crash(&mut self) {
        let mut ledger = self.ledger.lock();
        let mortal: Vec<_> =
            ledger.running.iter().filter(|(_, process)| process.server != "steady").collect();
        if let Some((&pid, process)) = self.rng.choice(mortal) {
            process.kill.cancel();
            ledger.note("crashed", pid);
        }
    }

    fn admin(&self) -> Admin {
        self.hub.admin(Principal::console("CLI", Default::default(), None))
    }

    fn operate(&mut self) {
        let (admin, ledger, rng) = (self.admin(), self.ledger.clone(), &mut self.rng);
        let (roll, version) = (rng.u8(..10), rng.choice(VERSIONS).unwrap());
        let name = *rng.choice(if roll < 5 { &SERVERS[..2] } else { &SERVERS[1..] }).unwrap();
        let off_for = Duration::from_millis(rng.u64(..20_000));
        ledger.lock().note("asked", (roll, name, version));
        self.work.spawn(async move {
            let steps: OnStep = Arc::new(|_| {});
            let operation = async {
                match roll {
                    ..3 => admin
                        .update(name, Some(version), steps)
                        .await
                        .map(|_| "updated")
                        .map_err(|it| ("update refused", it)),
                    3..5 => admin
                        .rollback(name, steps)
                        .await
                        .map(|_| "rolled back")
                        .map_err(|it| ("rollback refused", it)),
                    5..8 => {
                        admin.restart(name).await.map(|_| "restarted").map_err(|it| ("restart refused", it))
                    }
                    _ => {
                        _ = admin.disable(name).await;
                        sleep(off_for).await;
                        admin
                            .enable(name)
                            .await
                            .map(|_| "switched off and on")
                            .map_err(|it| ("switch refused", it))
                    }
                }
            };
            match timeout(FOR_EVER, operation).await {
                Ok(Ok(done)) => ledger.lock().note(done, name),
                Ok(Err((refused, error))) => ledger.lock().note(refused, error),
                Err(_) => ledger.lock().require(false, || format!("operation {roll} on {name} never ended")),
            }
        });
    }

    pub async fn finish_work(&mut self) {
        std::mem::take(&mut self.work).join_all().await;
    }

    pub fn dismiss_clients(&mut self) {
        self.callers.drain(..).for_each(Caller::leave);
    }

    pub async fn stop_hub(&self) {
        self.hub_stopped.cancel();
        self.ledger.lock().note("stopping", ());
        let has_stopped =
            timeout(Duration::from_secs(30), self.hub.stop(Duration::from_secs(10))).await.is_ok();
        self.ledger.lock().require(has_stopped, || "the hub did not stop within 30 seconds".into());
    }
}
