//! The clients of the chaos runs and of the simulation, and the checks of what they are told.
//!
//! Each of the two brings its own `harness`, which carries the requests, and its own `pace`.

pub mod change_control;
pub mod configs;
pub mod discovery;
pub mod model;
mod races;
mod requests;

/// Panics unless the checks reject made-up histories that break the promises.
pub fn self_check() {
    discovery::self_check();
    change_control::self_check();
}
