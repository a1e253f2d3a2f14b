use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};

use super::{Client, Node, until, until_some};

pub const SECRET: &str = "a secret for the tests";

pub struct Cluster(pub Vec<Node>);

impl Cluster {
    /// Three nodes that list each other, and have not been started.
    pub fn new(flags: &[&str]) -> Self {
        Self::of((0..3).map(|_| Node::new(flags)).collect())
    }

    /// Likewise, but each on a loopback address of its own, as clients expect of separate machines.
    pub fn spread(flags: &[&str]) -> Self {
        let on = |host| {
            let mut node = Node::on(host, flags);
            node.set("QUORATE_BIND", host);
            node
        };
        Self::of(["127.0.0.11", "127.0.0.12", "127.0.0.13"].map(on).into())
    }

    pub fn of(mut nodes: Vec<Node>) -> Self {
        let members = nodes.iter().map(|node| node.address.clone()).collect::<Vec<_>>().join(",");
        for node in &mut nodes {
            node.set("QUORATE_MEMBERS", &members);
            node.set("QUORATE_CLUSTER_SECRET", SECRET);
        }
        Self(nodes)
    }

    /// Three nodes that are ready.
    pub async fn start(flags: &[&str]) -> Self {
        let mut cluster = Self::new(flags);
        cluster.start_all().await;
        cluster
    }

    /// Starts the nodes that are not running, and waits until all are ready.
    pub async fn start_all(&mut self) {
        self.iter_mut().filter(|node| !node.is_running()).for_each(Node::start);
        for node in self.iter() {
            node.wait_until_ready().await;
        }
    }

    pub fn clients(&self) -> Vec<Client> {
        self.iter().map(|node| Client::clone(node)).collect()
    }

    pub fn running(&self) -> impl Iterator<Item = &Node> {
        self.iter().filter(|node| node.is_running())
    }

    /// Waits until the nodes that run now, and no others, are the voters.
    pub async fn wait_until_all_vote(&self) {
        let mut ids = BTreeSet::new();
        for node in self.running() {
            node.wait_until_alive().await;
            ids.insert(node.id().await);
        }
        for node in self.running() {
            let votes = || async { node.voters().await == ids && node.is_ready().await };
            until(&format!("{} has {ids:?} for voters", node.address), votes).await;
        }
    }

    /// The positions of the leader and of the two nodes after it.
    pub async fn roles(&self) -> [usize; 3] {
        let leader = until_some("a leader that a quorum confirms", || async {
            for (position, node) in self.iter().enumerate().filter(|(_, node)| node.is_running()) {
                if node.is_ready().await && node.status().await["role"] == "leader" {
                    return Some(position);
                }
            }
            None
        })
        .await;
        [leader, (leader + 1) % self.len(), (leader + 2) % self.len()]
    }
}

impl Deref for Cluster {
    type Target = Vec<Node>;

    fn deref(&self) -> &Vec<Node> {
        &self.0
    }
}

impl DerefMut for Cluster {
    fn deref_mut(&mut self) -> &mut Vec<Node> {
        &mut self.0
    }
}
