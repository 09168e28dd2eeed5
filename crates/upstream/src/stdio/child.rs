//! One task owns each child, from its spawn until its whole process group is gone.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncRead;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use yard_os::process::{self, Spawner};
use yard_wire::{MAX_MESSAGE_BYTES, Message};

use super::command::Command;
use super::stderr::StderrTail;
use crate::demux::Demux;
use crate::error::{Cause, Closed};
use crate::pipe::{LineReader, Outbox};
use crate::server_request::Responder;

/// How long a child's pipes are still read after its exit. A grandchild may hold them open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(300);

pub(crate) struct Child {
    pid: u32,
    tail: Arc<StderrTail>,
    input: Outbox,
    demux: Arc<Demux>,
    gone: CancellationToken,
}

impl Child {
    /// The child is stopped when `demux` closes, and closes `demux` when it ends.
    pub async fn spawn(
        spawner: &dyn Spawner,
        command: &Command,
        demux: Arc<Demux>,
    ) -> Result<(Child, Outbox), Closed> {
        let observer = demux.observer.clone();
        let on_refusal = Arc::new(move |refusal| observer.refused(refusal));
        let process::Child { pid, stdin, stdout, stderr, mut group } =
            command.spawn(spawner, on_refusal).await.map_err(Closed::lost)?;
        let (tail, input, gone) = Default::default();
        let child = Child { pid, tail, input, demux: demux.clone(), gone };
        let (tail, input, gone) = (child.tail.clone(), child.input.clone(), child.gone.clone());

        let spawn = AbortOnDropHandle::new;
        let writing = spawn(tokio::spawn({
            let input = input.clone();
            async move { _ = input.drain_into(stdin.expect("piped")).await }
        }));
        let mut reading = spawn(tokio::spawn(read_messages(
            stdout.expect("piped"),
            demux.clone(),
            Arc::new(input.clone()),
        )));
        let mut logging =
            spawn(tokio::spawn(tail.clone().follow(stderr.expect("piped"), demux.observer.clone())));
        tokio::spawn(async move {
            let status = tokio::select! {
                () = demux.closing.cancelled() => None,
                status = group.wait() => {
                    _ = timeout(DRAIN_TIMEOUT, &mut reading).await;
                    Some(status.ok())
                }
                _ = &mut reading => Some(timeout(DRAIN_TIMEOUT, group.wait()).await.ok().and_then(Result::ok)),
            };
            if let Some(status) = status {
                _ = timeout(DRAIN_TIMEOUT, &mut logging).await;
                demux.close(Closed::lost(tail.cause(describe_exit(status))));
            }
            input.close();
            group.stop().await;
            drop(writing);
            gone.cancel();
        });
        let input = child.input.clone();
        Ok((child, input))
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn with_stderr(&self, cause: String) -> Cause {
        self.tail.cause(cause)
    }

    /// A write to a dying child fails before its exit is seen. This waits for that exit.
    pub async fn wait_if_dying(&self) {
        if self.input.is_closed() {
            _ = timeout(DRAIN_TIMEOUT * 3, self.demux.closing.cancelled()).await;
        }
    }

    pub async fn until_gone(&self) {
        self.gone.cancelled().await;
    }
}

impl Responder for Outbox {
    fn respond(self: Arc<Self>, response: Message) {
        _ = self.try_push(MAX_MESSAGE_BYTES, |out| response.write(out));
    }
}

async fn read_messages(stdout: impl AsyncRead + Unpin, demux: Arc<Demux>, responder: Arc<dyn Responder>) {
    let mut lines = LineReader::new(stdout, MAX_MESSAGE_BYTES);
    while let Some(frame) = lines.next().await {
        demux.receive_frame(frame, &responder);
    }
}

fn describe_exit(status: Option<ExitStatus>) -> String {
    match status.map(|status| (status.code(), status.signal())) {
        Some((Some(code), _)) => format!("it exited with code {code}"),
        Some((_, Some(signal))) => format!("it was ended by signal {signal}"),
        _ => "it closed its output".into(),
    }
}
