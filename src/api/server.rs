//! Accepts connections up to a limit, and lets them finish when the node stops.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures::FutureExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::link;
use super::router::router;
use super::state::Api;
use super::tls::{Port, Socket, secure};
use crate::metrics::{Limit, METRICS};
use crate::model::Unavailable;
use crate::runtime::{TcpListener, TcpStream, accept, limit_unsent};

/// Longer than any request waits for the cluster.
const DRAIN_TIME_MAX: Duration = Duration::from_secs(15);

/// How many connections over the limit get a 503 at once. Any more are just closed.
pub const REFUSALS_AT_ONCE: usize = 64;
const REFUSAL_TIME_MAX: Duration = Duration::from_secs(1);

/// The ends of the paths that are answered even over the limit.
const ALWAYS_SERVED: [&str; 3] = ["/liveness", "/metrics", "/actuator/prometheus"];

/// The largest head of a request. The longest URL fits.
const HEAD_BYTES_MAX: usize = 128 << 10;

/// What the kernel holds for a client that does not read. By default that is megabytes.
const UNSENT_BYTES_MAX: u32 = 128 << 10;

/// Serves until `stop`, then returns once the requests under way have been answered.
pub async fn serve(listener: TcpListener, api: Arc<Api>, stop: impl Future<Output = ()>) {
    let (slots, client_timeout) = (api.connections.clone(), api.limits.client_timeout);
    let refusals = Arc::new(Semaphore::new(REFUSALS_AT_ONCE));
    let router = TowerToHyperService::new(router(&api));
    let (connections, stopping) = (GracefulShutdown::new(), CancellationToken::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(client_timeout)
        .max_buf_size(HEAD_BYTES_MAX)
        // Or hyper would copy every answer, and keep the copy for as long as the connection lasts.
        .writev(true)
        .title_case_headers(true);

    let accepting = async {
        loop {
            let (socket, peer) = accept(&listener).await;
            let Ok(place) = slots.clone().try_acquire_owned() else {
                if let Ok(slot) = refusals.clone().try_acquire_owned() {
                    let answer = answer_over_limit(api.clone(), socket, router.clone());
                    tokio::spawn(timeout(REFUSAL_TIME_MAX, answer).map(|_| drop(slot)));
                } else {
                    METRICS.refusals(Limit::Connections).inc();
                }
                continue;
            };
            limit_unsent(&socket, UNSENT_BYTES_MAX, client_timeout);
            let (router, link) = (router.clone(), link::of_socket(&socket, peer.ip()));
            let service = service_fn(move |mut request: hyper::Request<_>| {
                request.extensions_mut().insert(link.clone());
                router.call(request)
            });
            let (api, http, watcher) = (api.clone(), http.clone(), connections.watcher());
            let stopping = stopping.clone();
            tokio::spawn(async move {
                let _place = place;
                let socket = stopping
                    .run_until_cancelled(secure(api.tls.as_deref(), socket, Port::Http))
                    .await??;
                // hyper drops a request's future when its socket closes, which frees a held poll.
                watcher.watch(http.serve_connection(TokioIo::new(socket), service)).await.ok()
            });
        }
    };
    tokio::select! {
        () = accepting => {}
        () = stop => {}
    }

    drop(listener);
    stopping.cancel();
    if timeout(DRAIN_TIME_MAX, connections.shutdown()).await.is_err() {
        tracing::warn!("closing connections whose requests did not finish in time");
    }
}

/// A node that is full must not be restarted as dead, nor go dark in its metrics.
async fn answer_over_limit(
    api: Arc<Api>,
    socket: TcpStream,
    router: TowerToHyperService<Router>,
) -> io::Result<()> {
    let Some(socket) = secure(api.tls.as_deref(), socket, Port::Http).await else { return Ok(()) };
    let mut socket = BufReader::new(socket);
    let start = socket.fill_buf().await?;
    let path = start.split(|byte| b" ?".contains(byte)).nth(1).unwrap_or_default();
    if !ALWAYS_SERVED.iter().any(|end| path.ends_with(end.as_bytes())) {
        return refuse(socket, Unavailable::overloaded(Limit::Connections)).await;
    }
    let once =
        http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), router);
    once.await.map_err(io::Error::other)
}

/// Reads to the end, so that no reset overtakes the answer.
async fn refuse(mut socket: BufReader<Socket>, reason: Unavailable) -> io::Result<()> {
    let body = format!("caused: {reason};");
    let head = "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nQuorate-Outcome: not-applied";
    let answer =
        format!("{head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    socket.write_all(answer.as_bytes()).await?;
    socket.flush().await?;
    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await.map(drop)
}
