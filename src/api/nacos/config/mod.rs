//! The routes about configs.

pub mod archive;
pub mod configs;
pub mod history;
pub mod listeners;
pub mod poll;
pub mod search;
pub mod transfer;
