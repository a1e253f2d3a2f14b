//! A link that holds bytes back and loses none. Nodes close a connection whose packets go
//! unacknowledged, so it takes a relay, whose kernel acknowledges them meanwhile.

use std::io;
use std::net::SocketAddr;

use rand::RngExt;
use rand::rngs::StdRng;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::network::Network;

pub struct Relay {
    pub address: SocketAddr,
    is_holding: watch::Sender<bool>,
    _task: JoinSet<()>,
}

impl Relay {
    /// Carries connections to `target`. `random` picks those that [`Self::hold`] will spare.
    pub async fn to(target: SocketAddr, random: StdRng) -> Self {
        let listener = TcpListener::bind((Network::BRIDGE_IP, 0)).await.unwrap();
        let address = listener.local_addr().unwrap();
        let (is_holding, mut task) = (watch::Sender::new(false), JoinSet::new());
        task.spawn(accept(listener, target, is_holding.subscribe(), random));
        Self { address, is_holding, _task: task }
    }

    /// Holds back what is sent to the target. What the target sends still arrives.
    pub fn hold(&self) {
        self.is_holding.send_replace(true);
    }

    pub fn release(&self) {
        self.is_holding.send_replace(false);
    }
}

async fn accept(
    listener: TcpListener,
    target: SocketAddr,
    is_holding: watch::Receiver<bool>,
    mut random: StdRng,
) {
    let mut connections = JoinSet::new();
    loop {
        let (mut caller, _) = listener.accept().await.unwrap();
        // A node whose reads are held too soon answers 503. One whose writes alone are held waits
        // on, until its client hangs up.
        let is_holding = random.random_ratio(3, 4).then(|| is_holding.clone());
        connections.spawn(async move {
            let Ok(mut called) = TcpStream::connect(target).await else { return };
            for socket in [&caller, &called] {
                socket.set_nodelay(true).ok();
            }
            let ((from_caller, to_caller), (from_called, to_called)) =
                (caller.split(), called.split());
            // Each way ends by itself, so that the bytes of a caller that has died arrive too.
            let _ = tokio::join!(
                carry(from_caller, to_called, is_holding),
                carry(from_called, to_caller, None),
            );
        });
    }
}

async fn carry(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut is_holding: Option<watch::Receiver<bool>>,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer).await {
        if let Some(is_holding) = &mut is_holding {
            is_holding.wait_for(|&holds| !holds).await.map_err(io::Error::other)?;
        }
        to.write_all(&buffer[..length]).await?;
    }
    to.shutdown().await
}
