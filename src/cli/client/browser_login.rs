//! Logging in through a browser, which the provider sends back to a port of this process.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use axum::http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::api::shapes::{LoginAttempt, Session};
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::remote::Remote;
use crate::runtime::{self, TcpListener, TcpStream};

const WAIT_MAX: Duration = Duration::from_secs(5 * 60);

#[derive(Deserialize)]
struct Callback {
    state: String,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

pub async fn log_in(remote: &Remote, port: u16) -> anyhow::Result<Session> {
    let listener = runtime::listen(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    let listener =
        listener.with_context(|| format!("cannot listen on port {port}; choose another --port"))?;
    let redirect = format!("http://{}/callback", listener.local_addr()?);
    let begin = remote.request(Method::POST, &["sso", "begin"])?;
    let LoginAttempt { url, state, verifier } =
        remote.json(begin.json(&json!({ "redirectUri": redirect }))).await?;
    eprintln!("log in at this address:\n{}", output::escaped(&url, &[]));
    // The system would open a file or a program just as readily.
    if output::is_attended() && (url.starts_with("https://") || url.starts_with("http://")) {
        open::that_detached(&url).ok();
    }

    let callback = timeout(WAIT_MAX, wait_for_callback(&listener, &state)).await;
    let Callback { code, error, error_description, .. } =
        callback.ok().context("the browser has not come back within five minutes")?;
    let reason = error_description.or(error).unwrap_or("it has sent no code".into());
    let code =
        code.ok_or_else(|| Exit::Denied.because(format!("the provider refuses: {reason}")))?;
    let body = json!({ "code": code, "verifier": verifier, "redirectUri": redirect });
    remote.json(remote.request(Method::POST, &["sso", "finish"])?.json(&body)).await
}

/// A browser opens connections that it may never use, and any page can send it here.
async fn wait_for_callback(listener: &TcpListener, state: &str) -> Callback {
    let mut visits = JoinSet::new();
    loop {
        tokio::select! {
            (socket, _) = runtime::accept(listener) => drop(visits.spawn(answer(socket, state.into()))),
            Some(visit) = visits.join_next() => {
                if let Ok(Some(callback)) = visit {
                    return callback;
                }
            }
        }
    }
}

async fn answer(socket: TcpStream, state: String) -> Option<Callback> {
    let found = parking_lot::Mutex::new(None);
    let serve = |request: Request<Incoming>| {
        let query = serde_urlencoded::from_str(request.uri().query().unwrap_or_default());
        *found.lock() = query.ok().filter(|it: &Callback| it.state == state);
        let (status, text) = match found.lock().is_some() {
            true => (StatusCode::OK, "You can close this page, and go back to the terminal.\n"),
            false => {
                (StatusCode::BAD_REQUEST, "This is not the login that quorate is waiting for.\n")
            }
        };
        let response = Response::builder().status(status).header("content-type", "text/plain");
        std::future::ready(response.body(text.to_owned()))
    };
    let mut server = http1::Builder::new();
    server.keep_alive(false).serve_connection(TokioIo::new(socket), service_fn(serve)).await.ok();
    found.into_inner()
}
