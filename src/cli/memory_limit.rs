//! How much memory this process may use.

use anyhow::Context;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The machine's, or less if a cgroup says so, as in a container or under systemd's `MemoryMax`.
pub fn bytes() -> anyhow::Result<u64> {
    let (mut system, me) = (System::new()?, sysinfo::get_current_pid()?);
    system.refresh_memory();
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[me]), false, nothing);
    let limits = system.process(me).and_then(|process| process.cgroup_limits());
    let bytes = limits.map_or(system.total_memory(), |it| it.total_memory);
    (bytes > 0).then_some(bytes).context("the system does not say")
}
