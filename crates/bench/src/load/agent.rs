//! A stdio client that acts as a coding agent does: it offers its folder as a root, and reads every list.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use yard_wire::{Era, code};

use super::Client;
use crate::process::Process;

/// Each list's capability, method and key.
const LISTS: [(&str, &str, &str); 4] = [
    ("tools", "tools/list", "tools"),
    ("prompts", "prompts/list", "prompts"),
    ("resources", "resources/list", "resources"),
    ("resources", "resources/templates/list", "resourceTemplates"),
];

pub struct Agent {
    client: Client,
    root: String,
    capabilities: Value,
    last_id: u64,
}

impl Agent {
    /// Launches a server in `folder`, and returns after the handshake.
    pub async fn launch(mut command: Command, folder: &Path) -> Result<Agent> {
        command.current_dir(folder);
        let (client, root) = (Client::spawn(command, Era::Legacy)?, format!("file://{}", folder.display()));
        let mut agent = Agent { client, root, capabilities: Value::Null, last_id: 0 };
        let hello = json!({
            "protocolVersion": "2025-11-25", "capabilities": {"roots": {}}, "clientInfo": {"name": "bench", "version": "1"},
        });
        agent.capabilities = result(agent.request("initialize", hello).await?)?["capabilities"].take();
        agent.write(json!({"method": "notifications/initialized"})).await?;
        Ok(agent)
    }

    pub fn process(&self) -> &Process {
        self.client.process().expect("it was spawned")
    }

    /// The sorted names in each list that the server declares.
    pub async fn lists(&mut self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (capability, method, key) in LISTS {
            let mut params = self.capabilities.get(capability).map(|_| json!({}));
            while let Some(asked) = params.take() {
                let reply = self.request(method, asked).await?;
                // Some servers declare resources and have no method for templates.
                if reply["error"]["code"] == code::METHOD_NOT_FOUND {
                    break;
                }
                let page = result(reply)?;
                let items = page[key].as_array().with_context(|| format!("no {key} in {page}"))?;
                names.extend(items.iter().map(|item| format!("{key}: {}", item["name"])));
                params = page["nextCursor"].as_str().map(|cursor| json!({"cursor": cursor}));
            }
        }
        names.sort();
        Ok(names)
    }

    /// Returns the text of a result that is no error.
    pub async fn call(&mut self, tool: &str, arguments: Value) -> Result<String> {
        let result =
            result(self.request("tools/call", json!({"name": tool, "arguments": arguments})).await?)?;
        ensure!(result["isError"] != true, "the tool failed: {:.600}", result.to_string());
        Ok(result["content"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|block| block["text"].as_str())
            .collect())
    }

    pub async fn ping(&mut self) -> Result<()> {
        result(self.request("ping", json!({})).await?).map(drop)
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        self.write(json!({"id": self.last_id, "method": method, "params": params})).await?;
        loop {
            let message: Value = serde_json::from_slice(&self.client.receive().await?)?;
            match (message["method"].as_str(), message.get("id")) {
                (Some("roots/list"), Some(id)) => {
                    self.write(json!({"id": id, "result": {"roots": [{"uri": self.root}]}})).await?;
                }
                (Some(other), Some(id)) => {
                    self.write(
                        json!({"id": id, "error": {"code": code::METHOD_NOT_FOUND, "message": other}}),
                    )
                    .await?;
                }
                (Some(_), None) => {}
                (None, _) => {
                    ensure!(message["id"] == self.last_id, "an answer to no request: {message}");
                    return Ok(message);
                }
            }
        }
    }

    async fn write(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = json!("2.0");
        self.client.write_line(format!("{message}\n").into()).await
    }
}

fn result(mut reply: Value) -> Result<Value> {
    ensure!(reply["result"].is_object(), "wrong reply: {:.600}", reply.to_string());
    Ok(reply["result"].take())
}
