//! Twelve of the most used servers.

use super::{Call, Mix, Server};

pub static MIX: Mix = Mix {
    name: "coding",
    servers: &[
        Server::npx("filesystem", "@modelcontextprotocol/server-filesystem@2026.8.31", &["."]),
        Server::npx("memory", "@modelcontextprotocol/server-memory@2026.8.31", &[])
            .env(&[("MEMORY_FILE_PATH", "{home}/memory.jsonl")]),
        Server::npx("thinking", "@modelcontextprotocol/server-sequential-thinking@2026.8.31", &[]),
        // In its namespace the benchmark is root, for whom Chromium has no sandbox.
        Server::npx(
            "playwright",
            "@playwright/mcp@0.0.88",
            &["--headless", "--executable-path", "{chromium}", "--no-sandbox"],
        ),
        Server::npx("chrome-devtools", "chrome-devtools-mcp@1.17.0", &[]),
        Server::npx("context7", "@upstash/context7-mcp@4.7.1", &[]),
        Server::npx("github", "@modelcontextprotocol/server-github@2025.4.8", &[])
            .env(&[("GITHUB_PERSONAL_ACCESS_TOKEN", "ghp_not_a_token")]),
        Server::npx("postgres", "@modelcontextprotocol/server-postgres@0.6.2", &["{database}"]),
        Server::uvx("git", "mcp-server-git==2026.10.19", &[]),
        Server::uvx("time", "mcp-server-time==2026.10.19", &[]),
        Server::uvx("fetch", "mcp-server-fetch==2026.10.24", &["--allow-private-ips"]),
        Server::npx("desktop-commander", "@wonderwhy-er/desktop-commander@0.3.5", &[]),
    ],
    sessions: [
        [GIT, FILESYSTEM, POSTGRES],
        [GIT, FILESYSTEM_WRITE, PLAYWRIGHT],
        [GIT_WRITE, POSTGRES, THINKING],
        [GIT, FILESYSTEM, FETCH],
        [GIT, POSTGRES, MEMORY],
        [FILESYSTEM, DESKTOP_COMMANDER, FETCH],
        [GIT_WRITE, FILESYSTEM_WRITE, PLAYWRIGHT],
        [GIT, POSTGRES, MEMORY],
        [GIT, FILESYSTEM, THINKING],
        [GIT, POSTGRES, DESKTOP_COMMANDER],
    ],
};

const GIT: Call = Call::new("git", "git_status", r#"{"repo_path": "{worktree}"}"#, "On branch {branch}");
const GIT_WRITE: Call =
    Call::new("git", "git_add", r#"{"repo_path": "{worktree}", "files": ["draft.md"]}"#, "staged")
        .writes("git ls-files --error-unmatch draft.md");
const FILESYSTEM: Call =
    Call::new("filesystem", "read_text_file", r#"{"path": "{worktree}/draft.md"}"#, "Draft of {branch}");
const FILESYSTEM_WRITE: Call = Call::new(
    "filesystem",
    "write_file",
    r#"{"path": "{worktree}/plan.md", "content": "Ship it"}"#,
    "plan.md",
)
.writes("grep 'Ship it' plan.md");
const POSTGRES: Call =
    Call::new("postgres", "query", r#"{"sql": "SELECT name FROM products WHERE id = 1"}"#, "teapot");
const PLAYWRIGHT: Call = Call::new("playwright", "browser_navigate", r#"{"url": "{page}"}"#, "The tea shop");
// Unless it is asked for the raw page, it installs a parser from npm.
const FETCH: Call = Call::new("fetch", "fetch", r#"{"url": "{page}", "raw": true}"#, "The tea shop");
const MEMORY: Call = Call::new("memory", "search_nodes", r#"{"query": "shop"}"#, "Deploys on Tuesdays");
const THINKING: Call = Call::new(
    "thinking",
    "sequentialthinking",
    r#"{"thought": "Read the test first", "thoughtNumber": 1, "totalThoughts": 2, "nextThoughtNeeded": true}"#,
    r#""thoughtHistoryLength": 1"#,
);
const DESKTOP_COMMANDER: Call =
    Call::new("desktop-commander", "read_file", r#"{"path": "{worktree}/draft.md"}"#, "Draft of {branch}");
