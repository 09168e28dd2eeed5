//! Three replicas as one hub, with real PostgreSQL and HAProxy.

mod chaos;
mod common_state;
mod migrating;
mod routing;

use yard_testkit::replicas::{self, COUNT, Replicas, origin, ping};
use yard_testkit::{Value, offline, wait_until};

const LOST_STATE: &str = "was restarted";

fn with_tools(body: impl FnOnce()) {
    replicas::install();
    offline(body);
}

#[track_caller]
fn wait_status_everywhere(token: &str, status: u16) {
    let what = format!("every replica answers {status}");
    wait_until(&what, || (0..COUNT).all(|at| ping(&origin(at), token).send().status == status));
}

/// The record's rows with this action or tool.
fn recorded(replicas: &Replicas, name: &str) -> Vec<Value> {
    let events = replicas.run(0, &["activity", "--json", "-n", "1000"]).success().json()["events"].take();
    events.as_array().unwrap().iter().filter(|event| event["name"] == name).cloned().collect()
}
