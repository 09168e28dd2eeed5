//! What each platform is asked to start, and what it gives back.

use std::io;
use std::process::{Command, ExitStatus};

use futures_util::future::BoxFuture;
use yard_os::process::{Child, ProcessGroup, Purpose, Spawner};

use crate::refusal::OnRefusal;

pub struct Request<'a> {
    pub spawner: &'a dyn Spawner,
    /// With its working directory and whole environment.
    pub command: Command,
    /// Sets the streams, which cannot be read back from `command`.
    pub stdio: &'a (dyn Fn(&mut Command) -> io::Result<()> + Sync),
    pub purpose: Purpose,
    pub on_refusal: OnRefusal,
}

pub(crate) enum Error {
    /// The machine lacks what the sandbox's level needs.
    Unsupported(String),
    Other(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::Other(error)
    }
}

impl Request<'_> {
    /// `wrapper` with the command as its last arguments, and with the command's folder, variables and streams.
    pub(crate) fn wrapped_in(&self, mut wrapper: Command) -> io::Result<Command> {
        wrapper.arg(self.command.get_program()).args(self.command.get_args()).env_clear();
        wrapper.envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        self.command.get_current_dir().into_iter().for_each(|cwd| _ = wrapper.current_dir(cwd));
        (self.stdio)(&mut wrapper).map(|()| wrapper)
    }
}

/// Keeps `companion`, such as the task that carries the child's connections, until the child is gone.
pub(crate) fn with_companion(child: Child, companion: impl Send + 'static) -> Child {
    Child { group: Box::new(Accompanied(child.group, companion)), ..child }
}

struct Accompanied<T>(Box<dyn ProcessGroup>, T);

impl<T: Send + 'static> ProcessGroup for Accompanied<T> {
    fn wait(&mut self) -> BoxFuture<'_, io::Result<ExitStatus>> {
        self.0.wait()
    }

    fn stop(self: Box<Self>) -> BoxFuture<'static, ()> {
        let Accompanied(group, companion) = *self;
        Box::pin(async move {
            group.stop().await;
            drop(companion);
        })
    }
}
