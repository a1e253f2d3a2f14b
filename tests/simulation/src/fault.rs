//! What goes wrong.

use clap::ValueEnum;
use rand::{random, random_range, random_ratio};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::JoinHandle;

use crate::harness::{Answer, LogFile};
use crate::history::{self, note};
use crate::machine::Link;
use crate::operator::{Operator, removing};
use crate::setup::one_of;
use crate::world::{Ambush, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
pub enum Fault {
    Kill,
    KillAll,
    /// Killed, and started again at once.
    Restart,
    /// SIGTERM.
    Stop,
    Pause,
    PowerLoss,
    PowerLossAll,
    /// The power goes, or the process is killed, in the middle of one of a node's next syncs.
    TornWrite,
    /// The next node to begin some delicate step crashes in it, or the leader does then.
    Ambush,
    SlowDisk,
    /// A clock jumps by up to an hour, and runs up to 30% slow or 40% fast.
    Clock,
    Partition,
    /// A node hears nobody, or is heard by nobody, or only takes or only makes connections.
    OneWay,
    /// Two sides reach each other only through one node.
    Bridge,
    PacketLoss,
    SlowLink,
    /// What followers send to the leader arrives only when the round ends.
    Delay,
    TransferLeader,

    // These need a cluster that is well, and so come only first in a round.
    /// A publish that enters the log in parts, for the next faults to meet.
    LargeWrite,
    /// The sender or the receiver dies in the middle of a snapshot.
    BrokenSnapshot,
    /// A node joins, and is removed when the round ends.
    Join,
    /// Likewise, but the leader is cut off from the other voters as it admits the node.
    LostAdmission,
    /// A member is removed, and added again when the round ends. A learner's removal may be retried
    /// before it has committed, with a power loss right after the answer.
    Remove,
    /// All nodes restart, and some have new addresses or each other's. A learner may stay down.
    Readdress,
    Wipe,
    /// A node restarts with one bit of its log flipped.
    FlippedBit,
    /// A node restarts with a row in its database that no other has.
    Diverge,
}

/// What nodes log when they begin a step that takes several writes or messages.
const DELICATE_STEPS: [&str; 7] = [
    "the cluster has a leader",
    "the leader refuses connections",
    "receiving a snapshot",
    "caught up from a snapshot",
    "added a learner",
    "dropping entries that",
    "removing a segment",
];

/// What a fault has done.
pub struct Blow {
    pub victim: usize,
    /// The client that removes the victim from the members.
    pub removal: Option<JoinHandle<()>>,
}

impl Fault {
    /// Whether it can strike a cluster in any state.
    pub fn is_sudden(self) -> bool {
        self < Self::LargeWrite
    }

    /// If so, its victim comes back as a new node.
    pub fn empties_a_node(self) -> bool {
        matches!(self, Self::Wipe | Self::FlippedBit)
    }

    pub fn starts_the_spare(self) -> bool {
        matches!(self, Self::Join | Self::LostAdmission)
    }

    pub fn changes_members(self) -> bool {
        self == Self::Remove || self.starts_the_spare() || self.empties_a_node()
    }

    /// If so, and it strikes alone among three voters or more, the cluster must go on taking writes.
    pub fn leaves_a_quorum(self) -> bool {
        use Fault::*;
        let may_stop_two =
            matches!(self, KillAll | PowerLossAll | Readdress | BrokenSnapshot | Diverge);
        !may_stop_two && !matches!(self, SlowDisk | SlowLink | PacketLoss)
    }

    /// `order` has the members, of which the first is usually the victim.
    pub fn strike(
        self,
        world: &mut World,
        operator: &Operator,
        order: &[usize],
        leader: usize,
    ) -> Blow {
        note!("{self:?}, with n{} as the first choice", order[0]);
        let (mut victim, rest, mut removal) = (order[0], &order[1..], None);
        let (minority, majority) = order.split_at((world.setup.voters - 1).max(2) / 2);
        let mut change = |from: &[usize], to: &[usize], edit: &dyn Fn(&mut Link)| {
            let mut sample = Link::default();
            edit(&mut sample);
            note!("from the nodes {from:?} to {to:?}: {sample:?}");
            for &from in from {
                to.iter().for_each(|&to| edit(&mut world.network.links[from][to]));
            }
        };
        let (one_way, other_way) = if random() { (rest, &order[..1]) } else { (&order[..1], rest) };
        match self {
            Self::Kill => world.kill(victim),
            Self::KillAll => order.iter().for_each(|&node| world.kill(node)),
            Self::Restart => world.restart(victim),
            Self::Stop => world.nodes[victim].terminate(),
            Self::Pause => world.nodes[victim].is_paused = world.nodes[victim].is_running(),
            Self::PowerLoss => world.cut_power(victim),
            Self::PowerLossAll => order.iter().for_each(|&node| world.cut_power(node)),
            Self::TornWrite => world.nodes[victim].disk.syncs_left = Some(random_range(0..3)),
            Self::Ambush => {
                let mut steps = Vec::from(DELICATE_STEPS);
                steps.retain(|_| random());
                world.ambush = Some(Ambush::at(steps, random_ratio(1, 3).then_some(leader)));
            }
            Self::SlowDisk => world.nodes[victim].disk.millis_max = one_of(&[50, 400, 2000, 5000]),
            Self::Clock => {
                let seconds_off = one_of(&[0, 1, 60, 3600]) * one_of(&[-1, 1]);
                world.nodes[victim].set_clock(random_range(700..=1400), seconds_off);
            }
            Self::Partition | Self::Bridge => {
                let others = &majority[usize::from(self == Self::Bridge)..];
                change(minority, others, &|link| link.is_cut = true);
                change(others, minority, &|link| link.is_cut = true);
            }
            Self::OneWay if random() => change(one_way, other_way, &|link| link.is_cut = true),
            Self::OneWay => change(one_way, other_way, &|link| link.cannot_dial = true),
            Self::PacketLoss => {
                let percent = random_range(2..25);
                change(order, order, &|link| link.loss_percent = percent);
            }
            Self::SlowLink => {
                let latency = one_of(&[30, 100, 280, 600, 1500]);
                change(one_way, other_way, &|link| link.latency = latency);
            }
            Self::Delay => {
                let followers = if victim == leader { rest } else { &order[..1] };
                change(followers, &[leader], &|link| link.is_held = true);
            }
            Self::TransferLeader => {
                let successor = json!({"node": world.nodes[rest[0]].address()});
                world.spawn(Answer::try_to(operator.nodes[victim].posting("leader", &successor)));
            }
            Self::LargeWrite => _ = world.spawn(operator.clone().publish_large(victim, world.now)),
            Self::BrokenSnapshot => {
                let follower = if victim == leader { rest[0] } else { victim };
                break_snapshot(world, operator, leader, follower);
            }
            Self::Join => world.start(world.setup.size()),
            Self::LostAdmission => lose_admission(world, leader),
            Self::Remove if world.setup.learners > 0 && random() => {
                victim = world.setup.voters;
                removal = Some(retry_removal(world, operator, leader, victim));
            }
            Self::Remove => {
                let (operator, address) = (operator.clone(), world.nodes[victim].address());
                removal = Some(world.spawn(async move { operator.remove(&address).await }));
            }
            Self::Readdress => readdress(world, order),
            Self::Wipe => {
                // Or a learner would seldom be the one.
                if world.setup.learners > 0 && random() {
                    victim = world.setup.voters;
                }
                world.kill(victim);
                world.nodes[victim].wipe();
                world.start(victim);
            }
            Self::FlippedBit => flip_a_bit(world, victim),
            Self::Diverge => diverge(world, victim, rest[0]),
        }
        Blow { victim, removal }
    }
}

fn break_snapshot(world: &mut World, operator: &Operator, leader: usize, follower: usize) {
    world.kill(follower);
    let content = "x".repeat(world.setup.log_bytes as usize);
    for key in ["ballast0", "ballast1", "ballast2"] {
        world.run(Answer::try_to(operator.nodes[leader].publishing(key, &content))).ok();
    }
    world.wait(200);
    world.nodes[leader].disk.millis_max = 50;
    let (logged, deadline) = (history::length(), world.now + 3000);
    world.start(follower);
    // Another node may have become the leader, and still have the entries.
    world.wait_until("a snapshot", |it| {
        it.now > deadline || history::has("receiving a snapshot", logged)
    });
    world.wait(random_range(0..100));
    world.kill(one_of(&[leader, follower]));
}

fn lose_admission(world: &mut World, leader: usize) {
    let (spare, logged) = (world.setup.size(), history::length());
    let others = || (0..spare).filter(|&node| node != leader);
    // So that the newcomer has the entry that adds it before the others do.
    others().for_each(|node| world.network.links[leader][node].latency = 200);
    world.start(spare);
    let has_entries = format!("n{spare}  INFO the cluster has a leader");
    world.wait_until("a node is admitted", |_| history::has(&has_entries, logged));
    world.wait(random_range(0..100));
    others().for_each(|node| world.network.links[leader][node].is_cut = true);
    // Or the member that was asked would pass the request on to the next leader.
    if random() {
        (0..spare).for_each(|node| world.restart(node));
    }
    world.wait(random_range(500..2000));
}

fn retry_removal(
    world: &mut World,
    operator: &Operator,
    leader: usize,
    learner: usize,
) -> JoinHandle<()> {
    let (operator, address) = (operator.clone(), world.nodes[learner].address());
    let followers = Vec::from_iter((0..world.setup.voters).filter(|&node| node != leader));
    followers.iter().for_each(|&node| world.nodes[node].disk.millis_max = 2000);
    world.spawn(Answer::try_to(removing(&operator.nodes[leader], &address)));
    world.wait(100);
    let retry = world.spawn(async move { operator.remove(&address).await });
    // Nothing promises an answer while the disks are slow.
    let deadline = world.now + 8000;
    world.wait_until("a removal is answered", |it| retry.is_finished() || it.now > deadline);

    // The followers get to elect a leader that may lack the entry.
    world.cut_power(leader);
    for node in followers {
        world.cut_power(node);
        world.nodes[node].disk.millis_max = world.setup.disk_millis_max;
        world.start(node);
    }
    world.wait(3000);
    world.start(leader);
    retry
}

fn readdress(world: &mut World, order: &[usize]) {
    order.iter().for_each(|&node| world.kill(node));
    let mut free = Vec::new();
    for &node in &order[..random_range(1..=order.len())] {
        let former = world.nodes[node].ip;
        world.network.owners.remove(&former);
        let ip = free.pop().filter(|_| random_ratio(1, 2)).unwrap_or_else(|| world.new_ip(node));
        world.network.owners.insert(ip, node);
        world.nodes[node].ip = ip;
        free.push(former);
    }
    let late = (world.setup.learners > 0 && random()).then_some(world.setup.voters);
    order.iter().filter(|&&node| Some(node) != late).for_each(|&node| world.start(node));
}

fn flip_a_bit(world: &mut World, victim: usize) {
    // Cleanly, so that all of the log counts as acknowledged.
    world.stop(victim);
    world.nodes[victim].disk.settle();
    let (log, logged) = (LogFile::of(&world.nodes[victim].data_dir()).unwrap(), history::length());
    log.flip(random_range(0..log.bytes.len()), random_range(0..8));
    world.start(victim);
    world.wait_until("the damage is noticed", |_| history::has("set the data aside", logged));
}

fn diverge(world: &mut World, victim: usize, witness: usize) {
    world.stop(victim);
    let (path, options) = (world.nodes[victim].data_dir().join("db"), rocksdb::Options::default());
    let names = rocksdb::DB::list_cf(&options, &path).unwrap();
    let database = rocksdb::DB::open_cf(&options, &path, &names).unwrap();
    // No table has this prefix, so no client is misled before the replicas are compared.
    for state in names.iter().filter(|name| name.starts_with("state-")) {
        let state = database.cf_handle(state).unwrap();
        database.put_cf(state, format!("zz{}", world.now), [1, 0]).unwrap();
        database.flush_cf(state).unwrap();
    }
    drop(database);
    world.start(victim);
    // Then the next comparison may find no majority.
    if random() {
        world.kill(witness);
        world.wait(1000 * (world.setup.verify_seconds + 1));
    }
}
