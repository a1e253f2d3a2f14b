//! A node's life: start everything, wait for a signal or a failure, and stop in order.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures::TryFutureExt;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::placement::place;
use super::settings::Settings;
use crate::api::{self, Api};
use crate::cache::Cache;
use crate::raft::{ClusterOptions, Options, Replica, Tasks};
use crate::runtime;
use crate::service::Service;
use crate::store::Store;

/// For work on blocking threads, none of which has to finish: the disk cache repairs itself.
const EXIT_TIME_MAX: Duration = Duration::from_secs(5);

pub fn run(settings: &Settings) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(serve(settings));
    runtime.shutdown_timeout(EXIT_TIME_MAX);
    result
}

async fn serve(settings: &Settings) -> anyhow::Result<()> {
    let stop_signal = stop_signal()?;
    let (listener, options) = open_ports(settings)?;
    let store = Store::open(&settings.data_dir)?;
    let cache = Cache::load(store.clone(), settings.cache_memory.as_u64())
        .with_context(|| format!("cannot read the database in {:?}", settings.data_dir))?;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        node = %options.address,
        data_dir = %settings.data_dir.display(),
        configs = cache.config_count(),
        "starting"
    );

    let mut tasks = Tasks::new();
    let replica = Replica::start(options, store, cache.clone(), &mut tasks).await?;
    tasks.spawn(cache.clone().keep_files().err_into());

    let stopping = CancellationToken::new();
    let api = Api {
        service: Service::new(replica.clone(), cache, stopping.clone()),
        trusted_proxies: settings.trusted_proxies.clone(),
    };
    let resigning = replica.clone();
    let mut serving = pin!(tokio::spawn(api::serve(listener, api, async move {
        stop_signal.await;
        tracing::info!("stopping");
        stopping.cancel();
        resigning.resign().await;
    })));

    tokio::select! {
        drained = &mut serving => drained?,
        Some(ended) = tasks.join_next() => {
            let Err(failure) = ended?;
            return Err(replica.failure().unwrap_or(failure).context("this node cannot go on"));
        }
    }
    tasks.shutdown().await;
    replica.stop().await?;
    tracing::info!("stopped");
    Ok(())
}

/// Comes before anything is written, so that a wrong flag or a port in use leaves no trace.
fn open_ports(settings: &Settings) -> anyhow::Result<(TcpListener, Options)> {
    let placement = place(settings)?;
    let listener = listen(settings, settings.port, "the HTTP port")?;
    let (address, cluster) = match placement {
        None => (settings.advertise.clone().unwrap_or(listener.local_addr()?.into()), None),
        Some(placed) => {
            let listener = listen(settings, placed.peer_port, "the peer port (--port minus 1000)")?;
            let cluster =
                ClusterOptions { members: placed.members, secret: placed.secret, listener };
            (placed.address, Some(cluster))
        }
    };
    Ok((listener, Options { address, cluster, log_bytes_kept: settings.raft_log_size.as_u64() }))
}

fn listen(settings: &Settings, port: u16, purpose: &str) -> anyhow::Result<TcpListener> {
    let address = SocketAddr::new(settings.bind, port);
    runtime::listen(address).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "{purpose}, {address}, is already in use; \
             stop the process that has it, or choose another --port"
        ),
        _ => anyhow!("cannot listen on {purpose}, {address}: {error}; check --bind and --port"),
    })
}

/// Catches SIGTERM and SIGINT from now on, even before the result is awaited.
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
