//! A hub under test, with an empty home of its own.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use yard_wire::Era;

use super::Harness;
use crate::load::{Client, Http};
use crate::process::Process;

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Http,
    Stdio,
}

impl Transport {
    pub const BOTH: [Transport; 2] = [Transport::Http, Transport::Stdio];

    pub fn label(self) -> &'static str {
        if self == Transport::Http { "HTTP" } else { "`connect`" }
    }
}

pub struct Subject {
    pub name: &'static str,
    /// The prefix of its first server's tool names.
    pub prefix: String,
    /// The command that listens on `port`, if any.
    pub serve: Vec<String>,
    /// The command that a stdio client launches, if any.
    pub connect: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
    pub port: u16,
    pub path: &'static str,
    pub key: Option<String>,
    /// How long it is known to keep an idle connection open. `None` means for the whole run.
    pub keep_alive: Option<Duration>,
    pub hub: Option<Process>,
    pub home: TempDir,
    log: PathBuf,
}

impl Subject {
    pub fn new(harness: &Harness, name: &'static str) -> Result<Subject> {
        Ok(Subject {
            name,
            prefix: String::new(),
            serve: Vec::new(),
            connect: Vec::new(),
            environment: vec![("PATH", std::env::var("PATH")?)],
            port: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port(),
            path: "/mcp",
            key: None,
            keep_alive: None,
            hub: None,
            home: tempfile::tempdir()?,
            log: harness.log_path(),
        })
    }

    /// Writes a file in its home, and returns the full path.
    pub fn write(&self, name: &str, text: &str) -> Result<String> {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        fs::write(&path, text)?;
        Ok(path.display().to_string())
    }

    pub fn command(&self, words: &[impl AsRef<str>]) -> Result<Command> {
        let mut command = Command::new(words[0].as_ref());
        command.args(words[1..].iter().map(AsRef::as_ref)).current_dir(&self.home);
        command.env_clear().env("HOME", self.home.path()).envs(self.environment.iter().cloned());
        let log = File::options().create(true).append(true).open(&self.log)?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        Ok(command)
    }

    /// Runs a command to its end and returns what it printed.
    pub async fn run(&self, words: &[impl AsRef<str>]) -> Result<String> {
        let mut command = tokio::process::Command::from(self.command(words)?);
        let child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let output = child.wait_with_output().await?;
        let (status, said) = (output.status, String::from_utf8(output.stdout)?);
        ensure!(status.success(), "{:?} ended with {status}\n{said:.4000}", command.as_std().get_args());
        Ok(said)
    }

    /// Starts the hub, and returns once its port accepts connections.
    pub async fn start(&mut self) -> Result<()> {
        if self.serve.is_empty() {
            return Ok(());
        }
        let hub = self.hub.insert(Process::spawn(&mut self.command(&self.serve)?)?);
        while TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_err() {
            ensure!(hub.child.try_wait()?.is_none(), "{} ended before it listened", self.name);
            // Tokio's timer would add up to two milliseconds.
            std::thread::sleep(Duration::from_micros(250));
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    pub fn hub(&self) -> Result<&Process> {
        self.hub.as_ref().with_context(|| format!("{} is not running", self.name))
    }

    pub async fn client(&self, transport: Transport, era: Era) -> Result<Client> {
        let client = match transport {
            Transport::Http => {
                let mut http = Http::open(self.port, self.path, self.key.as_deref()).await?;
                http.keep_alive = self.keep_alive;
                Client::over_http(http, era).await
            }
            Transport::Stdio => Client::launch(self.command(&self.connect)?, era).await,
        };
        client.with_context(|| format!("connecting to {}", self.name))
    }

    pub async fn clients(&self, count: usize, transport: Transport, era: Era) -> Result<Vec<Client>> {
        let mut clients = Vec::new();
        for _ in 0..count {
            clients.push(self.client(transport, era).await?);
        }
        Ok(clients)
    }
}
