//! The nodes of a run with their network and disks, and the way back to health from any fault.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use rand::rngs::StdRng;
use rustix::process::Signal;

use crate::disk::Disk;
use crate::harness::{AUTH, Answer, Client, Cluster, Node, Outcome, SECRET, until};
use crate::network::Network;
use crate::relay::Relay;
use crate::sandbox::Powers;
use crate::workload::discovery::GRACE;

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

const ENCRYPTION_KEY: &str = "3c9e51a7d04b86f2e13a7c59b0d468f21e7a3c95d0b4f6821ea73c5d90b84f62";

/// How long a link stays up after its delay, so that the leader acts on what has arrived.
const LINGER: Duration = Duration::from_secs(1);

pub struct World {
    /// Before the nodes, whose directories they are mounted in.
    pub disks: Vec<Disk>,
    /// The listed nodes, and last a spare one, which is down between rounds.
    pub cluster: Cluster,
    pub size: usize,
    /// The admin's, if logins are on.
    token: Option<String>,
    network: Option<Network>,
    relay: Option<Relay>,
    frozen: Vec<usize>,
    removed: Vec<usize>,
}

impl World {
    /// With logins, every node also encrypts its data.
    pub async fn start(size: usize, powers: Powers, has_logins: bool) -> Self {
        let flags = if has_logins { [FLAGS, &AUTH[..]].concat() } else { FLAGS.to_vec() };
        let node = |host| {
            let ip = if powers.namespaces { Network::ip(host) } else { "127.0.0.1".into() };
            let mut node = Node::on(&ip, &flags);
            node.set("QUORATE_BIND", &ip);
            node.set("QUORATE_CLUSTER_SECRET", SECRET);
            node.set("QUORATE_DISCOVERY_GRACE", &format!("{}s", GRACE.as_secs()));
            if has_logins {
                node.set("QUORATE_ENCRYPTION_KEY", ENCRYPTION_KEY);
            }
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
            token: None,
            network: powers.namespaces.then(|| Network::new(size + 1)),
            relay: None,
            frozen: Vec::new(),
            removed: Vec::new(),
        };
        world.heal().await;
        if has_logins {
            world.token = world.cluster[0].as_admin().await.token;
        }
        for node in world.listed() {
            assert_eq!(node.status().await["encryption_key"].is_string(), has_logins);
        }
        world
    }

    pub fn network(&self) -> &Network {
        self.network.as_ref().unwrap()
    }

    pub fn listed(&self) -> &[Node] {
        &self.cluster[..self.size]
    }

    /// It may do everything.
    pub fn client(&self, node: usize) -> Client {
        let mut client = Client::clone(&self.cluster[node]);
        client.token.clone_from(&self.token);
        client
    }

    /// Of the listed nodes.
    pub fn clients(&self) -> Vec<Client> {
        (0..self.size).map(|node| self.client(node)).collect()
    }

    pub async fn command(&self, node: usize, words: &[&str]) -> Outcome {
        let mut words = words.to_vec();
        if let Some(token) = &self.token {
            words.extend(["--token", token.as_str()]);
        }
        self.cluster[node].command(&words).await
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
            let node = self.client(follower);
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
        let (through, about) = ((node + 1) % self.size, &self.cluster[node].address);
        until(&format!("member {verb} {about}"), || async {
            let outcome = self.command(through, &["member", verb, about]).await;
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
        self.wait_until_all_vote().await;

        if has_spare {
            self.member("remove", self.size).await;
            self.kill(self.size);
            self.cluster[self.size].wipe();
            self.wait_until_all_vote().await;
        }
    }

    /// By each node's status, since its list of members takes a quorum if logins are on.
    async fn wait_until_all_vote(&self) {
        let mut ids = BTreeSet::new();
        for node in self.cluster.running() {
            node.wait_until_alive().await;
            ids.insert(node.id().await);
        }
        for node in self.cluster.running() {
            until(&format!("{} has {ids:?} for voters", node.address), || async {
                let status = node.status().await;
                let members = status["members"].as_array().unwrap().iter();
                let voters: BTreeSet<String> = members
                    .filter(|member| member["voter"] == true)
                    .map(|member| member["id"].as_str().unwrap().to_owned())
                    .collect();
                voters == ids && node.is_ready().await
            })
            .await;
        }
    }
}
