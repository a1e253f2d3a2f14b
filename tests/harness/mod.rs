//! Starts, kills and talks to server processes.

mod accounts;
mod archive;
mod certificates;
mod client;
mod cluster;
mod command;
mod load;
mod log_file;
mod node;
mod releases;
mod sdk;
mod switchboard;
pub mod transport;
mod waiting;
pub mod wire;

pub use self::accounts::{ADMIN_PASSWORD, AUTH, password_of};
pub use self::archive::{unzip, zip, zip_made_on};
pub use self::certificates::Authority;
pub use self::client::{
    Answer, CONFIGS, Client, LISTENER, READINESS, assert_has, column, entry, md5,
};
pub use self::cluster::{Cluster, SECRET};
pub use self::command::{Outcome, command, quorate};
pub use self::load::Load;
pub use self::log_file::{LogFile, PAGE};
pub use self::node::Node;
pub use self::releases::{Events, put, remove};
pub use self::sdk::{Sdk, named};
pub use self::switchboard::Switchboard;
pub use self::waiting::{GIVE_UP, in_time, until, until_some};
use std::fs::File;
use std::io::Write;

/// Says that a check was left out, also in the summary of `scripts/test`. The output of a test that
/// passes is not shown, so printing alone would tell nobody.
pub fn not_checked(what: &str) {
    eprintln!("NOT CHECKED: {what}");
    if let Some(path) = std::env::var_os("QUORATE_NOT_CHECKED") {
        let mut file = File::options().append(true).open(path).unwrap();
        // In one write, since tests run in parallel.
        file.write_all(format!("{what}\n").as_bytes()).unwrap();
    }
}
