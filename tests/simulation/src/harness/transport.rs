//! Sends reqwest's requests over turmoil's sockets, which reqwest cannot be given.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;

use http_body_util::BodyExt;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use reqwest::{Body, Request, RequestBuilder, Response};
use tokio::time::error::Elapsed;
use tokio::time::timeout;
pub use turmoil_net::shim::tokio::net::TcpStream;

use super::GIVE_UP;
use crate::history::note;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub enum Error {
    Connect(#[from] io::Error),
    Http(#[from] hyper::Error),
    Body(#[from] reqwest::Error),
    Timeout(#[from] Elapsed),
}

impl Error {
    pub fn is_connect(&self) -> bool {
        matches!(self, Self::Connect(_))
    }
}

thread_local! {
    static IDLE: RefCell<BTreeMap<String, Vec<SendRequest<Body>>>> = RefCell::default();
}

/// A request that times out or is dropped closes its connection.
pub async fn send(request: RequestBuilder) -> Result<Response, Error> {
    let request = request.build()?;
    let sent = request.body().and_then(Body::as_bytes).unwrap_or_default();
    let sent = String::from_utf8_lossy(&sent[..sent.len().min(100)]);
    let line = format!("{} {} {sent}", request.method(), request.url().as_str());
    let time_max = request.timeout().copied().unwrap_or(3 * GIVE_UP);
    let result = async { timeout(time_max, exchange(request, &line)).await? }.await;
    result.inspect_err(|error| note!("{line} -> {error}"))
}

async fn exchange(request: Request, line: &str) -> Result<Response, Error> {
    let node = request.url().authority().to_owned();
    let mut request = hyper::Request::<Body>::try_from(request)?;
    *request.uri_mut() = request.uri().path_and_query().unwrap().clone().into();
    request.headers_mut().insert("Host", node.parse().unwrap());

    let mut connection = connect(&node).await?;
    let (head, body) = connection.send_request(request).await?.into_parts();
    if head.headers.get("Content-Type").is_some_and(|it| it == "text/event-stream") {
        return Ok(hyper::Response::from_parts(head, Body::wrap(body)).into());
    }
    let body = body.collect().await?.to_bytes();
    note!("{line} -> {} {:.200}", head.status.as_u16(), String::from_utf8_lossy(&body));
    IDLE.with_borrow_mut(|idle| idle.entry(node).or_default().push(connection));
    Ok(hyper::Response::from_parts(head, body).into())
}

/// Closes the idle connections to that address.
pub fn forget(node: &str) {
    IDLE.with_borrow_mut(|idle| idle.remove(node));
}

async fn connect(node: &str) -> Result<SendRequest<Body>, Error> {
    while let Some(mut idle) = IDLE.with_borrow_mut(|idle| idle.get_mut(node)?.pop()) {
        if idle.ready().await.is_ok() {
            return Ok(idle);
        }
    }
    let socket = TcpStream::connect(node).await?;
    let (sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
    tokio::spawn(connection);
    Ok(sender)
}
