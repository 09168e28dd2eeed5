//! An entry's own block on macOS.

use yard_testkit::{Era, json};

use super::{assert_refused, attempt, greeter, nosy};
use crate::yard;

#[test]
fn a_block_confines_files_and_the_network() {
    let yard = yard();
    let [private, manual] = ["home/private", "docs/manual"].map(|file| yard.write(file, "text"));
    let [allowed, other] = [(); 2].map(|()| greeter("127.0.0.1"));
    // The system's `python3` only leads to one among the developer tools.
    let python = yard_testkit::third_party::tool("python313").join("python3").canonicalize().unwrap();
    let entry = |sandbox| nosy(&yard, json!({"command": python, "sandbox": sandbox}));
    let block = json!({"read": [yard.path("docs")], "network": [format!("localhost:{allowed}")]});
    yard.servers(json!({"off": entry(json!("off")), "a": entry(block)}));
    let client = yard.connect(Era::Legacy, &[]);
    assert_refused(
        &client,
        &["a"],
        &[("read", json!([private])), ("write", json!([manual])), ("tcp", json!(["127.0.0.1", other]))],
    );
    attempt(&client, "a", "read", json!([manual])).unwrap();
    attempt(&client, "a", "tcp", json!(["127.0.0.1", allowed])).unwrap();
}
