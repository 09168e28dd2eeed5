//! Sets of real servers, and what ten sessions ask of them.
//!
//! In their texts, `{worktree}` and `{branch}` stand for the session's, `{home}` for its user's, and `{chromium}`,
//! `{database}` and `{page}` for the [`Services`](super::services::Services).

mod coding;
mod data;

use serde_json::{Map, Value, json};

pub const SESSIONS: usize = 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum MixName {
    Coding,
    Data,
}

impl MixName {
    pub fn mix(self) -> &'static Mix {
        if self == MixName::Coding { &coding::MIX } else { &data::MIX }
    }
}

pub struct Mix {
    pub name: &'static str,
    pub servers: &'static [Server],
    pub sessions: [[Call; 3]; SESSIONS],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    Npx,
    Uvx,
}

pub struct Server {
    pub name: &'static str,
    pub runner: Runner,
    /// The package with its version.
    pub spec: &'static str,
    args: &'static [&'static str],
    env: &'static [(&'static str, &'static str)],
}

impl Server {
    const fn npx(name: &'static str, spec: &'static str, args: &'static [&'static str]) -> Server {
        Server { name, runner: Runner::Npx, spec, args, env: &[] }
    }

    const fn uvx(name: &'static str, spec: &'static str, args: &'static [&'static str]) -> Server {
        Server { name, runner: Runner::Uvx, spec, args, env: &[] }
    }

    const fn env(self, env: &'static [(&'static str, &'static str)]) -> Server {
        Server { env, ..self }
    }

    /// Its entry in a client's file.
    pub fn entry(&self) -> (String, Value) {
        let (command, flags) =
            if self.runner == Runner::Npx { ("npx", &["-y"][..]) } else { ("uvx", &[][..]) };
        let env = Map::from_iter(self.env.iter().map(|&(name, value)| (name.into(), value.into())));
        let args = [flags, &[self.spec], self.args].concat();
        (self.name.into(), json!({"type": "stdio", "command": command, "args": args, "env": env}))
    }
}

pub struct Call {
    pub server: &'static str,
    pub tool: &'static str,
    pub arguments: &'static str,
    /// A part of the answer's text.
    pub answer: &'static str,
    /// For a write: a shell command that succeeds in the worktree once it has been made.
    pub effect: Option<&'static str>,
}

impl Call {
    const fn new(
        server: &'static str,
        tool: &'static str,
        arguments: &'static str,
        answer: &'static str,
    ) -> Call {
        Call { server, tool, arguments, answer, effect: None }
    }

    const fn writes(self, effect: &'static str) -> Call {
        Call { effect: Some(effect), ..self }
    }
}
