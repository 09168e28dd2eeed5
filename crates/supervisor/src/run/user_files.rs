//! Makes the folders of a process that serves one user.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use yard_config::Source;

use crate::process::Process;
use crate::revision::Pool;
use crate::server::Server;

/// Returns the user's copies of the package's folders, each with the one that it stands for.
pub(super) async fn prepare_user_files(
    server: &Server,
    process: &Process,
) -> Result<Vec<(PathBuf, PathBuf)>, String> {
    let (name, pool) = (server.name.clone(), Arc::clone(&process.pool));
    // It is not done in the server's turn at the disk, as one user's copy must not hold up the others.
    let copies = yard_os::blocking(move || prepare(&name, &pool)).await;
    copies.map_err(|cause| format!("its user's own files could not be prepared: {cause}"))
}

fn prepare(server: &str, pool: &Pool) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let Some(personal) = &pool.launch.personal else { return Ok(Vec::new()) };
    [personal.home(), personal.work_folder(server)].iter().try_for_each(|it| yard_os::fs::create_dir(it))?;
    match (&pool.revision.entry.source, &pool.revision.install) {
        (Source::Package(package), Some(install)) => install.copy_for_user(package, &personal.folder),
        _ => Ok(Vec::new()),
    }
}
