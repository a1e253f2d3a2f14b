//! What the targets share.

use std::path::Path;
use std::{env, fs};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::codec;

/// Returns whether the parser has accepted the input.
pub type Check = fn(&[u8]) -> bool;

pub struct Target {
    pub(super) check: Check,
    /// Inputs that the parser accepts.
    pub(super) samples: fn() -> Vec<Vec<u8>>,
    /// Inputs that it refuses.
    pub(super) flawed_samples: fn() -> Vec<Vec<u8>>,
}

impl Target {
    pub(super) const fn new(check: Check, samples: fn() -> Vec<Vec<u8>>) -> Self {
        Self { check, samples, flawed_samples: Vec::new }
    }

    pub fn run(&self, bytes: &[u8]) {
        (self.check)(bytes);
    }

    /// Into the folder that `QUORATE_FUZZ_CORPUS` names, if it is set.
    pub fn write_samples(&self) {
        let Some(folder) = env::var_os("QUORATE_FUZZ_CORPUS") else { return };
        for (number, sample) in (self.samples)().iter().chain(&(self.flawed_samples)()).enumerate()
        {
            let path = Path::new(&folder).join(format!("sample-{number}"));
            fs::write(path, sample).expect("cannot write into the corpus folder");
        }
    }
}

/// Runs the check whose label `bytes` begin with, on the rest of them.
pub fn by_label(bytes: &[u8], checks: &[(&str, Check)]) -> bool {
    checks.iter().any(|(label, check)| bytes.strip_prefix(label.as_bytes()).is_some_and(check))
}

/// The first `N` texts in `bytes`. The byte `0xff`, which UTF-8 never has, stands between them.
pub fn texts<const N: usize>(bytes: &[u8]) -> Option<[&str; N]> {
    let parts = bytes.split(|&byte| byte == 0xff).take(N).map(|part| str::from_utf8(part).ok());
    parts.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Decodes a record or a message. What we then write of it must read back as the same.
pub fn decoded<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let value: T = codec::decode(bytes).ok()?;
    let written = codec::encode(&value);
    let again: T = codec::decode(&written).expect("what was written cannot be read");
    assert_eq!(codec::encode(&again), written);
    Some(value)
}

pub fn decodes<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> bool {
    decoded::<T>(bytes).is_some()
}
