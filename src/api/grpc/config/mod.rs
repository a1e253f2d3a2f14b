//! The calls about configs.

pub mod configs;
pub mod fuzzy;
pub mod listen;
