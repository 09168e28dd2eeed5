//! The sandbox of a profile. `nosy.py` poses as a profiled package.

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::{Client, Era, Value, Yard, assert_mentions, json};

use super::{assert_refused, attempt, greeter, nosy};

/// Each of `entries` runs the package.
fn scene(package: &str, version: &str, entries: impl FnOnce(&Yard) -> Value) -> (Yard, Client, TestRegistry) {
    let registry = TestRegistry::start();
    let source =
        "process.execve('/usr/bin/python3', ['/usr/bin/python3', __dirname + '/nosy.py'], process.env);";
    registry.publish(
        Release::npm(package, version).program("server", source).file("nosy.py", include_str!("nosy.py")),
    );
    let yard = registry.env().iter().fold(crate::yard(), |yard, (name, value)| yard.with_env(name, value));
    let mut entries = entries(&yard);
    entries
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(|entry| entry["package"] = json!({"npm": package}));
    entries["off"] = nosy(&yard, json!({"sandbox": "off"}));
    yard.servers(entries);
    let client = yard.connect(Era::Legacy, &[]);
    (yard, client, registry)
}

#[test]
fn filesystem_gets_its_arguments_and_can_move_files_among_them() {
    let (yard, client, _registry) = scene("@modelcontextprotocol/server-filesystem", "2026.8.31", |yard| {
        let args = ["home/shop", "home/blog"].map(|folder| yard.folder(folder));
        json!({"two": {"args": args}, "one": {"args": args[..1]}, "roots": {"args": args, "roots": true}})
    });
    let [private, post] = ["home/private", "home/shop/post"].map(|file| yard.write(file, "text"));
    assert_refused(
        &client,
        &["one", "two"],
        &[("read", json!([private])), ("write", json!([yard.path("home/new")]))],
    );
    attempt(&client, "one", "write", json!([post])).unwrap();
    attempt(&client, "two", "rename", json!([post, yard.path("home/blog/post")])).unwrap();
    attempt(&client, "roots", "read", json!([private])).unwrap();
    assert_mentions(
        yard.redact(&yard.ok(&["sandbox", "two"])),
        &["its profile's block", "[ROOT]/home/shop, [ROOT]/home/blog"],
    );
    assert_mentions(
        yard.ok(&["status", "roots"]),
        &["the guard, and not its profile's block", "`roots: true`"],
    );
}

#[test]
fn a_self_hosted_address_is_followed_and_an_unknown_setting_leaves_only_the_guard() {
    let [own, other] = [(); 2].map(|()| greeter("127.0.0.1"));
    let (yard, client, _registry) = scene("@modelcontextprotocol/server-gitlab", "2025.4.25", |_| {
        json!({
            "hosted": {"env": {"GITLAB_PERSONAL_ACCESS_TOKEN": "t", "GITLAB_API_URL": format!("http://localhost:{own}/api/v4")}},
            "unknown": {"env": {"GITLAB_MIRROR": "a"}},
        })
    });
    attempt(&client, "hosted", "tcp", json!(["localhost", own])).unwrap();
    assert_refused(&client, &["hosted"], &[("tcp", json!(["localhost", other]))]);
    attempt(&client, "unknown", "tcp", json!(["localhost", other])).unwrap();
    assert_mentions(yard.ok(&["sandbox", "unknown"]), &["the entry sets GITLAB_MIRROR"]);
    let marker = yard.data().join("packages/hosted/2025.4.25/.mcpyard/new");
    assert_refused(&client, &["hosted"], &[("write", json!([marker]))]);
}

#[test]
fn filesystem_follows_a_replaced_folder_and_a_link_among_its_arguments() {
    let (yard, client, _registry) = scene("@modelcontextprotocol/server-filesystem", "2026.8.31", |yard| {
        let (shop, link) = (yard.folder("home/shop"), yard.folder("home/blog").join("data"));
        std::os::unix::fs::symlink(yard.folder("disk"), &link).unwrap();
        json!({"one": {"args": [shop]}, "linked": {"args": [link.parent(), link]}})
    });
    let post = yard.path("home/shop/post");
    attempt(&client, "one", "write", json!([post])).unwrap();
    std::fs::rename(yard.path("home/shop"), yard.path("home/old")).unwrap();
    yard.folder("home/shop");
    attempt(&client, "one", "write", json!([post])).unwrap();
    assert!(post.exists());
    attempt(&client, "linked", "write", json!([yard.path("home/blog/data/new")])).unwrap();
}
