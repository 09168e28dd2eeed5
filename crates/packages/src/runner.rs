//! Runs npm, uv or pip: no shell, its own process group, a time limit, and no credential in an error.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use yard_os::process::{Purpose, Spawner};
use yard_sandbox::{Guard, Request, Sandbox};

use crate::advice::Advice;
use crate::environment::Environment;
use crate::output::presentable;
use crate::progress::Progress;
use crate::{Error, blocking};

pub(crate) const QUERY_TIMEOUT_MINUTES: u64 = 2;
pub(crate) const INSTALL_TIMEOUT_MINUTES: u64 = 30;
const MAX_STDOUT_BYTES: u64 = 64 << 20;
const MAX_STDERR_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub(crate) struct Runner {
    pub env: Environment,
    /// Further values to mask, whose variables' names do not mark them as secret.
    pub secrets: Vec<String>,
    pub progress: Progress,
    pub spawner: Arc<dyn Spawner>,
    pub guard: Option<Guard>,
}

pub(crate) struct Output {
    pub stdout: String,
    pub failure: Option<Error>,
}

impl Runner {
    pub async fn find(&self, program: &'static str) -> Option<PathBuf> {
        let path = self.env.get("PATH").cloned();
        blocking(move || which::which_in(program, path, "/").ok()).await
    }

    /// Starts in `/`, since installers read settings from their working directory and its parents.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).env("NO_COLOR", "1").env("GIT_TERMINAL_PROMPT", "0");
        command.current_dir("/");
        command
    }

    /// Returns what the command printed. `action` completes "cannot ...".
    pub async fn run(&self, action: &str, command: Command, minutes: u64) -> Result<String, Error> {
        let Output { stdout, failure } = self.capture(action, command, minutes).await?;
        failure.map_or(Ok(stdout), Err)
    }

    /// Like [`Self::run`], but also returns the stdout of a command that failed.
    pub async fn capture(&self, action: &str, command: Command, minutes: u64) -> Result<Output, Error> {
        // Files, not pipes: a daemon left by an install script would hold a pipe open.
        let (stdout, stderr) =
            blocking(|| io::Result::Ok((tempfile::tempfile()?, tempfile::tempfile()?))).await?;
        let failed = |advice, output| Error::Failed { action: action.into(), advice, output };
        let stdio = &|command: &mut Command| {
            command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
            Ok(())
        };
        let program = command.get_program().display().to_string();
        let request = Request {
            spawner: &*self.spawner,
            command,
            stdio,
            purpose: Purpose::Installer,
            on_refusal: Arc::new(drop),
        };
        let spawned =
            yard_sandbox::spawn(self.guard.clone().map(|guard| Sandbox { guard, rules: None }), request)
                .await;
        let mut group =
            spawned.map_err(|error| failed(None, format!("{program} did not start: {error}")))?.group;
        let ended = tokio::time::timeout(Duration::from_mins(minutes), group.wait()).await;
        // Kills whatever the installer left running.
        drop(group);
        let status = ended.map_err(|_| Error::TimedOut { action: action.into(), minutes })??;
        let stdout = blocking(move || tail(stdout, MAX_STDOUT_BYTES)).await?;
        if status.success() {
            return Ok(Output { stdout, failure: None });
        }
        let output = blocking(move || tail(stderr, MAX_STDERR_BYTES)).await?;
        let shown = presentable(&output, &self.env, &self.secrets);
        let advice = Advice::for_output(&shown);
        Ok(Output {
            stdout,
            failure: Some(failed(advice, if shown.is_empty() { status.to_string() } else { shown })),
        })
    }
}

fn tail(mut file: File, bytes: u64) -> io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    let mut content = Vec::new();
    file.read_to_end(&mut content)?;
    Ok(String::from_utf8_lossy(&content).into_owned())
}
