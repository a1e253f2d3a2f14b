//! Service discovery under faults: its clients, and the checks of its promises.
//!
//! | | With a quorum |
//! |---|---|
//! | D1 | An acknowledged registration or removal shows in every later list, on every node |
//! | D2 | No list lacks an instance whose provider is alive |
//! | D3 | A dead provider goes within a stated time |
//! | D4 | A subscriber ends on the current list, and never gets an older one after a newer |
//! | | **Without one** |
//! | D5 | A node with a whole registry keeps serving it, and one without refuses |
//! | D6 | It takes registrations and shows them to its clients. They reach all with the quorum |

mod calls;
mod checks;
mod clients;
mod history;
mod self_check;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

pub use self::checks::SHORT_TIMER;
use self::clients::PAUSE;
use self::history::{End, History, Owner, Port, Round, Source, Time};
pub use self::self_check::self_check;
use crate::harness::Client;
use crate::pace::SLACK;

/// A provider that is cut off from the quorum for longer than the grace may lose its instance. No
/// round lasts this long, so D2 holds without that exception.
pub const GRACE: Duration = Duration::from_mins(10);

const SUBSCRIBERS: usize = 3;

pub struct Discovery {
    shared: Arc<Shared>,
    /// The clients that last for the whole run.
    residents: JoinSet<()>,
    visitors: JoinSet<()>,
    /// The process of each node when the round began.
    pids: Vec<u32>,
    /// The node that this round has wiped, and its next process.
    wiped: Option<(usize, u32, Time)>,
    history_file: PathBuf,
}

struct Shared {
    nodes: Vec<Client>,
    start: Instant,
    history: Mutex<History>,
    /// What each subscriber holds.
    held: Mutex<[BTreeSet<Port>; SUBSCRIBERS]>,
    stop_coming: CancellationToken,
}

/// How much there was to judge.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub instances: usize,
    pub lists: usize,
    pub stale_lists: usize,
}

impl Discovery {
    /// A run that fails leaves its history in `history_file`.
    pub fn start(nodes: &[Client], seed: u64, history_file: PathBuf) -> Self {
        let shared = Arc::new(Shared {
            nodes: nodes.to_vec(),
            start: Instant::now(),
            history: Mutex::default(),
            held: Mutex::default(),
            stop_coming: CancellationToken::new(),
        });
        let mut seeds = StdRng::seed_from_u64(seed);
        let mut random = || StdRng::seed_from_u64(seeds.random());
        let (mut residents, mut visitors) = (JoinSet::new(), JoinSet::new());
        for node in 0..nodes.len() {
            residents.spawn(shared.clone().provide(node, random()));
            residents.spawn(shared.clone().consume(node));
            visitors.spawn(shared.clone().come_and_go(node, random()));
        }
        residents.spawn(shared.clone().provide_by_beats());
        residents.extend((0..SUBSCRIBERS).map(|n| shared.clone().follow(n, random())));
        Self { shared, residents, visitors, pids: Vec::new(), wiped: None, history_file }
    }

    /// `pids` has the process of each node.
    pub fn begin_round(&mut self, pids: Vec<u32>) {
        self.pids = pids;
        let round = Round { span: self.shared.now()..Time::MAX, spared: Vec::new(), wiped: None };
        self.shared.history.lock().rounds.push(round);
    }

    pub fn note_wipe(&mut self, node: usize, pid: u32) {
        self.wiped = Some((node, pid, self.shared.now()));
    }

    /// Once the world has healed. A round `spares_none` if any node may have had a right to refuse.
    pub fn end_round(&mut self, pids: &[u32], spares_none: bool) {
        let ended = self.residents.try_join_next().or(self.visitors.try_join_next());
        assert!(ended.is_none(), "VIOLATION: a client got an answer that no node may give");
        let still_runs = |node: usize, pid| pids[node] == pid;
        let wiped = self.wiped.take().filter(|&(node, pid, _)| still_runs(node, pid));
        let mut history = self.shared.history.lock();
        let round = history.rounds.last_mut().unwrap();
        round.span.end = self.shared.now();
        round.wiped = wiped.map(|(node, _, at)| (node, at));
        if !spares_none {
            round.spared = (0..pids.len()).filter(|&it| still_runs(it, self.pids[it])).collect();
        }
    }

