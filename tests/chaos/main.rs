//! Clients at work on real processes while things break, judged afterwards by a linearizability
//! checker. `docs/testing.md` describes the faults and the checks.

#[expect(dead_code, unused_imports, reason = "shared with the tests of the server")]
#[path = "../harness/mod.rs"]
mod harness;

#[expect(dead_code, reason = "shared with the simulation")]
#[path = "../workload/mod.rs"]
mod workload;

mod disk;
mod fault;
mod network;
mod pace;
mod relay;
mod run;
mod sandbox;
mod world;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use porcupine_rs::CheckResult;

use self::fault::Fault;
use self::harness::not_checked;
use self::run::{Plan, Tally};
use self::sandbox::Powers;

#[derive(Parser)]
#[command(bin_name = "scripts/chaos")]
struct Options {
    /// Picks the faults and the operations. Each further run takes the next seed [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Runs, each on a new cluster: three nodes for an odd seed, five for an even one. Logins
    /// and encryption are on, and changes are reviewed, for the seeds 0 and 1, 4 and 5, and so on
    #[arg(long, default_value_t = 2)]
    runs: u64,
    /// Rounds in a run. First comes each fault alone, in random order, and then mixtures
    #[arg(long, default_value_t = 40)]
    rounds: usize,
    /// Only these faults
    #[arg(long, value_delimiter = ',')]
    only: Vec<Fault>,
    /// Read with consistency=stale, and succeed only if the checker rejects that
    #[arg(long)]
    stale: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let powers = sandbox::enter();
    workload::self_check();
    let faults = faults(&options, powers);
    let first_seed = options.seed.unwrap_or_else(|| rand::random::<u32>().into());

    let (started, mut total) = (Instant::now(), Tally::default());
    for seed in (first_seed..).take(options.runs as usize) {
        let (rounds, stale) = (options.rounds, options.stale);
        let plan = Plan { seed, rounds, faults: faults.clone(), powers, stale };
        let expected = if stale { CheckResult::Illegal } else { CheckResult::Ok };
        let run = std::thread::spawn(move || {
            tokio::runtime::Runtime::new().unwrap().block_on(run::run(&plan, expected))
        });
        match run.join() {
            Ok(tally) => total.add(tally),
            Err(_) => {
                println!("FAILED with --seed {seed}; its history and logs are named above");
                return ExitCode::FAILURE;
            }
        }
    }
    report_missed(&faults, options.rounds, &total);
    let verdict = if options.stale { "rejected, as it must be" } else { "no violation" };
    println!("{total}\n{verdict}, in {} s", started.elapsed().as_secs());
    ExitCode::SUCCESS
}

/// The wanted faults that can be injected.
fn faults(options: &Options, powers: Powers) -> Vec<Fault> {
    let wanted = if options.only.is_empty() { Fault::all() } else { &options.only };
    let (possible, impossible): (Vec<Fault>, Vec<Fault>) =
        wanted.iter().partition(|fault| fault.is_possible(powers));
    let lack = if powers.namespaces { "loop devices" } else { "network namespaces" };
    let cause = format!("since {lack} are not allowed (try as root)");
    if !impossible.is_empty() {
        not_injected(&format!("the chaos faults {impossible:?}, {cause}"));
    }
    if !powers.disks {
        not_injected(&format!("the power loss that ends each chaos run, {cause}"));
    }
    assert!(!possible.is_empty(), "no fault is left to test");
    possible
}

/// Names the faults that were possible, and yet struck in no run.
fn report_missed(faults: &[Fault], rounds: usize, total: &Tally) {
    let missed: Vec<_> = faults.iter().filter(|&&fault| !total.has_injected(fault)).collect();
    if missed.is_empty() {
        return;
    }
    if rounds < faults.len() {
        not_checked(&format!("the chaos faults {missed:?}, since --rounds left no turn for them"));
    } else {
        not_injected(&format!("the chaos faults {missed:?}, since they found nothing to strike"));
    }
}

/// Nobody reads the output of a CI run that passes, so there a missing fault is a failure.
fn not_injected(what: &str) {
    not_checked(what);
    let is_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    assert!(!is_ci, "with CI=true, a fault that cannot be injected fails the run");
}
