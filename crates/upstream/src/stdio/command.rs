//! A server's command line, and the advice for one that cannot be run.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use yard_os::process::{Child, Purpose, Spawner};
use yard_sandbox::{OnRefusal, Request, Sandbox};

#[derive(Clone)]
pub struct Command {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// The whole environment. Nothing is inherited.
    pub env: BTreeMap<String, String>,
    pub sandbox: Option<Sandbox>,
}

impl Command {
    /// Starts the server with all three streams piped. The error is a message for the user.
    pub(super) async fn spawn(&self, spawner: &dyn Spawner, on_refusal: OnRefusal) -> Result<Child, String> {
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args).current_dir(&self.cwd).env_clear().envs(&self.env);
        let stdio = &|command: &mut std::process::Command| {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            Ok(())
        };
        let request = Request { spawner, command, stdio, purpose: Purpose::Server, on_refusal };
        match yard_sandbox::spawn(self.sandbox.clone(), request).await {
            Ok(child) => Ok(child),
            Err(error) => {
                let command = self.clone();
                Err(yard_os::blocking(move || explain_spawn(&command, &error)).await)
            }
        }
    }
}

fn explain_spawn(command: &Command, error: &io::Error) -> String {
    let (program, cwd) = (command.program.display(), command.cwd.display());
    match error.kind() {
        _ if !command.cwd.is_dir() => {
            format!("its working directory {cwd} does not exist. Create it, or correct `cwd`")
        }
        io::ErrorKind::NotFound
            if command.program.exists() && command.sandbox.as_ref().is_some_and(|it| it.rules.is_some()) =>
        {
            format!(
                "{program} or its interpreter is missing in its sandbox. Add its folder to `sandbox.read`"
            )
        }
        io::ErrorKind::NotFound if command.program.exists() => {
            format!("{program} names an interpreter in its first line that does not exist")
        }
        io::ErrorKind::NotFound if program.to_string().contains(' ') => {
            format!(
                "there is no program named `{program}`. No shell reads `command`, so put any arguments in `args`"
            )
        }
        io::ErrorKind::NotFound if command.program.is_relative() => {
            format!("{program} is not on the PATH. Install it, or give its full path in `command`")
        }
        io::ErrorKind::NotFound => format!("{program} does not exist. Correct `command`"),
        io::ErrorKind::PermissionDenied => {
            format!("{program} may not be run. Make it executable, or name its interpreter in `command`")
        }
        _ => format!("{program} could not be run: {error}"),
    }
}
