//! Runs many seeds, each in a process of its own.

use std::process::{Command, ExitCode, Output};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, available_parallelism};
use std::time::Instant;

use clap::{Args, ValueEnum};
use parking_lot::Mutex;

use crate::cases::{Case, SEEDS_PER_CASE};
use crate::tally::Tally;
use crate::workload;

/// One seed in this many is run twice, and must give the same history.
const REPEAT_EVERY: u64 = 25;

/// From this many seeds on, every fault must strike and every rare path be taken.
const SEEDS_FOR_ALL_PATHS: u64 = 300;

#[derive(Args)]
#[group(id = "search")]
pub struct Options {
    /// The first seed [default: random]
    #[arg(long, value_name = "SEED")]
    from: Option<u64>,
    /// How many seeds to run
    #[arg(long, default_value_t = SEEDS_FOR_ALL_PATHS, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// How many to run at once [default: the cores]
    #[arg(long)]
    jobs: Option<std::num::NonZero<usize>>,
    /// Stop at the first seed that fails
    #[arg(long)]
    first_failure: bool,
}

/// Without a `case`, each of them gets a few seeds too.
pub fn search(options: &Options, case: Option<Case>) -> ExitCode {
    workload::self_check();
    let from = options.from.unwrap_or_else(|| rand::random::<u32>().into());
    let jobs = options.jobs.or(available_parallelism().ok()).map_or(1, Into::into);
    let more = if case.is_none() { ", and then the cases" } else { "" };
    println!("{} seeds, from {from}{more}", options.seeds);

    let cases = Case::value_variants().iter().filter(|_| case.is_none());
    let known = cases.flat_map(|&case| (0..SEEDS_PER_CASE).map(move |seed| (seed, Some(case))));
    let runs = (0..options.seeds).map(|turn| (from.wrapping_add(turn), case)).chain(known);
    let (started, runs) = (Instant::now(), Mutex::new((1_u64..).zip(runs)));
    let next = || runs.lock().next();
    let (total, failures) = (Mutex::new(Tally::default()), AtomicU64::new(0));
    let work = || {
        while !(options.first_failure && failures.load(Relaxed) > 0)
            && let Some((turn, (seed, case))) = next()
        {
            let mut flags = format!("--replay {seed}");
            flags.extend(
                case.and_then(|it| it.to_possible_value())
                    .map(|it| format!(" --case {}", it.get_name())),
            );
            match check(&flags, seed.is_multiple_of(REPEAT_EVERY)) {
                Ok(tally) => total.lock().add(tally),
                Err(failure) => {
                    failures.fetch_add(1, Relaxed);
                    println!("FAILED: scripts/simulate {flags}\n{failure:.2000}\n");
                }
            }
            if turn.is_multiple_of(1000) {
                println!("{} seeds in {} s", turn, started.elapsed().as_secs());
            }
        }
    };
    thread::scope(|scope| (0..jobs).for_each(|_| _ = scope.spawn(work)));

    let (total, failures) = (total.into_inner(), failures.into_inner());
    println!("{total}, in {} s", started.elapsed().as_secs());
    let gaps = total.gaps();
    if failures > 0 {
        println!("FAILED: {failures} seeds, which are named above");
    } else if case.is_none() && options.seeds >= SEEDS_FOR_ALL_PATHS && !gaps.is_empty() {
        println!("FAILED: no seed has reached {gaps:?}");
    } else {
        return ExitCode::SUCCESS;
    }
    ExitCode::FAILURE
}

fn check(flags: &str, repeats: bool) -> Result<Tally, String> {
    let history = history_of(flags)?;
    if repeats {
        let again = history_of(flags)?;
        if again != history {
            let differing = history.lines().zip(again.lines()).find(|(a, b)| a != b);
            let (first, second) = differing.unwrap_or_default();
            return Err(format!("a second run has another history:\n{first}\n{second}"));
        }
    }
    let last = history.lines().last().unwrap();
    Ok(serde_json::from_str(&last[last.find('{').unwrap()..]).unwrap())
}

fn history_of(flags: &str) -> Result<String, String> {
    // Not by its name, which a new build may have taken.
    let output = Command::new("/proc/self/exe").args(flags.split(' ')).output();
    let Output { status, stdout, stderr } = output.unwrap();
    match status.success() {
        true => Ok(String::from_utf8(stdout).unwrap()),
        false => Err(format!("{} ({status})", String::from_utf8_lossy(&stderr).trim())),
    }
}
