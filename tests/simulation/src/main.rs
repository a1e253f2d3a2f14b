//! Whole clusters of the real server in one thread, with a simulated clock, randomness, network and
//! disk. `docs/testing.md` describes the faults and the checks.

#[expect(dead_code, reason = "shared with the other tests")]
mod harness;
#[expect(dead_code, reason = "shared with the chaos runs")]
#[path = "../../workload/mod.rs"]
mod workload;

mod cases;
mod fault;
mod history;
mod machine;
mod node;
mod operator;
mod pace;
mod run;
mod search;
mod setup;
mod tally;
mod world;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, panic, thread};

use clap::Parser;

use self::cases::Case;
use self::history::note;
use self::setup::Setup;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Simulated time, since the run began.
type Millis = u64;

/// No run takes nearly this much CPU time, unless a node spins.
const CPU_SECONDS_MAX: u64 = 300;

/// For a deadlock. Long, since a run at idle priority can wait for a core for many minutes.
const REAL_SECONDS_MAX: u32 = 3000;

#[derive(Parser)]
#[command(
    bin_name = "scripts/simulate",
    after_help = "With --optimised as the first argument, the build takes longer and the seeds run faster."
)]
struct Options {
    /// Run this one seed, and print its history
    #[arg(long, value_name = "SEED", conflicts_with_all = ["from", "seeds", "jobs", "first_failure"])]
    replay: Option<u64>,
    /// Put openraft's debug log in that history
    #[arg(long, requires = "replay", conflicts_with = "search")]
    with_raft: bool,
    /// Only clusters and faults that have found a bug, or that lead to a rare path
    #[arg(long)]
    case: Option<Case>,
    #[command(flatten)]
    search: search::Options,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let Some(seed) = options.replay else { return search::search(&options.search, options.case) };
    let running = thread::Builder::new().stack_size(64 << 20);
    running.spawn(move || replay(seed, options.case, options.with_raft)).unwrap().join().unwrap()
}

/// In memory if possible, which is much faster. Removes those of runs that were interrupted.
fn make_directory() -> PathBuf {
    const PREFIX: &str = "quorate-simulation-";
    let memory = Some(Path::new("/dev/shm")).filter(|it| it.is_dir());
    let parent = memory.map_or_else(env::temp_dir, Into::into);
    for entry in fs::read_dir(&parent).unwrap().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some((pid, _)) = name.strip_prefix(PREFIX).and_then(|it| it.split_once('-'))
            && !Path::new("/proc").join(pid).exists()
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
    tempfile::TempDir::with_prefix_in(format!("{PREFIX}{}-", std::process::id()), parent)
        .unwrap()
        .keep()
}

/// The last line is the tally, or else the failure, which also goes to standard error. A process has only one
/// run, since libraries keep counters and generators for as long as it lasts.
fn replay(seed: u64, case: Option<Case>, with_raft: bool) -> ! {
    let directory = make_directory();
    env::set_current_dir(&directory).unwrap();
    let end = move |status| -> ! {
        fs::remove_dir_all(&directory).ok();
        machine::exit(status)
    };
    // Also for a node's task, whose panic tokio would catch.
    let fail = end.clone();
    panic::set_hook(Box::new(move |failure| {
        note!("{failure}");
        eprintln!("{failure}");
        fail(1);
    }));
    machine::give_up_after(CPU_SECONDS_MAX, REAL_SECONDS_MAX);
    machine::seed_this_thread(seed);
    history::capture_logs(with_raft);

    let mut setup = Setup::draw();
    case.inspect(|case| case.narrow(&mut setup));
    let mut tally = run::run(setup);
    tally.count_paths();
    note!("{}", serde_json::to_string(&tally).unwrap());
    end(0)
}
