//! Relays that hold back all that the nodes say to each other.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::cluster::{self, Cluster};
use crate::quorate::Quorate;
use crate::report::Report;
use crate::{Options, soak};

/// In each direction.
const DELAY: Duration = Duration::from_millis(50);
const MINUTES: u64 = 3;

/// What the nodes call each other. They listen on 127.0.0.1.
const HOST: &str = "127.0.0.2";

pub async fn measure(options: &Options, report: &mut Report) -> anyhow::Result<()> {
    let (ports, mut relays) = (cluster::free_ports(3), JoinSet::new());
    for peer_port in ports.iter().map(|port| port - 1000) {
        relays.spawn(relay(TcpListener::bind((HOST, peer_port)).await?, peer_port));
    }
    let cluster = Cluster::start_on(&Quorate { host: HOST, ..Quorate::PLAIN }, ports).await?;
    soak::measure(cluster, options.minutes.unwrap_or(MINUTES), options, report).await
}

async fn relay(listener: TcpListener, port: u16) -> io::Result<Infallible> {
    loop {
        let (mut caller, _) = listener.accept().await?;
        tokio::spawn(async move {
            let mut called = TcpStream::connect(("127.0.0.1", port)).await?;
            caller.set_nodelay(true)?;
            called.set_nodelay(true)?;
            let ((from_caller, to_caller), (from_called, to_called)) =
                (caller.split(), called.split());
            tokio::try_join!(delay(from_caller, to_called), delay(from_called, to_caller))
        });
    }
}

async fn delay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let (sender, mut on_the_way) = mpsc::unbounded_channel();
    let receive = async move {
        let mut buffer = BytesMut::new();
        loop {
            buffer.reserve(64 << 10);
            if from.read_buf(&mut buffer).await? == 0 {
                return Ok(());
            }
            sender.send((Instant::now() + DELAY, buffer.split())).ok();
        }
    };
    let deliver = async {
        while let Some((due, bytes)) = on_the_way.recv().await {
            sleep_until(due).await;
            to.write_all(&bytes).await?;
        }
        to.shutdown().await
    };
    tokio::try_join!(receive, deliver).map(drop)
}
