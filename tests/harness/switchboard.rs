//! Carries the traffic between nodes, so that one can be cut off while its clients still reach it,
//! or one link be held up, or all be slowed. It needs no privileges, only Linux's word on which
//! process owns a socket.

use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{fs, io};

use futures::future::try_join;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::{Cluster, Node};

/// What the nodes call each other. They listen on 127.0.0.1.
const HOST: &str = "127.0.0.2";

pub struct Switchboard {
    fault: watch::Sender<Option<Fault>>,
    slowed_bytes: SlowedBytes,
    hold: watch::Sender<Option<Hold>>,
    _lines: JoinSet<()>,
}

/// How much has been carried since the connections were slowed, if they were.
type SlowedBytes = watch::Sender<Option<usize>>;

/// Each with a node's port, and a node's process.
#[derive(Clone, Copy)]
enum Fault {
    CutOff(u16, u32),
    TurnedAway(u16, u32),
}

/// What one process sends to the node with one port, while that is held back.
#[derive(Clone, Copy)]
struct Hold {
    pid: u32,
    port: u16,
    /// The most that is waiting on any one connection.
    bytes: usize,
}

impl Switchboard {
    /// For a cluster that has not been started.
    pub async fn between(cluster: &mut Cluster) -> Self {
        let names: Vec<_> = cluster.iter().map(|node| format!("{HOST}:{}", node.port)).collect();
        let (fault, mut lines) = (watch::Sender::new(None), JoinSet::new());
        let (slowed_bytes, hold) = (watch::Sender::new(None), watch::Sender::new(None));
        for (node, name) in cluster.iter_mut().zip(&names) {
            node.set("QUORATE_MEMBERS", &names.join(","));
            node.set("QUORATE_ADVERTISE", name);
            let listener = TcpListener::bind((HOST, node.port - 1000)).await.unwrap();
            lines.spawn(relay(
                listener,
                node.port,
                fault.subscribe(),
                slowed_bytes.clone(),
                hold.clone(),
            ));
        }
        Self { fault, slowed_bytes, hold, _lines: lines }
    }

    /// From now on, whatever it sends to other nodes, or they to it, is lost without a word.
    pub fn cut_off(&self, node: &Node) {
        self.fault.send_replace(Some(Fault::CutOff(node.port, node.pid())));
    }

    /// Ends the connections from `caller` to `called`, which from now on refuses all new ones.
    pub fn turn_away(&self, caller: &Node, called: &Node) {
        self.fault.send_replace(Some(Fault::TurnedAway(called.port, caller.pid())));
    }

    /// From now on, what `caller` sends on its connections to `called` waits, and none of it is lost.
    pub fn hold_back(&self, caller: &Node, called: &Node) {
        self.hold.send_replace(Some(Hold { pid: caller.pid(), port: called.port, bytes: 0 }));
    }

    /// The most that is being held back on any one connection.
    pub fn bytes_held(&self) -> usize {
        self.hold.borrow().unwrap().bytes
    }

    /// Delivers what has been held back, and holds back no more.
    pub fn let_through(&self) {
        self.hold.send_replace(None);
    }

    /// From now on, each connection carries at most a megabyte a second each way.
    pub fn slow_down(&self) {
        self.slowed_bytes.send_replace(Some(0));
    }

    /// Of all connections together, since they were slowed.
    pub fn bytes_carried(&self) -> usize {
        self.slowed_bytes.borrow().unwrap()
    }
}

