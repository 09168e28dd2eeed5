//! Makes the folders of a process that serves one user, or that keeps its files on the replicas' volume.

use std::io;
use std::sync::Arc;

use yard_config::Source;
use yard_packages::PackageCopy;

use crate::process::Process;
use crate::revision::Pool;
use crate::server::Server;

pub(super) async fn prepare_own_files(
    server: &Server,
    process: &Process,
) -> Result<Option<PackageCopy>, String> {
    let (name, pool) = (server.name.clone(), Arc::clone(&process.pool));
    // It is not done in the server's turn at the disk, as one user's copy must not hold up the others.
    let copy = yard_os::blocking(move || prepare(&name, &pool)).await;
    copy.map_err(|cause| format!("its own files could not be prepared: {cause}"))
}

fn prepare(server: &str, pool: &Pool) -> io::Result<Option<PackageCopy>> {
    let Some(folder) = pool.launch.own_folder() else { return Ok(None) };
    [folder.home(), folder.work_folder(server)].iter().try_for_each(|it| yard_os::fs::create_dir(it))?;
    match (&pool.revision.entry.source, &pool.revision.install) {
        (Source::Package(package), Some(install)) => install.copy_into(package, &folder.0).map(Some),
        _ => Ok(None),
    }
}
