//! One user's machine: a home, a client's file and a repository, with the hub or without.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, json};

use super::cache::Cache;
use super::mixes::{Call, Mix, Server};
use super::project::Worktree;
use super::services::Services;
use crate::harness::{SERVER_FILE, Subject};
use crate::load::Agent;
use crate::process::tree::{self, Tree};

const CLIENT_FILE: &str = ".claude.json";

/// The names in each server's lists.
pub type Lists = BTreeMap<String, Vec<String>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientFile {
    mcp_servers: IndexMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    command: String,
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// A client that has launched each of its entries.
pub struct Session {
    worktree: Worktree,
    servers: BTreeMap<String, Connection>,
    pub lists: Lists,
}

struct Connection {
    agent: Agent,
    /// From the launch to the end of the handshake.
    launch_time: Duration,
}

/// PSS in megabytes.
#[derive(Default)]
pub struct Memory {
    pub browsers: f64,
    pub others: f64,
}

pub struct Side<'a> {
    pub sessions: Vec<Session>,
    pub subject: Subject,
    pub checkout: Worktree,
    entries: IndexMap<String, Entry>,
    services: &'a Services,
}

impl<'a> Side<'a> {
    pub async fn new(
        mut subject: Subject,
        mix: &Mix,
        cache: &Cache,
        services: &'a Services,
    ) -> Result<Side<'a>> {
        cache.configure(&mut subject)?;
        subject.environment.extend([("SHELL", "/bin/sh".into()), ("USER", "ada".into())]);
        let file = json!({"mcpServers": Map::from_iter(mix.servers.iter().map(Server::entry))}).to_string();
        subject.write(
            CLIENT_FILE,
            &services.fill_in(&file).replace("{home}", &subject.home.path().to_string_lossy()),
        )?;
        let checkout = Worktree::init(&subject).await?;
        Ok(Side { sessions: Vec::new(), entries: read_entries(&subject)?, subject, checkout, services })
    }

    /// Runs `mcpyard import` in the repository, and leaves the hub stopped.
    pub async fn import(&mut self) -> Result<()> {
        // With no registry the checks would fail, and be repeated in the middle of the day.
        self.subject.write(SERVER_FILE, "updates: { checkEvery: never }\n")?;
        self.subject.start().await?;
        let checkout = self.checkout.path.to_string_lossy();
        let said =
            self.subject.run(&["env", "-C", &checkout, &self.subject.serve[0], "import", "--yes"]).await?;
        self.entries = read_entries(&self.subject)?;
        for (name, entry) in &self.entries {
            ensure!(entry.args.iter().any(|word| word == "connect"), "{name} was not imported:\n{said}");
        }
        self.subject.hub = None;
        Ok(())
    }

    /// Launches and lists every entry at once, as a client does. Those that `calls` need go first, one at a time, so
    /// that no other launch counts in their time.
    pub async fn open(&self, worktree: &Worktree, calls: &[Call]) -> Result<Session> {
        let mut opened = Vec::new();
        for call in calls {
            opened.push(self.launch(worktree, call.server).await?);
        }
        let others = self.entries.keys().filter(|name| calls.iter().all(|call| call.server != *name));
        opened.extend(try_join_all(others.map(|name| self.launch(worktree, name))).await?);
        let (servers, lists) =
            opened.into_iter().map(|(name, server, names)| ((name.clone(), server), (name, names))).unzip();
        Ok(Session { worktree: worktree.clone(), servers, lists })
    }

    async fn launch(&self, worktree: &Worktree, name: &str) -> Result<(String, Connection, Vec<String>)> {
        let entry = self.entries.get(name).with_context(|| format!("no entry is named {name}"))?;
        let mut command = self.subject.command(&[&entry.command])?;
        command.args(&entry.args).envs(&entry.env);
        let start = Instant::now();
        let mut agent =
            Agent::launch(command, &worktree.path).await.with_context(|| format!("launching {name}"))?;
        let launch_time = start.elapsed();
        let names = agent.lists().await.with_context(|| format!("listing {name}"))?;
        Ok((name.into(), Connection { agent, launch_time }, names))
    }

    /// Makes a call and checks it. Returns its time, with that of its entry's launch.
    pub async fn first_answer(&mut self, session: usize, call: &Call) -> Result<Duration> {
        let Session { worktree, servers, .. } = &mut self.sessions[session];
        let server = servers.get_mut(call.server).context("the session lacks the server")?;
        let arguments = serde_json::from_str(&worktree.fill_in(&self.services.fill_in(call.arguments)))?;
        let start = Instant::now();
        let answer = server.agent.call(call.tool, arguments).await?;
        let elapsed = start.elapsed();
        ensure!(answer.contains(&worktree.fill_in(call.answer)), "wrong answer: {answer:.600}");
        if let Some(effect) = call.effect {
            worktree.shell(&self.subject, effect).await.context("the write had no effect")?;
        }
        Ok(server.launch_time + elapsed)
    }

    /// The hub, each session's processes and all their descendants. Fails if a session has lost a server.
    pub async fn memory(&mut self) -> Result<Memory> {
        let mut memory = Memory::default();
        for (program, bytes) in self.tree().memory()? {
            *if program.starts_with("chrom") { &mut memory.browsers } else { &mut memory.others } +=
                bytes / 1e6;
        }
        for (name, server) in self.sessions.iter_mut().flat_map(|session| &mut session.servers) {
            server.agent.ping().await.with_context(|| format!("pinging {name}"))?;
        }
        Ok(memory)
    }

    fn tree(&self) -> Tree {
        let launched = self.sessions.iter().flat_map(|session| session.servers.values());
        let launched = launched.map(|server| server.agent.process()).chain(&self.subject.hub);
        Tree::of(
            launched.map(|process| process.pid()).chain(tree::children_with_home(self.subject.home.path())),
        )
    }
}

fn read_entries(subject: &Subject) -> Result<IndexMap<String, Entry>> {
    let file: ClientFile = serde_json::from_slice(&fs::read(subject.home.path().join(CLIENT_FILE))?)?;
    Ok(file.mcp_servers)
}

impl Drop for Session {
    /// A server that outlived its runner would count in later readings.
    fn drop(&mut self) {
        Tree::of(self.servers.values().map(|server| server.agent.process().pid())).kill();
    }
}

impl Drop for Side<'_> {
    fn drop(&mut self) {
        self.sessions.clear();
        self.subject.hub = None;
        self.tree().kill();
    }
}
