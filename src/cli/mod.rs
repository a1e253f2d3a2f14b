//! The `quorate` command.

mod logging;
mod placement;
mod serve;
mod settings;
mod settings_file;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::settings::Settings;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a node
    Serve(Settings),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let Command::Serve(settings) = match settings_file::parse_with_file() {
        Ok(Cli { command }) => command,
        Err(error) => {
            eprintln!("error: {error:#}");
            return ExitCode::from(2);
        }
    };
    logging::init(settings.log_format, settings.log_level);
    match serve::run(&settings) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}
