//! Nacos's gRPC protocol, which its 2.x and 3.x clients speak on the HTTP port plus 1000.
//!
//! A client holds one connection. On it, it opens one `stream`, which begins with its setup and
//! then carries pushes down and acks up, and it makes `calls`. Every message is JSON in an
//! `envelope`. Calls belong to the stream only by sharing its TCP connection.
//!
//! `connection`, `outbox`, `upkeep` and `balance` know nothing of configs: whatever wants to push
//! implements [`Topic`](outbox::Topic). `configs`, `listen` and `fuzzy` are the calls about configs.

mod balance;
mod calls;
mod client;
mod configs;
mod connection;
mod envelope;
mod fuzzy;
mod listen;
mod outbox;
mod refusal;
mod server;
mod stream;
mod upkeep;

pub use self::calls::who_may_call;
pub use self::connection::{Connection, Connections};
pub use self::server::serve;

type Answer = Result<envelope::Reply, refusal::Refusal>;
