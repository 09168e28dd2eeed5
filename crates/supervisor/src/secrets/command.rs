//! Runs a secret's command. Nothing that it prints reaches a log or an error.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::time::{sleep, timeout};
use yard_auth::{Principal, Variables};
use yard_config::{Period, is_proxy_variable};
use yard_os::process::{Purpose, Spawner};
use yard_packages::is_base_variable;

use crate::launch::Host;

const MAX_BYTES: u64 = 64 << 10;
/// A daemon that the command has started may keep its stdout open.
const EOF_WAIT: Duration = Duration::from_millis(500);

/// What a password manager needs to reach the desktop and its keyring.
const DESKTOP_VARIABLES: [&str; 6] = [
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "SSH_AUTH_SOCK",
];

/// The value serves all sessions, so no session's account or vault may decide it. The variables of a hub on demand are
/// a session's too.
fn environment(host: &Host, requester: &Principal) -> Variables {
    let is_neutral = |(name, _): &(&String, _)| {
        is_base_variable(name) || is_proxy_variable(name) || DESKTOP_VARIABLES.contains(&name.as_str())
    };
    let (sessions, dotenv) = (requester.env.iter().chain(&host.env).filter(is_neutral), host.dotenv.load());
    let all = sessions.chain(dotenv.iter()).chain(host.env.iter().filter(|_| !host.is_on_demand));
    let mut env: Variables = all.map(|(name, value)| (name.clone(), value.clone())).collect();
    let paths: Vec<_> =
        [&host.env, &requester.env].into_iter().filter_map(|env| env.get("PATH").cloned()).collect();
    env.extend((!paths.is_empty()).then(|| ("PATH".into(), paths.join(":"))));
    env
}

pub(super) fn prepare(words: &[String], host: &Host, requester: &Principal) -> Command {
    let (env, folder) = (environment(host, requester), host.config.parent().unwrap_or(Path::new("/")));
    let at_home = |word: &String| match (word.strip_prefix("~/"), env.get("HOME")) {
        (Some(rest), Some(home)) => format!("{home}/{rest}"),
        _ => word.clone(),
    };
    let program = at_home(&words[0]);
    let mut command =
        Command::new(if program.contains('/') { folder.join(&program) } else { program.into() });
    command.args(words[1..].iter().map(at_home)).current_dir(folder).env_clear().envs(&env);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// The error completes "the command ...".
pub(super) async fn run(spawner: &dyn Spawner, command: Command, limit: Duration) -> Result<String, String> {
    let program = command.get_program().display().to_string();
    let spawned = spawner.spawn(command, Purpose::Installer).await;
    let mut child = spawned.map_err(|error| format!("could not start {program}: {error}"))?;
    let (mut stdout, mut printed) =
        (child.stdout.take().expect("stdout is piped").take(MAX_BYTES + 1), Vec::new());
    let finish = async {
        let exited = async {
            _ = child.group.wait().await;
            sleep(EOF_WAIT).await;
        };
        tokio::select! {
            _ = stdout.read_to_end(&mut printed) => {}
            () = exited => {}
        }
        match printed.len() as u64 > MAX_BYTES {
            true => Err("printed more than 64 KiB".to_owned()),
            false => child.group.wait().await.map_err(|error| format!("was lost: {error}")),
        }
    };
    let status = timeout(limit, finish)
        .await
        .map_err(|_| format!("did not end within {}", Period::After(limit)))??;
    if !status.success() {
        return Err(format!("failed with {status}"));
    }
    let text =
        String::from_utf8(printed).ok().filter(|text| !text.contains('\0')).ok_or("printed no text")?;
    match text.trim_end_matches(['\r', '\n']) {
        "" => Err("printed nothing".into()),
        value => Ok(value.into()),
    }
}
