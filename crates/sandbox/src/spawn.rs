//! Starts a process in its sandbox, or in as much of it as the machine can enforce.

use std::io;

use yard_os::process::Child;

#[cfg(target_os = "linux")]
use crate::linux::spawn_confined;
#[cfg(not(target_os = "linux"))]
use crate::macos::spawn_confined;
use crate::policy::Sandbox;
use crate::request::{Error, Request};

/// Like `Spawner::spawn`. Where the machine cannot enforce them, the guard and a profile's rules are skipped.
pub async fn spawn(mut sandbox: Option<Sandbox>, mut request: Request<'_>) -> io::Result<Child> {
    while let Some(wanted) = sandbox {
        sandbox = match (spawn_confined(&wanted, &request).await, wanted.rules) {
            (Ok(child), _) => return Ok(child),
            (Err(Error::Other(error)), _) => return Err(error),
            (Err(Error::Unsupported(cause)), Some(rules)) if rules.is_required => {
                return Err(io::Error::other(format!(
                    "this machine cannot enforce its `sandbox` block, as {cause}. Mend that, or remove the block"
                )));
            }
            (Err(Error::Unsupported(cause)), None) if wanted.guard.is_required => {
                return Err(io::Error::other(format!(
                    "this machine cannot keep users' files apart, as {cause}"
                )));
            }
            (Err(Error::Unsupported(_)), rules) => {
                rules.map(|_| Sandbox { rules: None, guard: wanted.guard })
            }
        };
    }
    (request.stdio)(&mut request.command)?;
    request.spawner.spawn(request.command, request.purpose).await
}
