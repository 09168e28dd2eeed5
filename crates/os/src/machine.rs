//! The size of this machine.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The memory in bytes of the machine, or of this process's cgroup if that has less. It blocks.
pub fn total_memory() -> Option<u64> {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    let of_cgroup = system.process(own).and_then(|process| process.cgroup_limits()).map(|it| it.total_memory);
    of_cgroup.into_iter().chain([system.total_memory()]).filter(|bytes| *bytes > 0).min()
}
