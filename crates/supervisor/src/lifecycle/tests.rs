//! The state machine under a script of events. No process runs, and the time is a number.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use yard_auth::{Principal, Variables};
use yard_catalog::Catalog;
use yard_config::{Entry, ServerFile};
use yard_wire::{Era, Json, Revision, ServerHello};

use super::claim::{Blocked, LeaseRequest};
use super::event::{Action, Ending, Event, Failure, FoundInstall, Job};
use super::lists::{Availability, Requirement};
use super::phase::STOP_GRACE;
use super::sharing::{HoldKind, UNUSED_TIMEOUT};
use super::{Binding, Lifecycle};
use crate::launch::{Inputs, KeyScope, Launch, ListKey};
use crate::process::Process;
use crate::revision::Pool;

const MINUTE: Duration = Duration::from_mins(1);

struct Script {
    lifecycle: Lifecycle,
    now: Instant,
    /// All that the machine has asked for and no test has looked at yet.
    actions: Vec<Action>,
}

fn entry(keys: &str) -> Arc<Entry> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("servers:\n  a: {{ {keys} }}\n")).unwrap();
    Arc::new(ServerFile::load(file.path()).unwrap().servers["a"].clone())
}

fn session() -> Arc<Principal> {
    Arc::new(Principal::connect(Variables::new(), None))
}

