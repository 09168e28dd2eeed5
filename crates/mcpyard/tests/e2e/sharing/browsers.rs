//! Children that detach themselves, and Playwright's profile for each folder.

use yard_testkit::process::{Signal, signal, wait_gone};
use yard_testkit::{Client, Era, Yard, is_alive, json, wait_until};

use super::connect_in;
use crate::yard;

/// A mock with this package among its arguments gets the protections of its profile.
fn posing_as(package: &str) -> Yard {
    let yard = yard();
    yard.only_mock(json!({"tools": ["whoami", "detach"]}), json!({"args": [package], "cwd": "${workspace}"}));
    yard
}

#[test]
fn a_detached_child_counts_as_its_servers_memory_and_outlives_it() {
    let yard = posing_as("ordinary");
    let client = yard.connect(Era::Legacy, &[]);
    let (server, child) = (client.pid("a-whoami"), client.pid("a-detach"));
    wait_until("it is counted", || {
        yard.server("a")["processes"][0]["memoryBytes"].as_u64() > Some(32_000_000)
    });
    client.close();
    wait_gone(server);
    yard.ok(&["stop"]);
    assert!(is_alive(child));
}

#[test]
fn a_browser_ends_with_its_server_however_that_ends() {
    let endings: [fn(&Yard, Client); 3] = [
        |_, client| client.close(),
        |_, client| signal(client.pid("a-whoami"), Signal::KILL),
        |yard, _client| signal(yard.hub_pid(), Signal::KILL),
    ];
    for end in endings {
        let yard = posing_as("chrome-devtools-mcp@latest");
        let client = yard.connect(Era::Legacy, &[]);
        let browser = client.pid("a-detach");
        wait_until("it runs", || yard.server("a")["processes"][0]["memoryBytes"].as_u64() > Some(32_000_000));
        end(&yard, client);
        wait_gone(browser);
    }
}

#[test]
fn playwright_is_isolated_only_while_another_session_has_the_folders_profile() {
    let yard = posing_as("@playwright/mcp");
    let (one, other) = (yard.folder("one"), yard.folder("other"));
    let is_isolated =
        |client: &Client| client.json("a-whoami", json!({}))["args"].to_string().contains("--isolated");
    let clients = [&one, &one, &other].map(|folder| connect_in(&yard, folder));
    let browser = clients[0].pid("a-detach");
    assert_eq!(clients.each_ref().map(is_isolated), [false, true, false]);
    signal(browser, Signal::KILL);
    wait_gone(browser);
    assert!(!is_isolated(&connect_in(&yard, &one)), "a closed browser leaves the profile free");
    clients[0].pid("a-detach");

    let [first, second, _third] = clients;
    let holder = first.pid("a-whoami");
    first.close();
    wait_gone(holder);
    assert_eq!([&connect_in(&yard, &one), &second].map(is_isolated), [false, true]);
}
