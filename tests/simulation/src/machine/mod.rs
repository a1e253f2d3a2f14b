//! What lies beneath a node: its process, clock, disk and network, and the source of randomness.

mod clock;
mod disk;
mod network;
mod process;
mod random;
#[expect(unsafe_code, reason = "it stands in for functions of the C library")]
mod system_calls;

pub use self::disk::Disk;
pub use self::network::{Link, MACHINES, Network, PORT, own_ip};
pub use self::process::Process;
pub use self::random::seed_this_thread;
pub use self::system_calls::{exit, give_up_after};
