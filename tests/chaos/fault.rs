//! What goes wrong.

use std::fs;
use std::time::Duration;

use clap::ValueEnum;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use crate::harness::{Answer, LogFile, PAGE, in_time, until};
use crate::sandbox::Powers;
use crate::workload::configs::Workload;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Fault {
    Kill,
    KillAll,
    /// SIGSTOP
    Freeze,
    /// A minority is cut off
    Partition,
    /// A node hears nobody, or is heard by nobody, or only takes or only makes connections
    OneWay,
    /// Two sides reach each other only through one node
    Bridge,
    PacketLoss,
    PowerLoss,
    PowerLossAll,
    /// A node dies in a write to its log, of which only a later page has reached the disk
    TornPage,
    /// A node restarts with a clock that is an hour off, or runs too fast or too slowly
    ClockSkew,

    // These take several steps, and so come only first in a round.
    /// A node misses many writes, and comes back while the others are dead
    Strand,
    FullDisk,
    Wipe,
    /// A node restarts with one bit of its log flipped, and has to be refilled
    FlippedBit,
    /// The sender or the receiver dies in the middle of a snapshot
    BrokenSnapshot,
    /// A node joins, and is removed when the round ends
    Join,
    /// A voter is removed, and added again when the round ends
    Remove,
    TransferLeader,
    /// What one follower or all send to the leader arrives only after clients have given up on it
    Delay,
}

/// All nodes in random order, but those that run first, and as often as not the leader first of all.
pub struct Victims(pub Vec<usize>);

impl Fault {
    pub fn all() -> &'static [Self] {
        Self::value_variants()
    }

    pub fn is_possible(self, powers: Powers) -> bool {
        match self {
            Self::Partition | Self::OneWay | Self::Bridge | Self::PacketLoss => powers.namespaces,
            Self::BrokenSnapshot | Self::Delay => powers.namespaces,
            Self::PowerLoss | Self::PowerLossAll | Self::FullDisk => powers.disks,
            _ => true,
        }
    }

    /// If so, its victim comes back as a new node.
    pub fn empties_a_node(self) -> bool {
        matches!(self, Self::Wipe | Self::FlippedBit)
    }

    pub fn changes_members(self) -> bool {
        matches!(self, Self::Join | Self::Remove) || self.empties_a_node()
    }

    /// Whether it can strike a cluster in any state.
    pub fn is_sudden(self) -> bool {
        self <= Self::ClockSkew
    }

    /// If so, and it strikes alone, the cluster must go on taking writes.
    pub fn leaves_a_quorum(self) -> bool {
        !matches!(self, Self::KillAll | Self::PowerLossAll | Self::Strand | Self::BrokenSnapshot)
    }

    /// Returns whether the fault was injected.
    pub async fn strike(
        self,
        world: &mut World,
        Victims(order): &Victims,
        workload: &Workload,
        random: &mut StdRng,
    ) -> bool {
        let (victim, rest) = (order[0], &order[1..]);
        let (minority, majority) = order.split_at(order.len() / 2);
        match self {
            Self::Kill => world.kill(victim),
            Self::KillAll => order.iter().for_each(|&node| world.kill(node)),
            Self::Freeze => world.freeze(victim),
            Self::Partition => world.network().cut(minority, majority),
            Self::OneWay => {
                let dialling = format!("tcp dport {{ {} }}", peer_ports(world));
                let condition = if random.random() { dialling.as_str() } else { "" };
                let (from, to) =
                    if random.random() { (rest, &order[..1]) } else { (&order[..1], rest) };
                world.network().block(from, to, condition);
            }
            Self::Bridge => world.network().cut(minority, &majority[1..]),
            Self::PacketLoss => {
                let chance = format!("numgen random mod 100 < {}", random.random_range(2..15));
                world.network().block(order, order, &chance);
            }
            Self::PowerLoss => world.cut_power(&[victim]),
            Self::PowerLossAll => world.cut_power(order),
            Self::TornPage => {
                world.kill(victim);
                // A node that has just been emptied, or has just joined, may have no log yet.
                let Some(log) = LogFile::of(&world.cluster[victim].data_dir()) else {
                    return false;
                };
                let page = random.random::<[u8; PAGE]>();
                log.write((log.bytes.len() + PAGE).next_multiple_of(PAGE), &page);
            }
            Self::FlippedBit => flip_a_bit(world, victim, random).await,
            Self::ClockSkew => {
                world.kill(victim);
                let clock = ["+1h", "-1h", "+0 x0.7", "+0 x1.4"].choose(random).unwrap();
                world.cluster[victim].set_clock(clock);
                world.cluster[victim].start();
            }
            Self::Strand => {
                world.kill(victim);
                workload.wait_for_writes(300).await;
                rest.iter().for_each(|&node| world.kill(node));
                world.cluster[victim].start();
                let before = workload.read_answers(victim);
                let is_read = || async { workload.read_answers(victim) > before + 10 };
                until("the laggard is read from", is_read).await;
            }
            Self::FullDisk => fill_disk(world, victim, rest[0]).await,
            Self::Wipe => {
                world.kill(victim);
                world.cluster[victim].wipe();
                world.cluster[victim].start();
            }
            Self::BrokenSnapshot => break_snapshot(world, victim, rest, random).await,
            Self::Join => {
                world.cluster[world.size].start();
                // So that a second fault may meet any step of the change.
                sleep(Duration::from_millis(random.random_range(0..800))).await;
            }
            Self::Remove => world.remove(victim).await,
            Self::TransferLeader => world.member("transfer-leader", rest[0]).await,
            Self::Delay => {
                let [leader, ..] = world.cluster.roles().await;
                let followers = if victim == leader { rest } else { &order[..1] };
                world.delay(followers, leader, StdRng::seed_from_u64(random.random())).await;
                workload.publish_twice_from_each_node().await;
            }
        }
        true
    }
}

