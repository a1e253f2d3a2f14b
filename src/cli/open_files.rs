//! Clients must never use up the file descriptors that the database and the peers need.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// RocksDB's files, connections to peers, connections that are being refused, and some to spare.
const RESERVED: usize = 512;
const _: () = assert!(RESERVED > 256 + crate::api::REFUSALS_AT_ONCE + 100);

/// A limit that leaves fewer connections than this is likely to be met, and was likely not meant.
const CONNECTIONS_EXPECTED: usize = 10_000;

/// Raises the open-file limit as far as allowed, and returns how many of `wanted` connections fit.
pub fn make_room_for(wanted: usize) -> usize {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();

    let limit = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
    let connections = wanted.min(limit.saturating_sub(RESERVED).max(limit / 4));
    if connections < wanted.min(CONNECTIONS_EXPECTED) {
        tracing::warn!(
            limit,
            connections,
            "the open-file limit is low; raise it with `ulimit -n` or LimitNOFILE"
        );
    }
    connections
}
