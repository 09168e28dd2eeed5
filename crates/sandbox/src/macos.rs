//! Enforces an entry's own rules with Seatbelt. There is no guard without them.

use std::process::Command;

use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use yard_config::is_proxy_variable;
use yard_os::blocking;
use yard_os::process::Child;

use crate::network::{Gate, serve_proxy};
use crate::plan::{Invocation, Plan};
use crate::policy::{Level, Sandbox};
use crate::request::{Error, Request, with_companion};
use crate::seatbelt;

const ONLY_OWN_RULES: &str = "on macOS only an entry's own block is enforced";

pub fn enable() {}

/// Seatbelt goes by paths, so a replaced file stays covered.
pub async fn cover_replaced_files() {}

pub async fn unsupported(_: Level, is_required: bool) -> Option<String> {
    (!is_required).then(|| ONLY_OWN_RULES.into())
}

pub(crate) async fn spawn_confined(sandbox: &Sandbox, request: &Request<'_>) -> Result<Child, Error> {
    let Some(rules) = sandbox.rules.as_ref().filter(|rules| rules.is_required) else {
        return Err(Error::Unsupported(ONLY_OWN_RULES.into()));
    };
    let (invocation, own) = (Invocation::of(&request.command), sandbox.clone());
    let gate = Gate::new(&rules.network, &invocation.env, request.on_refusal.clone());
    let proxy_variables = Vec::from_iter(invocation.env.keys().filter(|it| is_proxy_variable(it)).cloned());
    let (Plan { guard, rules: plan }, temporary) = blocking(move || {
        let parent = std::env::temp_dir().canonicalize()?;
        std::io::Result::Ok((Plan::new(&own, &invocation), tempfile::tempdir_in(parent)?))
    })
    .await?;
    let plan = plan.expect("the sandbox has rules");
    let listener = if plan.has_any_network { None } else { Some(TcpListener::bind("127.0.0.1:0").await?) };
    let proxy = listener.as_ref().map(TcpListener::local_addr).transpose()?;
    let local = rules.network.hosts().iter().filter_map(|host| host.loopback_port());
    let ports = Vec::from_iter(proxy.map(|it| it.port()).into_iter().chain(local));

    let mut wrapper = Command::new("/usr/bin/sandbox-exec");
    wrapper.arg("-p").arg(seatbelt::profile(&guard, &plan, temporary.path(), &ports));
    let mut command = request.wrapped_in(wrapper)?;
    command.env("TMPDIR", temporary.path());
    if let Some(proxy) = proxy {
        proxy_variables.iter().for_each(|name| _ = command.env_remove(name));
        let names = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
        command.envs(names.map(|name| (name, format!("http://{proxy}")))).env("NODE_USE_ENV_PROXY", "1");
    }
    let child = request.spawner.spawn(command, request.purpose).await?;
    let serving = listener.map(|listener| AbortOnDropHandle::new(tokio::spawn(serve_proxy(gate, listener))));
    Ok(with_companion(child, (serving, temporary)))
}
