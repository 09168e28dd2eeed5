//! A server file or `.env` that a program writes slowly, or serves through a pipe.

use std::fs::{self, File};

use yard_testkit::{Era, Running, assert_mentions, json, wait_until};

use crate::yard;

#[test]
fn a_file_that_is_being_generated_ends_no_process() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"env": {"TOKEN": "${TOKEN}"}}));
    let dotenv = yard.write(yard.config().with_file_name(".env"), "TOKEN=a-token\n");
    let client = yard.connect(Era::Legacy, &[]);
    let own = client.pid("a-whoami");
    let complaint = || yard.status()["hub"]["configError"].take();
    for path in [yard.config(), dotenv] {
        let whole = fs::read(&path).unwrap();
        fs::write(&path, "# generated\n").unwrap();
        wait_until("the hub has seen it empty", || complaint().to_string().contains("is empty"));
        assert_eq!(client.pid("a-whoami"), own);
        fs::write(&path, whole).unwrap();
        wait_until("the hub has read it again", || complaint().is_null());
        assert_eq!(client.call("a-whoami", json!({}))["content"].as_array().unwrap().len(), 1);
    }
    assert_eq!(client.pid("a-whoami"), own);

    File::create(yard.config()).unwrap();
    assert_mentions(yard.ok(&["reload"]), &["a"]);
    assert!(client.tools().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn half_a_file_is_not_applied_while_its_writer_has_it_open() {
    use std::io::Write;

    let yard = yard();
    let entry = yard.mock("a", json!({})).entry();
    let (first, second) = (format!("servers:\n  a: {entry}\n"), format!("  b: {entry}\n  c: {entry}\n"));
    yard.configure(format!("{first}  b: {entry}\n"));
    let client = yard.connect(Era::Legacy, &[]);
    let own = client.pid("b-whoami");
    let mut file = File::create(yard.config()).unwrap();
    file.write_all(first.as_bytes()).unwrap();
    let servers = || yard.status()["servers"].as_array().unwrap().len();
    assert_eq!(servers(), 2);
    file.write_all(second.as_bytes()).unwrap();
    drop(file);
    wait_until("the whole is applied", || servers() == 3);
    assert_eq!(client.pid("b-whoami"), own);
}

#[test]
fn a_named_pipe_is_read_once_it_has_a_writer_and_holds_nothing_up_meanwhile() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    yard.servers(json!({"a": mock.entry_with(json!({"env": {"TOKEN": "${TOKEN}"}})), "b": mock.entry()}));
    let client = yard.connect(Era::Legacy, &[]);
    let pipe = yard.config().with_file_name(".env");
    Running::start(yard.program("mkfifo").arg(&pipe)).finish().success();
    assert_mentions(&yard.status()["hub"]["configError"], &["named pipe"]);
    client.pid("b-whoami");

    fs::write(&pipe, "TOKEN=first-value\n").unwrap();
    wait_until("it is applied", || client.tools().contains(&"a-whoami".into()));
    assert_eq!(client.json("a-whoami", json!({}))["env"]["TOKEN"], "first-value");

    let mut reload = Running::start(&mut yard.command(&["reload"]));
    fs::write(&pipe, "TOKEN=second-value\n").unwrap();
    reload.finish().success();
    assert_eq!(client.json("a-whoami", json!({}))["env"]["TOKEN"], "second-value");
    assert_mentions(yard.error(&["add", "c", "-e", "API_TOKEN=s3cret-value", "--", "true"]), &["named pipe"]);
}
