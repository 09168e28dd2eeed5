//! The clients, and how their formats differ.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dialect::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    VsCode,
    /// The file that Copilot CLI and VS Code share.
    Copilot,
    Gemini,
    Windsurf,
    Zed,
    OpenCode,
}

impl Client {
    pub const ALL: [Self; 10] = [
        Self::ClaudeCode,
        Self::ClaudeDesktop,
        Self::Codex,
        Self::Cursor,
        Self::VsCode,
        Self::Copilot,
        Self::Gemini,
        Self::Windsurf,
        Self::Zed,
        Self::OpenCode,
    ];

    /// Its name on the command line.
    pub fn id(self) -> &'static str {
        self.names().0
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|client| client.id() == id)
    }

    pub fn title(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::ClaudeCode => ("claude-code", "Claude Code"),
            Self::ClaudeDesktop => ("claude-desktop", "Claude Desktop"),
            Self::Codex => ("codex", "Codex"),
            Self::Cursor => ("cursor", "Cursor"),
            Self::VsCode => ("vscode", "VS Code"),
            Self::Copilot => ("copilot", "Copilot"),
            Self::Gemini => ("gemini", "Gemini CLI"),
            Self::Windsurf => ("windsurf", "Windsurf"),
            Self::Zed => ("zed", "Zed"),
            Self::OpenCode => ("opencode", "OpenCode"),
        }
    }

    /// The path of keys under which `document` lists its servers, or would list them.
    pub(crate) fn section(self, document: &Value) -> &'static [&'static str] {
        let nested = &document["mcp"]["servers"];
        match self {
            // VS Code's settings.json, and the second version of OpenCode's format.
            Self::VsCode | Self::OpenCode if nested.is_object() && !nested["type"].is_string() => {
                &["mcp", "servers"]
            }
            Self::VsCode => &["servers"],
            Self::OpenCode => &["mcp"],
            Self::Codex => &["mcp_servers"],
            Self::Zed => &["context_servers"],
            _ => &["mcpServers"],
        }
    }

    pub(crate) fn dialect(self) -> Dialect {
        match self {
            Self::ClaudeCode => Dialect::Braces,
            Self::Copilot => Dialect::Copilot,
            Self::Gemini => Dialect::Shell,
            Self::Cursor | Self::VsCode | Self::Windsurf => Dialect::Editor,
            Self::OpenCode => Dialect::OpenCode,
            Self::ClaudeDesktop | Self::Codex | Self::Zed => Dialect::Literal,
        }
    }

    /// Whether the client passes its whole environment to its servers, rather than only HOME, PATH and the like.
    pub(crate) fn passes_environment(self) -> bool {
        !matches!(self, Self::ClaudeDesktop | Self::Codex)
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.title())
    }
}
