//! What this machine allows at best: a bare axum handler, and a bare synced append.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::routing::get;
use bytes::Bytes;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::quorate::Http;
use crate::report::Report;
use crate::{Options, System, speed};

const APPEND_TIME: Duration = Duration::from_secs(2);

/// One process that keeps values in a map, and checks, stores and replicates nothing.
struct Bare;

impl System for Bare {
    type Client = Http;
    const NAME: &str = "the floor";
    const NODES: usize = 1;

    fn node(&self, _: usize, ports: &[u16], _: &Path) -> Command {
        let mut command = Command::new(std::env::current_exe().expect("it is running"));
        command.args(["--serve-bare", &ports[0].to_string()]);
        command
    }

    async fn leads(_: u16) -> anyhow::Result<bool> {
        Ok(true)
    }
}

pub async fn measure(options: &Options, report: &mut Report) -> anyhow::Result<()> {
    speed::measure(&Bare, options, report).await?;
    // The three nodes of a benchmark share one disk.
    for writers in [1, 3] {
        let threads: Vec<_> = (0..writers).map(|_| thread::spawn(time_appends)).collect();
        let times = threads.into_iter().map(|thread| thread.join().expect("it does not panic"));
        let mean = times.sum::<io::Result<Duration>>()? / writers;
        let measure = format!("A synced append of 1 KiB, {writers} at once (µs)");
        report.add(&measure, Bare::NAME, mean.as_secs_f64() * 1e6);
    }
    Ok(())
}

fn time_appends() -> io::Result<Duration> {
    let mut file = tempfile::tempfile_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (start, mut count) = (Instant::now(), 0);
    while start.elapsed() < APPEND_TIME {
        file.write_all(&[b'x'; 1024])?;
        file.sync_data()?;
        count += 1;
    }
    Ok(start.elapsed() / count)
}

/// By `group=G&dataId=KEY`, which is a read's query and the start of a publish's form.
type Values = Arc<Mutex<HashMap<Bytes, Bytes>>>;

pub async fn serve(port: u16) -> anyhow::Result<()> {
    let router = Router::new().route("/nacos/v1/cs/configs", get(read).post(publish));
    let service = TowerToHyperService::new(router.with_state(Values::default()));
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service.clone()));
    }
}

async fn read(State(values): State<Values>, RawQuery(key): RawQuery) -> Bytes {
    values.lock().get(key.unwrap_or_default().as_bytes()).cloned().unwrap_or_default()
}

async fn publish(State(values): State<Values>, form: Bytes) -> &'static str {
    const CONTENT: &[u8] = b"&content=";
    let Some(end) = form.windows(CONTENT.len()).position(|it| it == CONTENT) else {
        return "false";
    };
    values.lock().insert(form.slice(..end), form.slice(end + CONTENT.len()..));
    "true"
}
