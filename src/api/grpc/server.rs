//! Accepts HTTP/2 connections, hands their two methods to tonic, and moves clients off at the end.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::join_all;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tonic::Status;
use tonic::body::Body;
use tonic::server::Grpc;
use tower::service_fn;

use super::envelope::{Payload, PayloadCodec};
use super::session::Session;
use super::stream::Pushes;
use super::{balance, stream, upkeep};
use crate::api::body;
use crate::api::body_budget::Unread;
use crate::api::response_budget::Reservation;
use crate::api::state::Api;
use crate::api::tls::{Port, secure};
use crate::metrics::{Limit, METRICS};
use crate::model::limits;
use crate::runtime::{TcpListener, TcpStream, accept};

/// For the clients of a stopping node to connect to another.
const MOVING_TIME_MAX: Duration = Duration::from_secs(2);

/// For the calls on a connection that is being closed. No client waits longer for an answer.
const CLOSING_TIME_MAX: Duration = Duration::from_secs(3);

const CALLS_AT_ONCE: u32 = 100;

/// How far the pushes may run ahead of a client before they start to coalesce.
const UNSENT_BYTES_MAX: usize = 16 << 10;

/// Serves until `stop`, then returns once the clients have moved or been sent away.
pub async fn serve(listener: TcpListener, api: Arc<Api>, stop: impl Future<Output = ()>) {
    let tasks = TaskTracker::new();
    let accepting = async {
        loop {
            let (socket, peer) = accept(&listener).await;
            // Closed without a reply, which sends every client to the next node.
            let Ok(place) = api.connections.clone().try_acquire_owned() else {
                METRICS.refusals(Limit::Connections).inc();
                continue;
            };
            let connection = api.clients.add((peer.ip().to_canonical(), peer.port()).into());
            let session = Arc::new(Session::new(api.clone(), connection));
            tasks.spawn(serve_connection(socket, session).map(|()| drop(place)));
        }
    };
    tokio::select! {
        () = accepting => {}
        never = upkeep::run(&api) => match never {},
        never = balance::run(&api) => match never {},
        () = stop => {}
    }

    drop(listener);
    api.node.load.close();
    if api.node.monitor.status().raft.members.iter().filter(|member| member.is_reachable).count()
        > 1
    {
        let movable: Vec<_> = api.clients.movable().collect();
        movable.iter().for_each(|connection| connection.ask_to_move(None));
        let gone = movable.iter().map(|connection| connection.closing.cancelled());
        timeout(MOVING_TIME_MAX, join_all(gone)).await.ok();
    }
    api.clients.all().iter().for_each(|connection| connection.close("this node is shutting down"));
    tasks.close();
    tasks.wait().await;
}

async fn serve_connection(socket: TcpStream, session: Arc<Session>) {
    let Session { api, connection, .. } = &*session;
    let socket = tokio::select! {
        socket = secure(api.tls.as_deref(), socket, Port::Grpc) => socket,
        () = connection.closing.cancelled() => None,
    };
    let Some(socket) = socket else { return api.clients.remove(connection) };
    // Boxed, or the task of an idle stream would be as large as the largest call's future.
    let routes = hyper::service::service_fn(|request| Box::pin(route(session.clone(), request)));
    let mut serving = Box::pin(
        http2::Builder::new(TokioExecutor::new())
            .max_concurrent_streams(CALLS_AT_ONCE)
            .max_send_buf_size(UNSENT_BYTES_MAX)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(socket), routes),
    );
    let has_ended = tokio::select! {
        _ = &mut serving => true,
        () = connection.closing.cancelled() => false,
        never = session.keep_within_grants() => match never {},
    };
    if has_ended {
        connection.note_hang_up();
    }
    connection.end("its socket has closed");
    session.naming.end(connection);
    api.clients.remove(connection);
    if !has_ended {
        serving.as_mut().graceful_shutdown();
        timeout(CLOSING_TIME_MAX, serving).await.ok();
    }
}

async fn route(
    session: Arc<Session>,
    request: Request<Incoming>,
) -> Result<Response<Body>, Infallible> {
    Ok(match request.uri().path() {
        "/Request/request" => call(session, request).await.unwrap_or_else(Status::into_http),
        "/BiRequestStream/requestBiStream" => open_stream(&session, request).await,
        _ => Status::unimplemented("quorate has no such method").into_http(),
    })
}

async fn call(session: Arc<Session>, request: Request<Incoming>) -> Result<Response<Body>, Status> {
    let sent_at = session.api.clients.stalls.beat(Instant::now());
    // tonic would read it too, but without regard for the time that it takes or for other bodies.
    let (head, body) = request.into_parts();
    let link = session.connection.link(Default::default());
    let (bytes, _reserved) =
        body::read(&session.api, &head, &link, axum::body::Body::new(body)).await?;

    let answer = service_fn(move |request: tonic::Request<Payload>| {
        let session = session.clone();
        async move {
            let (payload, held) = session.answer(request.into_inner(), sent_at).await?;
            let mut response = tonic::Response::new(payload);
            held.map(|held| response.extensions_mut().insert(Arc::new(held)));
            Ok(response)
        }
    });
    let mut grpc = Grpc::new(PayloadCodec).max_decoding_message_size(limits::BODY_BYTES_MAX);
    let request = Request::from_parts(head, Full::new(bytes::Bytes::from(bytes)));
    let mut response = grpc.unary(answer, request).await;
    Ok(match response.extensions_mut().remove::<Arc<Reservation>>() {
        None => response,
        Some(held) => response.map(|body| {
            Body::new(
                body.map_frame(move |frame| frame.map_data(|bytes| held.clone().until_sent(bytes))),
            )
        }),
    })
}

async fn open_stream(session: &Session, request: Request<Incoming>) -> Response<Body> {
    let open = service_fn(|request: tonic::Request<_>| {
        let (api, connection) = (session.api.clone(), session.connection.clone());
        ready(Pushes::open(api, connection, request.into_inner()).map(tonic::Response::new))
    });
    let mut grpc = Grpc::new(PayloadCodec).max_decoding_message_size(stream::MESSAGE_BYTES_MAX);
    grpc.streaming(open, request).await
}

impl From<Unread> for Status {
    fn from(unread: Unread) -> Self {
        let code = match unread {
            Unread::TooLarge => tonic::Code::ResourceExhausted,
            Unread::TooSlow => tonic::Code::DeadlineExceeded,
            Unread::Service(_) => tonic::Code::Unavailable,
        };
        Self::new(code, unread.to_string())
    }
}
