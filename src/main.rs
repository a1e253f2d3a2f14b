#[cfg(feature = "simulation")]
compile_error!("a server with the feature `simulation` has no network; use scripts/simulate");

/// It takes about 7% less CPU for a publish than glibc's, and 10% less for a read.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    quorate::cli::main()
}
