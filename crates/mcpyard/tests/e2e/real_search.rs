//! The two targets of tool search, on the tools of fourteen real servers.

use yard_testkit::third_party::{npm, pypi, run, tool};
use yard_testkit::{Client, Era, Value, json, offline};

use crate::search::found;
use crate::yard;

const TUNING: &str = include_str!("../../../search/evaluation/tuning.tsv");
const HELD_OUT: &str = include_str!("../../../search/evaluation/held-out.tsv");

/// The name that the tasks know a server by, its package and its program.
const FROM_NPM: [[&str; 3]; 10] = [
    ["brave", "@modelcontextprotocol/server-brave-search@0.6.2", "mcp-server-brave-search"],
    ["context7", "@upstash/context7-mcp@4.7.1", "context7-mcp"],
    ["files", "@modelcontextprotocol/server-filesystem@2026.8.31", "mcp-server-filesystem"],
    ["github", "@modelcontextprotocol/server-github@2025.4.8", "mcp-server-github"],
    ["kubernetes", "mcp-server-kubernetes@4.1.7", "mcp-server-kubernetes"],
    ["maps", "@modelcontextprotocol/server-google-maps@0.6.2", "mcp-server-google-maps"],
    ["memory", "@modelcontextprotocol/server-memory@2026.8.31", "mcp-server-memory"],
    ["notion", "@notionhq/notion-mcp-server@2.5.2", "notion-mcp-server"],
    ["playwright", "@playwright/mcp@0.0.88", "playwright-mcp"],
    ["slack", "@modelcontextprotocol/server-slack@2025.4.25", "mcp-server-slack"],
];
const FROM_PYPI: [[&str; 3]; 4] = [
    ["fetch", "mcp-server-fetch==2026.10.24", "mcp-server-fetch"],
    ["git", "mcp-server-git==2026.10.19", "mcp-server-git"],
    ["redis", "redis-mcp-server==0.5.1", "redis-mcp-server"],
    ["time", "mcp-server-time==2026.10.19", "mcp-server-time"],
];

/// How many tasks have a right tool in first place, how many in the top five, and how many there are.
#[allow(clippy::print_stdout, reason = "the misses are part of the test's report")]
fn score(client: &Client, tasks: &str, tools: &[String]) -> [usize; 3] {
    let mut counts = [0; 3];
    for (task, right) in tasks.lines().filter_map(|line| line.split_once('\t')) {
        let right: Vec<String> = right.split(' ').map(String::from).collect();
        assert!(right.iter().all(|name| tools.contains(name)), "no server offers {right:?}");
        let matches = found(client, json!({"query": task, "limit": 5}));
        let place = matches.iter().position(|name| right.contains(name));
        // Seeing the held-out misses would be tuning on them.
        if place.is_none() && tasks == TUNING {
            println!("missed: {task}: {matches:?}");
        }
        [place == Some(0), place.is_some(), true]
            .iter()
            .zip(&mut counts)
            .for_each(|(hit, count)| *count += usize::from(*hit));
    }
    counts
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn search_lists_a_twentieth_of_the_bytes_and_finds_nine_tools_in_ten() {
    let modules = npm(&FROM_NPM.map(|[_, package, _]| package)).join("node_modules/.bin");
    let from_npm = FROM_NPM.map(|[name, _, program]| (name, modules.join(program)));
    let from_pypi =
        FROM_PYPI.map(|[name, package, program]| (name, pypi(&[package]).join("bin").join(program)));
    let node = tool("node26");
    offline(|| {
        let yard = yard().with_first_on_path(&node);
        // Some refuse to start without a credential. No tool is called.
        let env = json!({"BRAVE_API_KEY": "none", "GOOGLE_MAPS_API_KEY": "none", "SLACK_BOT_TOKEN": "none", "SLACK_TEAM_ID": "none"});
        let entry = |(name, program): &(&str, _)| {
            (name.to_string(), json!({"command": program, "env": env, "startTimeout": "5m"}))
        };
        yard.servers(from_npm.iter().chain(&from_pypi).map(entry).collect::<Value>());
        run(&mut yard.command(&["tools"]));

        let [whole, searching] = [&[][..], &["--search"]].map(|flags| yard.connect(Era::Legacy, flags));
        let tools = whole.tools();
        let [all, few] =
            [&whole, &searching].map(|client| client.result("tools/list", json!({})).to_string().len());
        println!("{} tools take {all} bytes, and {few} with search", tools.len());
        assert!(tools.len() >= 200 && few * 20 < all * 200 / tools.len(), "{}", yard.ok(&["status"]));
        for (set, tasks) in [("tuning", TUNING), ("held-out", HELD_OUT)] {
            let [first, top_five, count] = score(&searching, tasks, &tools);
            println!("{set}: of {count} tasks, {first} first and {top_five} in the top five");
            assert!(top_five * 10 >= count * 9);
        }
    });
}
