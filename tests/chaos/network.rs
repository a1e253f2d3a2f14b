//! One network namespace for each node, on a bridge. Faults are nftables rules on what a node
//! receives from other nodes, so clients always reach every node.

use std::net::SocketAddr;

use crate::sandbox::shell;

pub struct Network {
    hosts: usize,
}

impl Network {
    /// Where the run itself is.
    pub const BRIDGE_IP: &str = "192.0.2.1";

    pub fn new(hosts: usize) -> Self {
        shell(&format!(
            "ip link add bridge type bridge; ip addr add {}/24 dev bridge; ip link set bridge up",
            Self::BRIDGE_IP
        ));
        for host in 0..hosts {
            let ip = Self::ip(host);
            shell(&format!(
                "ip netns add node{host}
                 ip link add to{host} type veth peer name eth0 netns node{host}
                 ip link set to{host} master bridge up
                 ip -n node{host} addr add {ip}/24 dev eth0
                 ip -n node{host} link set eth0 up
                 ip -n node{host} link set lo up"
            ));
            nft(
                host,
                "add table inet faults; add chain inet faults input { type filter hook input priority 0; }",
            );
        }
        Self { hosts }
    }

    pub fn ip(host: usize) -> String {
        format!("192.0.2.{}", 10 + host)
    }

    /// The command that runs another on `host`. `ip netns exec` would give it a copy of the mount
    /// table, which would keep the other nodes' disks from being unmounted.
    pub fn wrapper(host: usize) -> Vec<String> {
        vec!["nsenter".into(), format!("--net=/run/netns/node{host}")]
    }

    /// Drops those packets from `senders` to `receivers` that meet an nftables `condition`.
    pub fn block(&self, senders: &[usize], receivers: &[usize], condition: &str) {
        let senders: Vec<_> = senders.iter().map(|&host| Self::ip(host)).collect();
        let rule = format!("ip saddr {{ {} }} {condition} drop", senders.join(","));
        receivers.iter().for_each(|&host| nft(host, &format!("add rule inet faults input {rule}")));
    }

    pub fn cut(&self, one_side: &[usize], other_side: &[usize]) {
        self.block(one_side, other_side, "");
        self.block(other_side, one_side, "");
    }

    /// Sends the connections that `callers` make to `target` to `relay` instead, and resets those
    /// that they already have.
    pub fn divert(&self, callers: &[usize], target: SocketAddr, relay: SocketAddr) {
        let to_target = format!("ip daddr {} tcp dport {}", target.ip(), target.port());
        let rules = format!(
            "add table ip detour
             add chain ip detour divert {{ type nat hook output priority -100; }}
             add chain ip detour direct {{ type filter hook output priority 0; }}
             add rule ip detour divert {to_target} dnat to {relay}
             add rule ip detour direct {to_target} reject with tcp reset"
        );
        callers.iter().for_each(|&host| nft(host, &rules));
    }

    pub fn stop_diverting(&self) {
        // Only a table that exists can be deleted.
        (0..self.hosts).for_each(|host| nft(host, "add table ip detour; delete table ip detour"));
    }

    pub fn mend(&self) {
        (0..self.hosts).for_each(|host| nft(host, "flush chain inet faults input"));
    }
}

fn nft(host: usize, commands: &str) {
    shell(&format!("ip netns exec node{host} nft '{commands}'"));
}

impl Drop for Network {
    fn drop(&mut self) {
        (0..self.hosts)
            .for_each(|host| shell(&format!("ip link del to{host}; ip netns del node{host}")));
        shell("ip link del bridge");
    }
}
