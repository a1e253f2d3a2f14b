//! Nacos's gRPC protocol, step by step. `official_clients` has the real clients speak it.

mod configs;
mod connections;
mod fuzzy;
mod listening;
mod moving;
