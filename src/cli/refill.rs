//! A member that finds its data damaged starts again as a new node, once the others can refill it.
//!
//! Until then it touches nothing. Its data may be the best that is left, and nodes that were all
//! emptied would found a new cluster, which has no configs.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use futures::future::join_all;

use crate::cluster::check_serving;
use crate::node::{ClusterOptions, NodeOptions};
use crate::store::{DataDir, OpenError};

const PAUSE: Duration = Duration::from_millis(500);

/// Returns once the data is set aside. Fails with the `damage` if there are no other nodes.
pub async fn prepare(
    data_dir: &Path,
    damage: OpenError,
    options: NodeOptions,
) -> anyhow::Result<()> {
    let Some(ClusterOptions { listed, seed, secrets, listener, .. }) = options.cluster else {
        return Err(damage.into());
    };
    drop(listener);
    let others = Vec::from_iter(listed.iter().chain(&seed).filter(|&it| *it != options.address));
    if others.is_empty() {
        return Err(damage.into());
    }
    let dir = DataDir::claim(data_dir)?;
    tracing::error!("waiting for a majority of the cluster to refill this node: {damage}");
    let mut reasons = BTreeSet::new();
    loop {
        let answers = join_all(others.iter().map(|address| check_serving(address, &secrets))).await;
        if answers.iter().any(Result::is_ok) {
            break;
        }
        for (peer, cause) in others.iter().zip(answers.into_iter().filter_map(Result::err)) {
            if reasons.insert((peer, cause.to_string())) {
                tracing::warn!(%peer, %cause, "a peer cannot refill this node yet");
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
    set_aside(&dir)
}

pub fn set_aside(dir: &DataDir) -> anyhow::Result<()> {
    let path = dir.set_aside().context("cannot set the data aside")?;
    tracing::warn!(path = %path.display(), "set the data aside, and starting again to be refilled");
    Ok(())
}
