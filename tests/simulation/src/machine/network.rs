//! The wires between turmoil's TCP stacks, one for each machine.
//!
//! Those stacks count their timeouts in steps rather than in time, so they never send again or give
//! up. That is done here: a packet that is lost or blocked waits, with all behind it, for the next try.
//!
//! Nor do they have `SO_REUSEADDR`. So each process binds to an address of its own, and whoever
//! dials the address that the node advertises is led there.

use std::collections::{BTreeMap, VecDeque};
use std::net::{IpAddr, SocketAddr};

use turmoil_net::{
    EnterGuard, HostId, KernelConfig, Net, Packet, TcpFlags, TcpSegment, Transport, netstat,
};

use crate::Millis;

/// The clients have the last.
pub const MACHINES: usize = 8;
pub const PORT: u16 = 8848;
const PEER_PORT: u16 = PORT - 1000;

/// A machine takes turns among this many addresses for its processes.
const PROCESS_ADDRESSES: u8 = 16;

/// The kernel closes a connection between nodes that has made no progress for this long.
const STALL_MAX: Millis = 3000;
const RETRY_PAUSE: std::ops::RangeInclusive<Millis> = 200..=1000;

/// What its connections come from, and where the clients reach it.
pub fn own_ip(machine: usize) -> IpAddr {
    [10, machine as u8, 0, 1].into()
}

fn process_ip(machine: usize, turn: u8) -> IpAddr {
    [10, machine as u8, 1, turn].into()
}

fn machine_of(ip: IpAddr) -> usize {
    let IpAddr::V4(ip) = ip else { unreachable!("there is no IPv6") };
    ip.octets()[1].into()
}

/// From one machine to another.
#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    pub is_cut: bool,
    /// Only for the connections that the first machine makes.
    pub cannot_dial: bool,
    /// Likewise, but something on the way takes the bytes, so the connections do not time out.
    pub is_held: bool,
    pub loss_percent: u32,
    pub latency: Millis,
}

/// One direction of a connection, by its source and destination as the sender has them.
type Flow = (SocketAddr, SocketAddr);

struct Sent {
    segment: TcpSegment,
    at: Millis,
    due: Millis,
}

pub struct Network {
    stacks: EnterGuard,
    hosts: Vec<HostId>,
    pub links: [[Link; MACHINES]; MACHINES],
    /// The most that a packet between nodes takes on a sound link.
    pub jitter: Millis,
    /// The machine that has each address which can be dialled.
    pub owners: BTreeMap<IpAddr, usize>,
    pub is_off: [bool; MACHINES],
    turns: [u8; MACHINES],
    /// By the dialling end of a connection: what it has dialled, and where that has led.
    routes: BTreeMap<SocketAddr, [SocketAddr; 2]>,
    flows: BTreeMap<Flow, VecDeque<Sent>>,
    outgoing: Vec<Packet>,
    /// Of all bytes that were sent, and when.
    pub digest: crc32fast::Hasher,
}

impl Network {
    pub fn new() -> Self {
        let config = KernelConfig {
            mtu: 65_000,
            send_buf_cap: 1 << 20,
            recv_buf_cap: usize::MAX / 2,
            retx_threshold: u32::MAX,
            ..KernelConfig::default()
        };
        let mut net = Net::with_config(config);
        let add = |machine| {
            let others = (0..PROCESS_ADDRESSES).map(|turn| process_ip(machine, turn));
            net.add_host(Vec::from_iter([own_ip(machine)].into_iter().chain(others)))
        };
        Self {
            hosts: (0..MACHINES).map(add).collect(),
            stacks: net.enter(),
            links: Default::default(),
            jitter: 0,
            owners: (0..MACHINES).map(|machine| (own_ip(machine), machine)).collect(),
            is_off: Default::default(),
            turns: Default::default(),
            routes: BTreeMap::new(),
            flows: BTreeMap::new(),
            outgoing: Vec::new(),
            digest: crc32fast::Hasher::new(),
        }
    }

    /// The sockets that are used next are that machine's.
    pub fn select(&self, machine: usize) {
        self.stacks.set_current(self.hosts[machine]);
    }

    /// For a new process to bind to.
    pub fn next_ip(&mut self, machine: usize) -> IpAddr {
        self.turns[machine] = (self.turns[machine] + 1) % PROCESS_ADDRESSES;
        process_ip(machine, self.turns[machine])
    }

    /// Puts what the machines have sent on the wires.
    pub fn collect(&mut self, now: Millis) {
        self.stacks.egress_all(&mut self.outgoing);
        let mut outgoing = std::mem::take(&mut self.outgoing);
        for Packet { src, dst, payload, .. } in outgoing.drain(..) {
            let Transport::Tcp(segment) = payload else { unreachable!("nodes use only TCP") };
            let flow = ((src, segment.src_port).into(), (dst, segment.dst_port).into());
            self.digest.update(&now.to_le_bytes());
            self.digest.update(&segment.payload);
            let latency = match self.link(flow) {
                Some(link) if is_between_nodes(flow) => {
                    link.latency + rand::random_range(0..=self.jitter)
                }
                _ => 0,
            };
            self.flows.entry(flow).or_default().push_back(Sent {
                segment,
                at: now,
                due: now + latency,
            });
        }
        self.outgoing = outgoing;
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.flows.values().map(|queue| queue[0].due).min()
    }