async fn relay(
    listener: TcpListener,
    port: u16,
    mut fault: watch::Receiver<Option<Fault>>,
    slowed_bytes: SlowedBytes,
    hold: watch::Sender<Option<Hold>>,
) {
    let mut calls = JoinSet::new();
    loop {
        let is_shut = |fault: &_| matches!(*fault, Some(Fault::TurnedAway(at, _)) if at == port);
        let (mut caller, from) = tokio::select! {
            accepted = listener.accept() => accepted.unwrap(),
            true = async { fault.wait_for(is_shut).await.is_ok() } => break,
        };
        let Ok(mut called) = TcpStream::connect(("127.0.0.1", port - 1000)).await else { continue };
        for socket in [&caller, &called] {
            socket.set_nodelay(true).unwrap();
        }
        let (mut fault, slowed_bytes, hold) = (fault.clone(), slowed_bytes.clone(), hold.clone());
        calls.spawn(async move {
            // Ahead of time: on a busy machine the lookup is slow, and would hold up the test at the
            // moment of a fault.
            let sockets = Arc::new(LazyLock::new(move || sockets(from.port(), port - 1000)));
            let ahead = sockets.clone();
            tokio::task::spawn_blocking(move || _ = LazyLock::force(&ahead));
            let is_from = |pid| owns(pid, &sockets);
            let strikes = |fault: &_| match *fault {
                Some(Fault::CutOff(victim, pid)) => victim == port || is_from(pid),
                Some(Fault::TurnedAway(at, pid)) => at == port && is_from(pid),
                None => false,
            };
            let struck = async { *fault.wait_for(strikes).await.ok()? };
            let is_held = |hold: Hold| hold.port == port && is_from(hold.pid);
            let ((from_caller, to_caller), (from_called, to_called)) =
                (caller.split(), called.split());
            let carried = try_join(
                carry(from_caller, to_called, &slowed_bytes, &hold, is_held),
                carry(from_called, to_caller, &slowed_bytes, &hold, |_| false),
            );
            tokio::select! {
                biased;
                Some(fault) = struck => if let Fault::CutOff(..) = fault {
                    std::future::pending::<()>().await;
                },
                _ = carried => {}
            }
        });
    }
    drop(listener);
    calls.join_all().await;
}

async fn carry(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    slowed_bytes: &SlowedBytes,
    hold: &watch::Sender<Option<Hold>>,
    is_held: impl Fn(Hold) -> bool,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = from.read(&mut buffer).await? {
        let current = *hold.borrow();
        if current.is_some_and(&is_held) {
            let held = gather(&mut from, buffer[..length].to_vec(), hold).await;
            to.write_all(&held).await?;
        } else {
            to.write_all(&buffer[..length]).await?;
        }
        if slowed_bytes.send_if_modified(|it| it.as_mut().map(|bytes| *bytes += length).is_some()) {
            tokio::time::sleep(Duration::from_micros(length as u64)).await;
        }
    }
    to.shutdown().await
}

/// Adds what arrives to `held`, until the hold ends.
async fn gather(
    from: &mut ReadHalf<'_>,
    mut held: Vec<u8>,
    hold: &watch::Sender<Option<Hold>>,
) -> Vec<u8> {
    let mut changes = hold.subscribe();
    loop {
        hold.send_modify(|hold| {
            if let Some(hold) = hold {
                hold.bytes = hold.bytes.max(held.len());
            }
        });
        tokio::select! {
            Ok(1..) = from.read_buf(&mut held) => {}
            _ = async { changes.wait_for(Option::is_none).await.is_ok() } => break,
        }
    }
    held
}

/// Those between two ports, by the names that they have among a process's files.
fn sockets(local: u16, remote: u16) -> Vec<String> {
    let table = fs::read_to_string("/proc/net/tcp").unwrap();
    let rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let has_port = |address: &str, port: u16| address.ends_with(&format!(":{port:04X}"));
    let sockets = rows.filter(|row| has_port(row[1], local) && has_port(row[2], remote));
    sockets.map(|row| format!("socket:[{}]", row[9])).collect()
}

fn owns(pid: u32, sockets: &[String]) -> bool {
    let files = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let mut targets = files.filter_map(|file| fs::read_link(file.path()).ok());
    targets.any(|target| sockets.iter().any(|name| target.as_os_str() == name.as_str()))
}
