//! A node's life: start everything, wait for a signal or a failure, and stop in order.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures::TryFutureExt;
use futures::future::try_join;
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::member_list::MemberList;
use super::placement::{Placement, place};
use super::settings::Settings;
use super::{allocator, open_files, security};
use crate::api::{self, Api, Limits, Tls};
use crate::cache::Cache;
use crate::model::{Address, Retention, Stored};
use crate::raft::{ClusterOptions, Options, Replica, Tasks};
use crate::runtime;
use crate::service::{Policy, Service};
use crate::store::Store;

/// For work on blocking threads, none of which has to finish: the disk cache repairs itself.
const EXIT_TIME_MAX: Duration = Duration::from_secs(5);

pub fn run(settings: &Settings) -> anyhow::Result<()> {
    allocator::return_large_buffers();
    // One core is left to the threads that sync, compact and write files. On two cores that also
    // spares each request the wake-ups of passing from one worker to another.
    let spare_one = available_parallelism().map_or(1, |cores| cores.get() - 1).max(1);
    let workers = settings.workers.map_or(spare_one, |workers| workers.get().into());
    let runtime = Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let result = runtime.block_on(serve(settings));
    runtime.shutdown_timeout(EXIT_TIME_MAX);
    result
}

/// Ends the process without running C++'s static destructors. A thread that has outlasted
/// [`EXIT_TIME_MAX`] may still be in RocksDB, as when it closes on a full disk, and would abort.
#[expect(unsafe_code, reason = "_exit has no safe wrapper")]
pub fn exit(status: i32) -> ! {
    // SAFETY: it takes a number and runs none of our code. The log is not buffered.
    unsafe { libc::_exit(status) }
}

async fn serve(settings: &Settings) -> anyhow::Result<()> {
    // Before anything is written, so that a wrong flag or a port in use leaves no trace.
    security::check(settings)?;
    let tls = security::tls(settings)?;
    let ([http, grpc], options, list) = open_ports(settings, place(settings).await?)?;
    let stop_signal = stop_signal()?;
    let connections_max = open_files::make_room_for(settings.max_connections.get() as usize);

    let (address, data_dir) = (options.address.clone(), &settings.data.data_dir);
    let store = Store::open(data_dir)?;
    let cache = Cache::load(store.clone(), settings.cache_memory.as_u64())?;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        node = %address,
        data_dir = %data_dir.display(),
        configs = cache.config_count(),
        "starting"
    );

    if !settings.auth && cache.access().signing_key.is_some() {
        tracing::warn!(
            "this cluster has users, but this node lets anybody in; set QUORATE_AUTH=true"
        );
    }

    let mut tasks = Tasks::new();
    let replica = Replica::start(options, store.clone(), cache.clone(), &mut tasks).await?;
    tasks.spawn(cache.clone().keep_files().err_into());
    let watched = store.clone();
    tasks.spawn(async move { Err(watched.wait_for_damage().await.into()) });
    if let Some(list) = list {
        tasks.spawn(list.follow(address, replica.clone()));
    }

    let stopping = CancellationToken::new();
    let policy = Policy {
        auth: settings.auth,
        token_lifetime: settings.token_ttl,
        listeners_max: settings
            .max_listeners
            .map_or(connections_max * 9 / 10, |n| n.get() as usize),
        stale_reads_without_quorum: settings.stale_reads_without_quorum,
    };
    let service = Arc::new(Service::new(replica.clone(), cache, store, stopping.clone(), policy));
    let retention =
        Retention { age: settings.history_age, changes: settings.history_changes as usize };
    tasks.spawn(service.clone().forget_regularly(
        retention,
        settings.audit_age,
        settings.history_interval,
    ));
    let limits = Limits {
        connections_max,
        client_timeout: settings.client_timeout,
        rebalance_interval: settings.rebalance_interval,
    };
    if settings.auth {
        tasks.spawn(security::keep_an_admin(service.clone(), security::admin_password(settings)));
    }
    tasks.extend(tls.clone().map(Tls::follow_files));
    let options = api::Options {
        context_path: settings.context_path.clone(),
        trusted_proxies: settings.trusted_proxies.clone(),
        origins: security::origins(settings),
        tls,
        limits,
    };
    let api = Api::new(service, options);
    let grpc = tokio::spawn(api::serve_grpc(grpc, api.clone(), stopping.clone().cancelled_owned()));
    let resigning = replica.clone();
    let http = tokio::spawn(api::serve_http(http, api, async move {
        stop_signal.await;
        tracing::info!("stopping");
        stopping.cancel();
        resigning.resign().await;
    }));

    tokio::select! {
        drained = try_join(http, grpc) => drained.map(drop)?,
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

fn open_ports(
    settings: &Settings,
    placement: Option<Placement>,
) -> anyhow::Result<([TcpListener; 2], Options, Option<MemberList>)> {
    let http = listen(settings, settings.port, "the HTTP port")?;
    let bound = http.local_addr()?;
    let grpc_port = Address::grpc_port(bound.port())
        .context("--port must be at most 64535, since gRPC clients use that port plus 1000")?;
    let listeners = [http, listen(settings, grpc_port, "the gRPC port (--port plus 1000)")?];
    let mut options = Options {
        address: settings.advertise.clone().unwrap_or(bound.into()),
        cluster: None,
        log_bytes_kept: settings.raft_log_size.as_u64(),
        verify_interval: settings.verify_interval,
        feature_level: settings.feature_level,
    };
    let Some(placed) = placement else { return Ok((listeners, options, None)) };
    options.address = placed.address;
    options.cluster = Some(ClusterOptions {
        listed: placed.members,
        seed: settings.join.clone(),
        may_vote: !settings.learner,
        secrets: placed.secrets,
        listener: listen(settings, placed.peer_port, "the peer port (--port minus 1000)")?,
    });
    Ok((listeners, options, placed.list))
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
