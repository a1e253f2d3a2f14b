//! The nodes of a run with their network and disks, and the way back to health from any fault.

use std::net::SocketAddr;
use std::time::Duration;

use rand::rngs::StdRng;
use rustix::process::Signal;

use crate::discovery::GRACE;
use crate::disk::Disk;
use crate::harness::{Answer, Cluster, Node, SECRET, until};
use crate::network::Network;
use crate::relay::Relay;
use crate::sandbox::Powers;

const FLAGS: &[&str] = &[
    // So that a node that has been down needs a snapshot.
    "--raft-log-size=64KiB",
    "--verify-interval=2s",
    "--history-changes=5",
    "--history-interval=1s",
    "--trusted-proxies=192.0.2.1,127.0.0.1",
    "--allow-anonymous",
    "--log-level=debug",
];

/// How long a link stays up after its delay, so that the leader acts on what has arrived.
const LINGER: Duration = Duration::from_secs(1);

pub struct World {
    /// Before the nodes, whose directories they are mounted in.
    pub disks: Vec<Disk>,
    /// The listed nodes, and last a spare one, which is down between rounds.
    pub cluster: Cluster,
    pub size: usize,
    network: Option<Network>,
    relay: Option<Relay>,
    frozen: Vec<usize>,
    removed: Vec<usize>,
}

impl World {
    pub async fn start(size: usize, powers: Powers) -> Self {
        let node = |host| {
            let ip = if powers.namespaces { Network::ip(host) } else { "127.0.0.1".into() };
            let mut node = Node::on(&ip, FLAGS);
            node.set("QUORATE_BIND", &ip);
            node.set("QUORATE_CLUSTER_SECRET", SECRET);
            node.set("QUORATE_DISCOVERY_GRACE", &format!("{}s", GRACE.as_secs()));
            node.wrapper = if powers.namespaces { Network::wrapper(host) } else { Vec::new() };
            node
        };
        let mut cluster = Cluster::of((0..size).map(node).collect());
        let spare = node(size).joining(&cluster[0]);
        cluster.push(spare);
        let disks = cluster.iter().filter(|_| powers.disks).map(|it| Disk::at(&it.data_dir()));
        let mut world = Self {
            disks: disks.collect(),
            cluster,
            size,
            network: powers.namespaces.then(|| Network::new(size + 1)),
            relay: None,
            frozen: Vec::new(),
            removed: Vec::new(),
        };
        world.heal().await;
        world
    }

    pub fn network(&self) -> &Network {
        self.network.as_ref().unwrap()
    }

    pub fn listed(&self) -> &[Node] {
        &self.cluster[..self.size]
    }

    /// Does nothing to a node that an earlier fault of the round has killed.
    pub fn kill(&mut self, node: usize) {
        if self.cluster[node].is_running() {
            self.cluster[node].kill();
            self.frozen.retain(|&frozen| frozen != node);
        }
    }

    pub fn cut_power(&mut self, nodes: &[usize]) {
        nodes.iter().for_each(|&node| self.kill(node));
        nodes.iter().for_each(|&node| self.disks[node].cut_power());
    }

    pub fn freeze(&mut self, node: usize) {
        if self.cluster[node].is_running() {
            self.cluster[node].signal(Signal::STOP);
            self.frozen.push(node);
        }
    }

    /// Holds back what `followers` send on the connections that they make to `leader`.
    pub async fn delay(&mut self, followers: &[usize], leader: usize, random: StdRng) {
        let ip = Network::ip(leader).parse().unwrap();
        let target = SocketAddr::new(ip, self.cluster[leader].port - 1000);
        let relay = Relay::to(target, random).await;
        self.network().divert(followers, target, relay.address);
        // Writes and reads each have a connection. One that is still being made carries nothing.
        for &follower in followers {
            let node = &self.cluster[follower];
            until("the follower uses the relay", || async {
                let is_ok = |answer: Answer| answer.status == 200;
                Answer::try_to(node.publishing("relayed", "yes")).await.is_ok_and(is_ok)
                    && Answer::try_to(node.reading("relayed")).await.is_ok_and(is_ok)
            })
            .await;
        }
        relay.hold();
        self.relay = Some(relay);
    }

    /// `quorate member VERB` about `node`. An election may get in the way, so it is repeated.
    pub async fn member(&self, verb: &str, node: usize) {
        let (through, about) = (&self.cluster[(node + 1) % self.size], &self.cluster[node].address);
        until(&format!("member {verb} {about}"), || async {
            let outcome = through.command(&["member", verb, about]).await;
            outcome.succeeded || (verb == "remove" && outcome.errors.contains("not the address"))
        })
        .await;
    }

    pub async fn remove(&mut self, node: usize) {
        self.member("remove", node).await;
        self.removed.push(node);
    }

    /// Takes the causes away and restarts what is dead, as a supervisor would. The rest is up to
    /// the cluster.
    pub async fn heal(&mut self) {
        self.network.iter().for_each(Network::mend);
        self.frozen.drain(..).for_each(|node| self.cluster[node].signal(Signal::CONT));
        if let Some(relay) = self.relay.take() {
            relay.release();
            tokio::time::sleep(LINGER).await;
            self.network().stop_diverting();
        }
        let has_spare = self.cluster[self.size].data_dir().join("FORMAT").exists()
            || self.cluster[self.size].is_running();
        for node in &mut self.cluster[..self.size + usize::from(has_spare)] {
            assert!(!node.has_exited(), "{} has exited by itself", node.address);
            if !node.is_running() {
                node.start();
            }
        }
        for node in std::mem::take(&mut self.removed) {
            self.member("add", node).await;
        }
        self.cluster.wait_until_all_vote().await;

        if has_spare {
            self.member("remove", self.size).await;
            self.kill(self.size);
            self.cluster[self.size].wipe();
            self.cluster.wait_until_all_vote().await;
        }
    }
}