fn peer_ports(world: &World) -> String {
    world.cluster.iter().map(|node| (node.port - 1000).to_string()).collect::<Vec<_>>().join(",")
}

/// Large enough that a snapshot takes several chunks, and the log moves past a node that is down.
async fn publish_bulk(world: &World, through: usize, number: usize) {
    let (key, content) = (format!("bulk{}", number % 3), "x".repeat(1 << 20));
    until("a large publish", || async {
        let answer = Answer::try_to(world.client(through).publishing(&key, &content)).await;
        answer.is_ok_and(|answer| answer.status == 200)
    })
    .await;
}

async fn flip_a_bit(world: &mut World, victim: usize, random: &mut StdRng) {
    // Cleanly, so that all of the log counts as acknowledged.
    let node = &mut world.cluster[victim];
    node.stop().await;
    let (log, logged) = (LogFile::of(&node.data_dir()).unwrap(), node.log().len());
    log.flip(random.random_range(0..log.bytes.len()), random.random_range(0..8));
    node.start();
    let is_noticed = || async { node.log()[logged..].contains("set the data aside") };
    until("VIOLATION: the damage is noticed", is_noticed).await;
    // The disks are small.
    for entry in fs::read_dir(node.data_dir()).unwrap().map(Result::unwrap) {
        if entry.file_name().to_str().unwrap().starts_with("set-aside-") {
            fs::remove_dir_all(entry.path()).unwrap();
        }
    }
}

async fn fill_disk(world: &mut World, victim: usize, other: usize) {
    let logged = world.cluster[victim].log().len();
    world.disks[victim].fill();
    // The log has set some room aside, which has to be used up first.
    for number in 0..200 {
        if world.cluster[victim].has_exited() {
            break;
        }
        publish_bulk(world, other, number).await;
    }
    let node = &mut world.cluster[victim];
    assert_eq!(node.exit().await.code(), Some(1));
    let says_why = |line: &str| line.contains("cannot go on") && line.contains("No space left");
    assert!(node.log()[logged..].lines().any(says_why), "it did not say that its disk is full");
    world.disks[victim].make_room();
}

async fn break_snapshot(world: &mut World, victim: usize, rest: &[usize], random: &mut StdRng) {
    world.kill(victim);
    let index =
        async |node: usize, name| world.cluster[node].status().await[name].as_u64().unwrap();
    publish_bulk(world, rest[0], 0).await;
    let missed = index(rest[0], "applied_index").await;
    for number in 1..8 {
        publish_bulk(world, rest[0], number).await;
    }
    for &node in rest {
        until("the log is compacted", || async { index(node, "first_log_index").await > missed })
            .await;
    }
    // The state has over 3 MiB, so the transfer cannot end.
    world.network().block(rest, &[victim], "quota over 2 mbytes");
    let logged = world.cluster[victim].log().len();
    world.cluster[victim].start();
    in_time("a snapshot is under way", async {
        while !world.cluster[victim].log()[logged..].contains("receiving a snapshot") {
            sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
    sleep(Duration::from_millis(random.random_range(0..300))).await;
    assert!(!world.cluster[victim].log()[logged..].contains("caught up from a snapshot"));

    let leader = world.cluster[victim].status().await["leader"].clone();
    let sender = world.cluster.iter().position(|node| leader == node.address);
    world.kill(sender.filter(|_| random.random()).unwrap_or(victim));
}
