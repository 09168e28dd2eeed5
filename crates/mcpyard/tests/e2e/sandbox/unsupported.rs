//! A machine that refuses user namespaces.

use yard_testkit::{Era, assert_mentions, json, offline};

use super::{attempt, nosy};
use crate::yard;

#[test]
fn the_guard_is_skipped_and_an_entrys_own_block_keeps_its_server_from_starting() {
    offline(|| {
        // The limit is that of the test's own namespace.
        std::fs::write("/proc/sys/user/max_user_namespaces", "0").unwrap();
        let yard = yard();
        let dotenv = yard.write("home/.config/mcpyard/.env", "A=b\n");
        yard.servers(json!({"plain": nosy(&yard, json!({})), "strict": nosy(&yard, json!({"sandbox": {}}))}));
        let client = yard.connect(Era::Legacy, &[]);
        attempt(&client, "plain", "read", json!([dotenv])).unwrap();
        let refusal = attempt(&client, "strict", "getpid", json!([])).unwrap_err();
        assert_mentions(refusal, &["cannot enforce its `sandbox` block", "user namespaces are refused"]);
        for command in ["status", "doctor"] {
            assert_mentions(
                yard.run(&[command]).stdout,
                &["Servers run without the guard, as user namespaces are refused"],
            );
        }
    });
}
