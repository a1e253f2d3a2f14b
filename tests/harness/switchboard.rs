//! Carries the traffic between nodes, so that one can be cut off while its clients still reach it.
//! It needs no privileges, only Linux's word on which process owns a socket.

use std::fs;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::{Cluster, Node};

/// What the nodes call each other. They listen on 127.0.0.1.
const HOST: &str = "127.0.0.2";

pub struct Switchboard {
    /// The port and the process of the node that is cut off.
    cut: watch::Sender<Option<(u16, u32)>>,
    _lines: JoinSet<()>,
}

impl Switchboard {
    /// For a cluster that has not been started.
    pub async fn between(cluster: &mut Cluster) -> Self {
        let names: Vec<_> = cluster.iter().map(|node| format!("{HOST}:{}", node.port)).collect();
        let (cut, mut lines) = (watch::Sender::new(None), JoinSet::new());
        for (node, name) in cluster.iter_mut().zip(&names) {
            node.set("QUORATE_MEMBERS", &names.join(","));
            node.set("QUORATE_ADVERTISE", name);
            let listener = TcpListener::bind((HOST, node.port - 1000)).await.unwrap();
            lines.spawn(relay(listener, node.port, cut.subscribe()));
        }
        Self { cut, _lines: lines }
    }

    /// From now on, whatever it sends to other nodes, or they to it, is lost without a word.
    pub fn cut_off(&self, node: &Node) {
        self.cut.send_replace(Some((node.port, node.pid())));
    }
}

async fn relay(listener: TcpListener, port: u16, cut: watch::Receiver<Option<(u16, u32)>>) {
    let mut calls = JoinSet::new();
    loop {
        let (mut caller, from) = listener.accept().await.unwrap();
        let Ok(mut called) = TcpStream::connect(("127.0.0.1", port - 1000)).await else { continue };
        for socket in [&caller, &called] {
            socket.set_nodelay(true).unwrap();
        }
        let mut cut = cut.clone();
        calls.spawn(async move {
            let is_affected = |(victim, pid)| victim == port || owns(pid, from.port(), port - 1000);
            let is_cut = async { cut.wait_for(|cut| cut.is_some_and(is_affected)).await.is_ok() };
            tokio::select! {
                biased;
                true = is_cut => std::future::pending().await,
                _ = tokio::io::copy_bidirectional(&mut caller, &mut called) => {}
            }
        });
    }
}

/// Whether a process has the socket between these two ports.
fn owns(pid: u32, local: u16, remote: u16) -> bool {
    let table = fs::read_to_string("/proc/net/tcp").unwrap();
    let rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let has_port = |address: &str, port: u16| address.ends_with(&format!(":{port:04X}"));
    let sockets = rows.filter(|row| has_port(row[1], local) && has_port(row[2], remote));
    let names: Vec<_> = sockets.map(|row| format!("socket:[{}]", row[9])).collect();
    let files = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let mut targets = files.filter_map(|file| fs::read_link(file.path()).ok());
    targets.any(|target| names.iter().any(|name| target.as_os_str() == name.as_str()))
}
