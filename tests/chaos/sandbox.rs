//! A network and a mount table of the run's own. Nothing of them shows on the machine, and all of
//! it goes when the last process does.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::disk::Disk;

const INSIDE: &str = "QUORATE_CHAOS_SANDBOX";

/// What this machine lets the run do.
#[derive(Clone, Copy)]
pub struct Powers {
    pub namespaces: bool,
    pub disks: bool,
}

/// Starts this program again inside new namespaces, if that is allowed.
pub fn enter() -> Powers {
    if std::env::var_os(INSIDE).is_some() {
        // For `ip netns`, which keeps its names there.
        shell("mount -t tmpfs none /run && ip link set lo up");
        return Powers { namespaces: true, disks: Disk::is_possible() };
    }
    let trial = "mount -t tmpfs none /run && ip netns add trial && nft add table inet trial &&
                 ip link add trial type bridge && ip link add type veth";
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--mount", "--net"]);
        command
    };
    if !unshare().args(["sh", "-c", trial]).output().is_ok_and(|tried| tried.status.success()) {
        return Powers { namespaces: false, disks: false };
    }
    let error = unshare().args(std::env::args_os()).env(INSIDE, "1").exec();
    panic!("cannot start again in new namespaces: {error}");
}

#[track_caller]
pub fn shell(script: &str) {
    succeed(Command::new("sh").args(["-ec", script]));
}

#[track_caller]
pub fn succeed(command: &mut Command) {
    let ended = command.output().unwrap();
    assert!(ended.status.success(), "{command:?}: {}", String::from_utf8_lossy(&ended.stderr));
}