    /// After the last round. The residents stay.
    pub async fn settle(&mut self) {
        let (shared, visitors) = (self.shared.clone(), std::mem::take(&mut self.visitors));
        shared.stop_coming.cancel();
        shared.in_time("D6: a provider is listed by other nodes", visitors.join_all()).await;

        // A provider that had to register twice may have left an instance to the grace.
        let closed = shared.in_time("D1: a provider registers", async {
            loop {
                let port = shared.come_and_close(0).await;
                if shared.history.lock().instance(port).registrations.len() == 1 {
                    return port;
                }
            }
        });
        let closed = closed.await;
        let is_gone = shared.list_until(|ports| !ports.contains(&closed));
        shared.in_time("D3: an instance goes with its connection", is_gone).await;

        for subscriber in 0..SUBSCRIBERS {
            let mut ending = None;
            let agrees = shared.list_until(|current| {
                let held = shared.held.lock()[subscriber].clone();
                ending.insert([held, current.clone()])[0] == *current
            });
            let has_agreed = timeout(2 * SLACK, agrees).await.is_ok();
            shared.history.lock().endings.push(ending.expect("no node has a quorum"));
            if !has_agreed {
                shared.assert_sound();
            }
        }
    }

    /// In a round that has killed all nodes. They are then to start with [`SHORT_TIMER`] as their
    /// grace and their client timeout.
    pub async fn kill_providers(&mut self) {
        let shared = &self.shared;
        self.residents.shutdown().await;
        let now = shared.now();
        shared.history.lock().short_timers_from = Some(now);
        for instance in &mut shared.history.lock().instances {
            instance.end.get_or_insert((now, End::Silent));
        }
    }

    /// Ends that round. Then one more provider freezes, and another never beats.
    pub async fn wait_for_the_dead_to_go(&mut self, pids: &[u32]) {
        let shared = self.shared.clone();
        shared.in_time("the quorum returns", shared.list_until(|_| true)).await;
        self.end_round(pids, false);

        let never_beats = async {
            while shared.come_and_never_beat(0).await.is_none() {
                sleep(PAUSE).await;
            }
        };
        let both = async { tokio::join!(shared.come_and_freeze(0), never_beats) };
        let _frozen = shared.in_time("D1: providers register", both).await;
        let may_stay = |&port: &Port| {
            let owner = shared.history.lock().instance(port).owner;
            matches!(owner, Owner::Beats { gone_after } if gone_after > SHORT_TIMER)
        };
        let are_gone = shared.list_until(|ports| ports.iter().all(may_stay));
        shared.in_time("D3: dead providers go", are_gone).await;
    }

    /// Panics if a promise is broken.
    pub fn check(&self) -> Counts {
        self.shared.assert_sound();
        let History { instances, lists, .. } = &*self.shared.history.lock();
        let stale_lists = lists.iter().filter(|it| matches!(it.source, Source::Stale { .. }));
        Counts { instances: instances.len(), lists: lists.len(), stale_lists: stale_lists.count() }
    }
}

impl Drop for Discovery {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let text = format!("{:?}\n", self.shared.history.lock()).replace("}, ", "},\n");
            std::fs::write(&self.history_file, text).unwrap();
            println!("--- the history of discovery is in {}", self.history_file.display());
        }
    }
}

impl Shared {
    fn now(&self) -> Time {
        self.start.elapsed()
    }

    /// From now on the provider is not alive. Returns that time.
    fn end(&self, port: Port, how: End) -> Time {
        let now = self.now();
        self.history.lock().instance(port).end = Some((now, how));
        now
    }

    /// Asks the first node until it has a quorum and a list that is `wanted`.
    async fn list_until(&self, mut wanted: impl FnMut(&BTreeSet<Port>) -> bool) {
        while !self.list_over_http(0).await.is_some_and(|it| it.has_quorum && wanted(&it.ports)) {
            sleep(PAUSE).await;
        }
    }

    /// Waits for long enough that the checks can say what is wrong.
    async fn in_time<T>(&self, what: &str, work: impl Future<Output = T>) -> T {
        timeout(2 * SLACK, work).await.unwrap_or_else(|_| {
            self.assert_sound();
            panic!("VIOLATION: gave up waiting: {what}")
        })
    }

    fn assert_sound(&self) {
        let violations = checks::violations(&self.history.lock());
        let lines: Vec<_> = violations
            .iter()
            .map(|(promise, how)| format!("VIOLATION of {promise}: {how}"))
            .collect();
        assert!(lines.is_empty(), "{}", lines.join("\n"));
    }
}