fn catalog() -> Catalog {
    let (capabilities, tool) = (Json::literal(r#"{"tools":{}}"#), Json::literal(r#"{"name":"t"}"#));
    let hello = ServerHello { revision: Revision::NEWEST, capabilities, instructions: None, info: None };
    Catalog::new(hello, [vec![tool], vec![], vec![], vec![]])
}

fn failure() -> Failure {
    Failure { cause: "it exited".into(), remedy: None }
}

impl Script {
    fn new(keys: &str) -> Script {
        let lifecycle = Lifecycle::new(entry(keys), HashSet::default(), Duration::MAX);
        let mut script = Script { lifecycle, now: Instant::now(), actions: Vec::new() };
        script.configure(keys);
        script
    }

    fn send(&mut self, event: Event) {
        self.actions.extend(self.lifecycle.handle(event, self.now));
    }

    fn configure(&mut self, keys: &str) {
        let found = FoundInstall { epoch: self.lifecycle.epoch(), install: None };
        self.send(Event::Configure { entry: entry(keys), is_enabled: true, has_new_values: false, found });
    }

    /// Fires the timer as the driver would, and finds no children.
    fn wait(&mut self, duration: Duration) {
        let end = self.now + duration;
        while let Some(at) = self.lifecycle.timer().filter(|at| *at <= end) {
            self.now = at;
            self.send(Event::Timer);
            let scans = self.take(|action| {
                if let Action::Run(Job::ConfirmIdle(it)) = action { Some(it.clone()) } else { None }
            });
            scans.iter().for_each(|process| self.send(Event::IdleConfirmed(process)));
        }
        self.now = end;
    }

    fn take<T>(&mut self, pick: impl Fn(&Action) -> Option<T>) -> Vec<T> {
        let picked = self.actions.iter().filter_map(&pick).collect();
        self.actions.retain(|action| pick(action).is_none());
        picked
    }

    fn started(&mut self) -> Vec<Arc<Process>> {
        self.take(|action| {
            if let Action::Run(Job::Start { process, .. }) = action { Some(process.clone()) } else { None }
        })
    }

    fn stopped(&mut self) -> Vec<u64> {
        let mut ids =
            self.take(|action| if let Action::Stop(process) = action { Some(process.id) } else { None });
        ids.dedup();
        ids
    }

    fn installs(&mut self) -> Vec<CancellationToken> {
        self.take(|action| {
            if let Action::Run(Job::Install { cancel, .. }) = action { Some(cancel.clone()) } else { None }
        })
    }

    fn pool(&mut self, principal: &Arc<Principal>) -> Arc<Pool> {
        let revision = self.lifecycle.serving().unwrap().clone();
        let key = ListKey {
            is_borrowed: false,
            name: "key".into(),
            is_for_all_values: false,
            folders: KeyScope::This,
        };
        let stored = revision.lists.open(Inputs::default(), vec![key], |_| None);
        self.lifecycle.add_pool(revision, Launch::placeholder(), principal.clone(), stored)
    }

    fn wake(&mut self, pool: &Arc<Pool>) {
        let (binding, principal) = (Binding::Pool(pool.clone()), &pool.first_principal);
        self.send(Event::Wake { binding, principal, requirement: Requirement::AnyList });
    }

    /// A pool whose first process has been listed.
    fn listed(&mut self, principal: &Arc<Principal>) -> (Arc<Pool>, Arc<Process>) {
        let pool = self.pool(principal);
        self.wake(&pool);
        let process = self.started().remove(0);
        self.send(Event::Ready { process: &process, catalog: catalog() });
        (pool, process)
    }

    fn claim(&mut self, pool: &Arc<Pool>, principal: &Arc<Principal>) -> Result<Arc<Process>, Blocked> {
        let request = LeaseRequest { era: Era::PREFERRED, hold: HoldKind::Call, roots: None };
        let claimed = self.lifecycle.claim(pool, principal, request, self.now);
        self.actions.extend(self.lifecycle.take_actions());
        claimed.map(|claimed| claimed.process)
    }

    fn begin_call(&mut self, pool: &Arc<Pool>, principal: &Arc<Principal>, writes: bool) -> Arc<Process> {
        let process = self.claim(pool, principal).ok().expect("a process");
        self.lifecycle.record_call(&process, &principal.owner, writes);
        process
    }

    fn end_call(&mut self, process: &Arc<Process>, principal: &Principal) {
        self.send(Event::Released { process, owner: principal.owner.id, hold: HoldKind::Call });
    }

    fn availability(&self, pool: &Arc<Pool>) -> Availability {
        self.lifecycle.snapshot(&Binding::Pool(pool.clone()), &pool.first_principal).availability
    }
}

#[test]
fn a_process_that_was_only_listed_stops_and_its_list_goes_on_answering() {
    let (mut script, client) = (Script::new("command: x"), session());
    let pool = script.pool(&client);
    assert!(matches!(script.claim(&pool, &client), Err(Blocked::Unlisted)));
    script.wake(&pool);
    script.wake(&pool);
    let started = script.started();
    assert_eq!((started.len(), script.availability(&pool)), (1, Availability::Starting));

    script.send(Event::Ready { process: &started[0], catalog: catalog() });
    assert!(script.actions.iter().any(|action| matches!(action, Action::SaveLists(..))));
    script.wait(UNUSED_TIMEOUT);
    assert_eq!(script.stopped(), [started[0].id]);
    script.send(Event::Ended { process: &started[0], ending: Ending::Stopped });
    script.wake(&pool);
    assert_eq!((script.started().len(), script.availability(&pool)), (0, Availability::Available));
    assert_eq!(script.lifecycle.timer(), None, "an idle server sets no timer");
}

#[test]
fn a_process_stays_through_its_calls_and_longer_after_a_write() {
    for (writes, idle_minutes) in [(false, 5), (true, 120)] {
        let (mut script, client) = (Script::new("command: x"), session());
        let (pool, listed) = script.listed(&client);
        let process = script.begin_call(&pool, &client, writes);
        assert_eq!(process.id, listed.id, "the first client gets the process that was listed");
        script.wait(600 * MINUTE);
        script.end_call(&process, &client);
        script.wait((idle_minutes - 1) * MINUTE);
        assert!(script.stopped().is_empty());
        script.wait(MINUTE);
        assert_eq!(script.stopped(), [process.id]);
    }
}

#[test]
fn each_client_has_its_own_process_until_it_leaves() {
    let (mut script, [one, other]) = (Script::new("command: x"), [session(), session()]);
    let (pool, _) = script.listed(&one);
    let (ones, others) = (script.begin_call(&pool, &one, true), script.begin_call(&pool, &other, true));
    assert_ne!(ones.id, others.id);
    script.send(Event::OwnerLeft(one.owner.id));
    assert_eq!(script.stopped(), [ones.id]);
}

#[test]
fn an_edit_lets_open_calls_finish_within_their_timeout_and_tells_of_the_lost_state() {
    let (mut script, client) = (Script::new("command: x"), session());
    let (old_pool, _) = script.listed(&client);
    let old = script.begin_call(&old_pool, &client, true);
    script.configure("command: x, title: renamed");
    assert!(script.lifecycle.serves(&old_pool.revision), "a title restarts nothing");

    script.configure("command: y");
    assert!(matches!(script.claim(&old_pool, &client), Err(Blocked::Closed)));
    script.wait(4 * MINUTE);
    assert!(script.stopped().is_empty());
    script.wait(MINUTE);
    assert_eq!(script.stopped(), [old.id]);
    let (_, new) = script.listed(&client);
    assert_eq!([(); 2].map(|()| script.lifecycle.take_lost_state(&new, client.owner.id)), [true, false]);
}

#[test]
fn a_server_that_fails_is_retried_with_backoff_in_alternating_eras() {
    let (mut script, client) = (Script::new("command: x"), session());
    let pool = script.pool(&client);
    script.wake(&pool);
    let mut process = script.started().remove(0);
    for seconds in [1, 2, 4] {
        script.send(Event::Ended { process: &process, ending: Ending::NeverReady(failure()) });
        assert_eq!(script.availability(&pool), Availability::Unavailable);
        assert!(matches!(script.claim(&pool, &client), Err(Blocked::Down(_))));
        script.wait(Duration::from_secs(seconds) - Duration::from_millis(1));
        assert!(script.started().is_empty());
        script.wait(Duration::from_millis(1));
        let retry = script.started().remove(0);
        assert_eq!(retry.opening_era, process.opening_era.other());
        process = retry;
    }
    script.send(Event::Ready { process: &process, catalog: catalog() });
    assert_eq!(script.availability(&pool), Availability::Available);
}

#[test]
fn a_crash_of_one_clients_process_is_no_outage_for_another() {
    let (mut script, [one, other]) = (Script::new("command: x"), [session(), session()]);
    let (pool, _) = script.listed(&one);
    let process = script.begin_call(&pool, &one, true);
    script.send(Event::Ended { process: &process, ending: Ending::Crashed(failure()) });
    assert!(matches!(script.claim(&pool, &one), Err(Blocked::Down(_))));
    assert!(script.claim(&pool, &other).is_ok());
}

#[test]
fn a_hold_keeps_the_tools_listed_and_starts_nothing_until_it_ends() {
    let (mut script, client) = (Script::new("command: x"), session());
    let (pool, process) = script.listed(&client);
    script.send(Event::Hold);
    assert_eq!(script.stopped(), [process.id]);
    assert!(matches!(script.claim(&pool, &client), Err(Blocked::Closed)));
    assert_eq!(script.availability(&pool), Availability::Available);

    script.send(Event::Resume(Some(&pool.revision)));
    let resumed = script.lifecycle.serving().unwrap();
    assert!(resumed.id != pool.revision.id && script.lifecycle.is_open(resumed));
}

#[test]
fn a_server_that_is_not_lazy_is_started_again_when_its_process_ends() {
    let (mut script, hub) = (Script::new("command: x, lazy: false"), Arc::new(Principal::hub()));
    let (pool, process) = script.listed(&hub);
    script.send(Event::Bound { binding: Binding::Pool(pool), principal: &hub });
    script.wait(600 * MINUTE);
    assert!(script.stopped().is_empty());
    script.send(Event::Ended { process: &process, ending: Ending::Stopped });
    assert_eq!(script.started().len(), 1);
}

#[test]
fn an_install_begins_on_demand_is_retried_and_is_cancelled_by_a_disable() {
    let (mut script, client) = (Script::new("package: { npm: x }"), session());
    assert!(script.installs().is_empty());
    script.send(Event::Wake {
        binding: Binding::Unbound,
        principal: &client,
        requirement: Requirement::AnyList,
    });
    assert_eq!(script.installs().len(), 1);
    script.send(Event::InstallFailed(Failure { cause: "no network".into(), remedy: None }));
    assert!(
        script.lifecycle.refusal("a", &Binding::Unbound, &client).unwrap().contains("failed: no network")
    );

    script.wait(Duration::from_secs(1));
    let retry = script.installs().remove(0);
    assert!(!retry.is_cancelled());
    script.send(Event::Disable { grace: STOP_GRACE });
    assert!(retry.is_cancelled());
}
