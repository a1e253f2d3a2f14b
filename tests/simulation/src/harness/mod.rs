//! The clients of the other tests, on the simulated network.

#[path = "../../../harness/accounts.rs"]
mod accounts;
#[path = "../../../harness/client.rs"]
mod client;
#[path = "../../../harness/log_file.rs"]
mod log_file;
#[path = "../../../harness/releases.rs"]
mod releases;
#[path = "../../../harness/sdk.rs"]
mod sdk;
pub mod transport;
#[path = "../../../harness/waiting.rs"]
mod waiting;
#[path = "../../../harness/wire.rs"]
pub mod wire;

pub use self::accounts::AUTH;
pub use self::client::{Answer, Client, column, entry, md5};
pub use self::log_file::LogFile;
pub use self::releases::{put, remove};
pub use self::sdk::{Sdk, named};
pub use self::waiting::{GIVE_UP, in_time, until, until_some};
