//! Sets up mcpyard for measuring, with its default settings and a key.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::{Harness, Server, Subject};
use crate::report::MCPYARD;

pub const SERVER_FILE: &str = ".config/mcpyard/mcpyard.yaml";

impl Server {
    pub fn entry(&self) -> (String, Value) {
        (self.name.clone(), json!({"command": self.command[0], "args": self.command[1..]}))
    }
}

impl Harness {
    pub async fn mcpyard(&self, servers: &[Server]) -> Result<Subject> {
        self.mcpyard_with(servers.iter().map(Server::entry).collect()).await
    }

    /// Returns a stopped mcpyard whose tool lists are cached from an earlier run.
    pub async fn mcpyard_with(&self, entries: Map<String, Value>) -> Result<Subject> {
        let mut yard = self.new_mcpyard()?;
        yard.prefix = entries.keys().next().map(|name| format!("{name}-")).unwrap_or_default();
        yard.write_servers(&entries)?;
        yard.key = Some(yard.cli(&["key", "create", "bench"]).await?.trim().into());
        yard.start().await?;
        yard.wait_for_lists().await?;
        yard.hub = None;
        Ok(yard)
    }

    /// Returns an mcpyard that has never run, and has no server file.
    pub fn new_mcpyard(&self) -> Result<Subject> {
        let mut yard = Subject::new(self, MCPYARD)?;
        let program = self.mcpyard.display().to_string();
        yard.serve = vec![program.clone(), "serve".into(), format!("--port={}", yard.port)];
        yard.connect = vec![program, "connect".into()];
        Ok(yard)
    }
}

impl Subject {
    pub fn write_servers(&self, entries: &Map<String, Value>) -> Result<()> {
        let file = serde_json::to_string_pretty(&json!({"servers": entries}))?;
        self.write(SERVER_FILE, &file).map(drop)
    }

    pub async fn cli(&self, arguments: &[&str]) -> Result<String> {
        self.run(&[&[self.serve[0].as_str()], arguments].concat()).await
    }

    pub async fn statuses(&self) -> Result<Vec<Value>> {
        let status: Value = serde_json::from_str(&self.cli(&["status", "--json"]).await?)?;
        status["servers"].as_array().cloned().context("the status has no servers")
    }

    /// Returns the statuses, once every server has been listed.
    pub async fn wait_for_lists(&self) -> Result<Vec<Value>> {
        let start = Instant::now();
        loop {
            let statuses = self.statuses().await?;
            if let Some(failed) = statuses.iter().find(|server| server["state"] == "failed") {
                anyhow::bail!("{} failed: {}", failed["name"], failed["error"]);
            }
            if statuses.iter().all(|server| server["state"] == "ready" || server["state"] == "idle") {
                return Ok(statuses);
            }
            // Asking costs the hub time, so a long wait asks less often.
            tokio::time::sleep(Duration::from_millis(5).max(start.elapsed() / 20)).await;
        }
    }

    pub async fn ensure_nothing_runs(&self) -> Result<()> {
        let statuses = self.statuses().await?;
        ensure!(statuses.iter().all(|server| server["processes"] == json!([])), "a server is running");
        Ok(())
    }
}
