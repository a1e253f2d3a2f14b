//! Accepts connections, and lets them finish when the node stops.

use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

use super::client_address::SocketPeer;
use super::{Api, router};
use crate::runtime::accept;

/// A connection is closed if a request's head has not arrived for this long. Longer than clients
/// and load balancers keep an idle connection, so that they are the ones to close it.
const IDLE_TIME_MAX: Duration = Duration::from_secs(120);

/// Longer than any request waits for the cluster.
const DRAIN_TIME_MAX: Duration = Duration::from_secs(15);

/// Serves until `stop`, then returns once the requests under way have been answered.
pub async fn serve(listener: TcpListener, api: Api, stop: impl Future<Output = ()>) {
    let router = TowerToHyperService::new(router(api));
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIME_MAX).title_case_headers(true);

    let accepting = async {
        loop {
            let (socket, peer) = accept(&listener).await;
            let router = router.clone();
            let service = service_fn(move |mut request: hyper::Request<_>| {
                request.extensions_mut().insert(SocketPeer(peer.ip()));
                router.call(request)
            });
            // hyper drops a request's future when its socket closes, which frees a held poll.
            tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(socket), service)));
        }
    };
    tokio::select! {
        () = accepting => {}
        () = stop => {}
    }

    drop(listener);
    if tokio::time::timeout(DRAIN_TIME_MAX, connections.shutdown()).await.is_err() {
        tracing::warn!("closing connections whose requests did not finish in time");
    }
}