    /// Hands over the packets that are due. `wake` is first called for the receiver of each that
    /// has something for a process.
    pub fn deliver(&mut self, now: Millis, mut wake: impl FnMut(&Self, usize)) {
        let mut flows = std::mem::take(&mut self.flows);
        let mut stalled = Vec::new();
        flows.retain(|&flow, queue| {
            while let Some(first) = queue.front_mut().filter(|it| it.due <= now) {
                let link = self.link(flow).unwrap_or(Link { is_cut: true, ..Link::default() });
                let is_lost = link.loss_percent > 0 && rand::random_ratio(link.loss_percent, 100);
                let is_blocked = link.is_cut || is_lost || link.cannot_dial && is_to_server(flow);
                let waited = now - first.at;
                if is_blocked && is_between_nodes(flow) && waited >= STALL_MAX {
                    stalled.push(flow);
                    return false;
                } else if is_blocked || link.is_held && is_to_server(flow) {
                    first.due = now + waited.clamp(*RETRY_PAUSE.start(), *RETRY_PAUSE.end());
                    return true;
                }
                let (segment, (from, to)) = (queue.pop_front().unwrap().segment, self.route(flow));
                if !segment.payload.is_empty() || segment.flags != ACK {
                    wake(self, machine_of(to.ip()));
                }
                self.hand_over((from, to), segment);
            }
            !queue.is_empty()
        });
        self.flows = flows;
        stalled.into_iter().for_each(|flow| self.time_out(flow));
    }

    /// `None` if nobody is there, or either end is switched off.
    fn link(&self, (from, to): Flow) -> Option<Link> {
        let to = match (is_to_server((from, to)), self.routes.get(&from)) {
            (false, _) => machine_of(to.ip()),
            (true, Some([_, reached])) => machine_of(reached.ip()),
            (true, None) => *self.owners.get(&to.ip())?,
        };
        let from = machine_of(from.ip());
        (!self.is_off[from] && !self.is_off[to]).then_some(self.links[from][to])
    }

    /// The flow as its receiver knows it.
    fn route(&mut self, (from, to): Flow) -> Flow {
        if !is_to_server((from, to)) {
            return (self.routes[&to][0], to);
        }
        let new = || {
            let machine = self.owners[&to.ip()];
            [to, (process_ip(machine, self.turns[machine]), to.port()).into()]
        };
        (from, self.routes.entry(from).or_insert_with(new)[1])
    }

    fn hand_over(&self, (from, to): Flow, segment: TcpSegment) {
        let segment = TcpSegment { src_port: from.port(), dst_port: to.port(), ..segment };
        let payload = Transport::Tcp(segment);
        self.stacks.deliver(Packet { src: from.ip(), dst: to.ip(), ttl: 64, payload });
    }

    /// Both ends give up, one on its packet and the other on its keepalive.
    fn time_out(&mut self, (from, to): Flow) {
        let client = if is_to_server((from, to)) { from } else { to };
        let Some(&[dialled, reached]) = self.routes.get(&client) else { return };
        for (near, far) in [(client, dialled), (reached, client)] {
            self.flows.remove(&(near, far));
            self.hand_over((far, near), reset());
        }
    }

    /// The machine forgets its connections. Their other ends hear of that once it is back.
    pub fn cut_power(&mut self, machine: usize, now: Millis) {
        self.collect(now);
        self.is_off[machine] = true;
        let is_its = |flow: &Flow| machine_of(flow.0.ip()) == machine;
        let open = netstat(own_ip(machine)).entries.into_iter();
        let open = open.filter_map(|socket| Some((socket.local, socket.peer?)));
        for (near, far) in Vec::from_iter(open.chain(self.flows.keys().copied().filter(is_its))) {
            self.hand_over((far, near), reset());
            self.flows.insert((near, far), [Sent { segment: reset(), at: now, due: now }].into());
        }
    }
}

const NO_FLAGS: TcpFlags =
    TcpFlags { syn: false, ack: false, fin: false, rst: false, psh: false, urg: false };
const ACK: TcpFlags = TcpFlags { ack: true, ..NO_FLAGS };

fn reset() -> TcpSegment {
    let (flags, payload) = (TcpFlags { rst: true, ..NO_FLAGS }, bytes::Bytes::new());
    TcpSegment { src_port: 0, dst_port: 0, seq: 0, ack: 0, flags, window: 0, payload }
}

/// The ports that connections come from are all higher.
fn is_to_server((_, to): Flow) -> bool {
    to.port() <= PORT + 1000
}

fn is_between_nodes((from, to): Flow) -> bool {
    from.port() == PEER_PORT || to.port() == PEER_PORT
}
