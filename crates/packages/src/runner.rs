//! Runs npm, uv or pip: no shell, its own process group, a time limit, and no credential in an error.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use yard_os::process::{Purpose, Spawner};

use crate::environment::Environment;
use crate::progress::Progress;
use crate::{Error, blocking, hint};

pub(crate) const QUERY_MINUTES: u64 = 2;
pub(crate) const INSTALL_MINUTES: u64 = 30;
const STDOUT_BYTES: u64 = 64 << 20;
const STDERR_BYTES: u64 = 64 << 10;
const SHOWN_LINES: usize = 14;
const SHOWN_LINE_LENGTH: usize = 600;

#[derive(Clone)]
pub(crate) struct Runner {
    pub env: Environment,
    /// Values to mask that no variable's name gives away.
    pub secrets: Vec<String>,
    pub progress: Progress,
    pub spawner: Arc<dyn Spawner>,
}

pub(crate) struct Ended {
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
        command.current_dir("/").stdin(Stdio::null());
        command
    }

    /// Returns what the command printed. `action` completes "cannot ...".
    pub async fn run(&self, action: &str, command: Command, minutes: u64) -> Result<String, Error> {
        let Ended { stdout, failure } = self.capture(action, command, minutes).await?;
        failure.map_or(Ok(stdout), Err)
    }

    /// For a command whose output counts whatever its status.
    pub async fn capture(&self, action: &str, mut command: Command, minutes: u64) -> Result<Ended, Error> {
        // Files, not pipes: a daemon left by an install script would hold a pipe open.
        let (stdout, stderr) =
            blocking(|| io::Result::Ok((tempfile::tempfile()?, tempfile::tempfile()?))).await?;
        let failed = |advice, output| Error::Failed { action: action.into(), advice, output };
        command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let program = command.get_program().display().to_string();
        let spawned = self.spawner.spawn(command, Purpose::Installer).await;
        let mut group =
            spawned.map_err(|error| failed(None, format!("{program} did not start: {error}")))?.group;
        let ended = tokio::time::timeout(Duration::from_mins(minutes), group.wait()).await;
        // Kills whatever the installer left running.
        drop(group);
        let status = ended.map_err(|_| Error::TimedOut { action: action.into(), minutes })??;
        let stdout = blocking(move || tail(stdout, STDOUT_BYTES)).await?;
        if status.success() {
            return Ok(Ended { stdout, failure: None });
        }
        let output = blocking(move || tail(stderr, STDERR_BYTES)).await?;
        let shown = presentable(&output, &self.env, &self.secrets);
        let advice = hint::for_installer(&shown);
        Ok(Ended {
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

/// An installer's last lines, without noise, control characters or credentials.
fn presentable(output: &str, env: &Environment, secrets: &[String]) -> String {
    let mut output = output.to_owned();
    let named = env.iter().flat_map(|(name, value)| secrets_in(name, value));
    for secret in named.chain(secrets.iter().cloned()).filter(|text| text.len() > 3) {
        output = output.replace(&secret, "***");
    }
    let lines: Vec<String> = output
        .lines()
        .map(|line| line.trim_start_matches("npm error").trim_start_matches("npm ERR!").trim())
        .filter(|line| {
            !["npm warn", "npm notice", "at ", "A complete log"].iter().any(|noise| line.starts_with(noise))
        })
        .filter(|line| !line.is_empty())
        .map(|line| line.split(' ').map(without_credentials).collect::<Vec<_>>().join(" "))
        .map(|line| line.chars().filter(|letter| !letter.is_control()).take(SHOWN_LINE_LENGTH).collect())
        .collect();
    // npm names the cause first and a failed script's output follows, so both ends count.
    let skipped = SHOWN_LINES / 4..lines.len().saturating_sub(SHOWN_LINES - SHOWN_LINES / 4);
    let shown = lines.into_iter().enumerate().filter(|(index, _)| !skipped.contains(index));
    shown.map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}

fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let name = name.to_ascii_lowercase();
    if ["token", "password", "_auth", "_key"].iter().any(|word| name.contains(word)) {
        return vec![value.to_owned()];
    }
    let urls = value.split_whitespace().filter_map(|word| url::Url::parse(word).ok());
    urls.map(|url| url.password().unwrap_or(url.username()).to_owned()).collect()
}

/// Masks the user, password and query of a URL, which may come from a settings file that we never read.
fn without_credentials(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.into() };
    let (rest, query) = rest.split_once('?').map_or((rest, ""), |(rest, _)| (rest, "?***"));
    match rest[..rest.find('/').unwrap_or(rest.len())].rfind('@') {
        Some(at) => format!("{scheme}://***{}{query}", &rest[at..]),
        None => format!("{scheme}://{rest}{query}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_loses_its_credentials_and_control_characters() {
        let env = Environment::from([("NPM_TOKEN".into(), "tok-123".into())]);
        let output = "npm error GET https://me:p@ss@example.com/@a/b?sig=1 \x1b[2J\nnpm warn x\nsent tok-123";
        assert_eq!(presentable(output, &env, &[]), "GET https://***@example.com/@a/b?*** [2J\nsent ***");
    }
}
