//! The interface through which servers and installers are started, so that tests can replace them.

use std::io;
use std::process::{Command, ExitStatus};

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Server,
    /// npm, uv, pip or a secret's command.
    Installer,
}

pub trait Spawner: Send + Sync {
    /// Starts `command` in a new process group, without blocking the calling thread.
    ///
    /// Callers set the working directory, the stdio and the whole environment: `command` inherits nothing.
    fn spawn(&self, command: Command, purpose: Purpose) -> BoxFuture<'static, io::Result<Child>>;
}

/// A started process. Each stream is `Some` if the command asked for a pipe.
pub struct Child {
    /// Also the id of its process group.
    pub pid: u32,
    pub stdin: Option<Box<dyn AsyncWrite + Send + Unpin>>,
    pub stdout: Option<Box<dyn AsyncRead + Send + Unpin>>,
    pub stderr: Option<Box<dyn AsyncRead + Send + Unpin>>,
    pub group: Box<dyn ProcessGroup>,
}

/// A child and the processes that it started. Dropping it kills them all.
pub trait ProcessGroup: Send {
    /// Waits for the child itself to exit. Cancel-safe.
    fn wait(&mut self) -> BoxFuture<'_, io::Result<ExitStatus>>;

    /// Stops the group gracefully, and returns once it is gone. Close the child's stdin first.
    fn stop(self: Box<Self>) -> BoxFuture<'static, ()>;
}
