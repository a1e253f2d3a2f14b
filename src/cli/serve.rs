//! A node's life: start everything, wait for a signal or a failure, and stop in order.

use std::io;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytesize::ByteSize;
use futures::FutureExt;
use futures::future::try_join;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use super::member_list::MemberList;
use super::placement::{Placement, place};
use super::security::keep_files_private;
use super::settings::Settings;
use super::wrong_setting::WrongSetting;
use super::{allocator, memory_limit, open_files, refill, security};
use crate::api::{Api, ApiOptions, Limits, Tls};
use crate::config::Retention;
use crate::context::AddressPolicy;
use crate::model::Address;
use crate::node::{ClusterOptions, Node, NodeOptions, State};
use crate::raft::Tasks;
use crate::runtime::TcpListener;
use crate::store::{OpenError, Store};
use crate::{api, raft, runtime};

/// For work on blocking threads, none of which has to finish: the disk cache repairs itself.
const EXIT_TIME_MAX: Duration = Duration::from_secs(5);

/// For the answer to the request that has told a node to rejoin.
const REJOIN_DELAY: Duration = Duration::from_millis(200);

pub enum Ending {
    Stopped,
    /// Its data has been set aside, and it starts again as a new node.
    ToRejoin,
}

pub fn run(settings: &Settings) -> anyhow::Result<()> {
    allocator::return_large_buffers();
    // Now, since it cannot be found once an upgrade has replaced it.
    let program = std::env::current_exe();
    keep_files_private();

    // One core is left to the threads that sync, compact and write files. On two cores that also
    // spares each request the wake-ups of passing from one worker to another.
    let spare_one = (runtime::cores() - 1).max(1);
    let workers = settings.workers.map_or(spare_one, |workers| workers.get().into());
    let runtime = Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let result = runtime.block_on(serve(settings, stop_signal));
    runtime.shutdown_timeout(EXIT_TIME_MAX);
    match result? {
        Ending::Stopped => Ok(()),
        Ending::ToRejoin => {
            let error = Command::new(program?).args(std::env::args_os().skip(1)).exec();
            Err(error).context("cannot start again by itself; start this node as before")
        }
    }
}

/// Ends the process without running C++'s static destructors. A thread that has outlasted
/// [`EXIT_TIME_MAX`] may still be in RocksDB, as when it closes on a full disk, and would abort.
#[expect(unsafe_code, reason = "_exit has no safe wrapper")]
pub fn exit(status: i32) -> ! {
    // SAFETY: it takes a number and runs none of our code. The log is not buffered.
    unsafe { libc::_exit(status) }
}

