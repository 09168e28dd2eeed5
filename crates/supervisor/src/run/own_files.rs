//! Makes the folders of a process that serves one user, or that keeps its files on the replicas' volume.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use yard_config::Source;
use yard_packages::PackageCopy;

use crate::process::Process;
use crate::revision::Pool;
use crate::server::Server;

/// While another version's process has the files. The start's own timeout ends the wait.
const RETRY_DELAY: Duration = Duration::from_millis(100);

pub(super) async fn prepare_own_files(
    server: &Server,
    process: &Process,
) -> Result<Option<PackageCopy>, String> {
    loop {
        let (name, pool) = (server.name.clone(), Arc::clone(&process.pool));
        // It is not done in the server's turn at the disk, as one user's copy must not hold up the others.
        match yard_os::blocking(move || prepare(&name, &pool)).await {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                // It is this process that has the old version. Its calls go to the next.
                if !server.read(|it| it.is_open(&process.pool.revision)) {
                    process.stop.cancel();
                }
                tokio::time::sleep(RETRY_DELAY).await;
            }
            copy => return copy.map_err(|cause| format!("its own files could not be prepared: {cause}")),
        }
    }
}

fn prepare(server: &str, pool: &Pool) -> io::Result<Option<PackageCopy>> {
    let Some(folder) = pool.launch.own_folder() else { return Ok(None) };
    [folder.home(), folder.work_folder(server)].iter().try_for_each(|it| yard_os::fs::create_dir(it))?;
    match (&pool.revision.entry.source, &pool.revision.install) {
        (Source::Package(package), Some(install)) => install.copy_into(package, &folder.0).map(Some),
        _ => Ok(None),
    }
}
