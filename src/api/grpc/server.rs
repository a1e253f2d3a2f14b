//! Accepts HTTP/2 connections, hands their two methods to tonic, and moves clients off at the end.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tonic::Status;
use tonic::body::Body;
use tonic::server::Grpc;
use tower::service_fn;

use super::calls::Session;
use super::envelope::{Payload, PayloadCodec};
use super::stream::{self, Pushes};
use super::{balance, upkeep};
use crate::api::room::AnswerRoom;
use crate::api::tls::{self, Port};
use crate::api::{Api, body};
use crate::metrics::{Limit, METRICS};
use crate::model::limits;
use crate::runtime::accept;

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
            // Closed without a word, which sends every client to the next node.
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
    api.service.load_board().close();
    if api.service.status().raft.members.iter().filter(|member| member.is_reachable).count() > 1 {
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
        socket = tls::secure(api, socket, Port::Grpc) => socket,
        () = connection.closing.cancelled() => None,
    };
    let Some(socket) = socket else { return api.clients.remove(connection) };
    // Boxed, or hyper would keep room for the largest call in the task of the idle stream.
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
    connection.close("its socket has closed");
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
    // tonic would read it too, but without regard for the time that it takes or for other bodies.
    let (head, body) = request.into_parts();
    let (bytes, _room) = body::read(&session.api, &head, axum::body::Body::new(body)).await?;

    let answer = service_fn(move |request: tonic::Request<Payload>| {
        let session = session.clone();
        async move {
            let (payload, room) = session.answer(request.into_inner()).await?;
            let mut response = tonic::Response::new(payload);
            room.map(|room| response.extensions_mut().insert(Arc::new(room)));
            Ok(response)
        }
    });
    let mut grpc = Grpc::new(PayloadCodec).max_decoding_message_size(limits::BODY_BYTES_MAX);
    let request = Request::from_parts(head, Full::new(bytes::Bytes::from(bytes)));
    let mut response = grpc.unary(answer, request).await;
    Ok(match response.extensions_mut().remove::<Arc<AnswerRoom>>() {
        None => response,
        Some(room) => response.map(|body| {
            Body::new(
                body.map_frame(move |frame| frame.map_data(|bytes| room.clone().until_sent(bytes))),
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

impl From<body::Unread> for Status {
    fn from(unread: body::Unread) -> Self {
        let code = match unread {
            body::Unread::TooLarge => tonic::Code::ResourceExhausted,
            body::Unread::TooSlow => tonic::Code::DeadlineExceeded,
            body::Unread::Service(_) => tonic::Code::Unavailable,
        };
        Self::new(code, unread.to_string())
    }
}