pub async fn serve<Stop: Future<Output = ()> + Send + 'static>(
    settings: &Settings,
    stop_signal: impl FnOnce() -> io::Result<Stop>,
) -> anyhow::Result<Ending> {
    // Before anything is written, so that a wrong flag or a port in use leaves no trace.
    let is_alone = MemberList::of(settings)?.is_none() && settings.join.is_none();
    security::check(settings, is_alone)?;
    let backups = settings.backup_schedule()?;
    let (tls, keys) = (security::tls(settings)?, settings.data.keys.read()?);
    let connections_max = open_files::make_room_for(settings.max_connections.get() as usize);
    // While the ports are still closed, or clients would wait here rather than try another node.
    Store::apply_keys(&settings.data.data_dir, &keys)?;
    let ([http, grpc], options, list) =
        open_ports(settings, place(settings).await?, connections_max)?;
    let stop_signal = stop_signal()?;

    let (address, data_dir) = (options.address.clone(), &settings.data.data_dir);
    let store = match raft::open_store(data_dir, &keys) {
        Err(damage @ OpenError::Damaged(..)) => {
            // Or clients would wait here rather than try another node.
            drop((http, grpc));
            return tokio::select! {
                ready = refill::prepare(data_dir, damage, options) => ready.map(|()| Ending::ToRejoin),
                () = stop_signal => Ok(Ending::Stopped),
            };
        }
        opened => opened?,
    };
    let cache_memory = match settings.cache_memory {
        Some(size) => size,
        None => ByteSize(
            memory_limit::bytes()
                .context("cannot tell how much memory there is; set --cache-memory")?
                / 8,
        ),
    };
    let state = State::load(store.clone(), cache_memory.as_u64())?;
    raft::replay(&store, &*state)?;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        node = %address,
        data_dir = %data_dir.display(),
        configs = state.cache.config_count(),
        %cache_memory,
        encryption_key = store.key_id().map(tracing::field::display),
        "starting"
    );

    if is_alone && (!state.access.get().has_admin() || state.access.get().logins == Some(false)) {
        security::check_exposure(settings)?;
    }

    let mut tasks = Tasks::new();
    let node = Node::start(options, state, &mut tasks).await?;
    let (replica, stopping) = (node.replica.clone(), node.context.stopping.clone());
    tasks.extend(list.map(|list| list.follow(address, node.clone())));
    let limits = Limits {
        connections_max,
        client_timeout: settings.client_timeout,
        rebalance_interval: settings.rebalance_interval,
    };

    if settings.auth {
        tasks.spawn(security::turn_logins_on(node.clone(), security::admin_password(settings)));
    }
    tasks.extend(backups.map(|schedule| schedule.run(node.clone())));
    tasks.extend(tls.clone().map(Tls::follow_files));
    let options = ApiOptions {
        context_path: settings.context_path.clone(),
        trusted_proxies: settings.trusted_proxies.clone(),
        origins: security::origins(settings),
        tls,
        limits,
    };
    // The node must outlive its tasks, or they would take its end for a failure.
    let api = Api::new(node.clone(), options);
    let grpc = tokio::spawn(api::serve_grpc(grpc, api.clone(), stopping.clone().cancelled_owned()));
    let resigning = replica.clone();
    let http = tokio::spawn(api::serve_http(http, api, async move {
        let rejoining =
            resigning.resolver.rejoining.cancelled().then(|()| tokio::time::sleep(REJOIN_DELAY));
        tokio::select! {
            () = stop_signal => {}
            () = rejoining => {}
        }
        tracing::info!("stopping");
        stopping.cancel();
        resigning.core.resign().await;
    }));

    tokio::select! {
        drained = try_join(http, grpc) => drained.map(drop)?,
        Some(ended) = tasks.join_next() => {
            let Err(failure) = ended?;
            return Err(replica.failure().unwrap_or(failure).context("this node cannot go on"));
        }
    }
    tasks.shutdown().await;
    node.configs.usage.save().await;
    node.auth.log.drain().await;
    replica.stop().await?;
    if replica.resolver.rejoining.is_cancelled() {
        refill::set_aside(store.dir())?;
        return Ok(Ending::ToRejoin);
    }
    tracing::info!("stopped");
    Ok(Ending::Stopped)
}

fn open_ports(
    settings: &Settings,
    placement: Option<Placement>,
    connections_max: usize,
) -> anyhow::Result<([TcpListener; 2], NodeOptions, Option<MemberList>)> {
    let http = listen(settings, settings.port, "the HTTP port")?;
    let bound = http.local_addr()?;
    let grpc_port = Address::grpc_port(bound.port())
        .context("--port must be at most 64535, since gRPC clients use that port plus 1000")
        .map_err(WrongSetting)?;
    let listeners = [http, listen(settings, grpc_port, "the gRPC port (--port plus 1000)")?];
    let mut options = NodeOptions {
        address: settings.advertise.clone().unwrap_or(bound.into()),
        cluster: None,
        log_bytes_kept: settings.raft_log_size.as_u64(),
        verify_interval: settings.verify_interval,
        feature_level: settings.feature_level,
        logins: security::logins(settings),
        sso: settings.sso.options()?,
        access_log: security::access_log(settings)?,
        listeners_max: settings
            .max_listeners
            .map_or(connections_max * 9 / 10, |n| n.get() as usize),
        stale_reads_without_quorum: settings.stale_reads_without_quorum,
        retention: Retention {
            age: settings.history_age,
            changes: settings.history_changes as usize,
            audit_age: settings.audit_age,
        },
        expiry_interval: settings.history_interval,
        discovery_grace: settings.discovery_grace,
        address_policy: match settings.probe_any_address {
            true => AddressPolicy::Anywhere,
            false if settings.bind.is_loopback() => AddressPolicy::NoLinkLocal,
            false => AddressPolicy::NoLinkLocalOrLoopback,
        },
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
