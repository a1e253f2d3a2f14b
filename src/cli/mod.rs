//! The `quorate` command.

mod access;
mod allocator;
mod backup;
mod backup_file;
mod client;
mod cluster;
mod connection;
mod contexts;
mod credentials;
mod durations;
mod encryption;
mod exit;
mod logging;
mod member_list;
mod memory_limit;
mod open_files;
mod output;
mod placement;
mod private_file;
mod refill;
mod remote;
mod resolver;
mod saved_logins;
mod security;
mod serve;
mod servers;
mod settings;
mod settings_file;
#[cfg(feature = "simulation")]
pub mod simulation;
mod sso_settings;
mod wrong_setting;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::AnsiColor;
use clap::{CommandFactory, Parser, Subcommand};

use self::access::ResetAdmin;
use self::client::ClientCommand;
use self::cluster::MemberCommand;
use self::connection::Connection;
use self::exit::Exit;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) use self::member_list::parse as parse_member_list;
use self::remote::Remote;
use self::settings::{DataDir, Settings};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a node
    Serve(Box<Settings>),
    #[command(flatten)]
    Client(Box<ClientCommand>),
    #[command(flatten)]
    Tool(Box<Tool>),
}

#[derive(Subcommand)]
enum Tool {
    /// Show every node of a cluster. Fails unless the one that is asked is serving
    Status(Connection),
    /// List and change the members of a cluster
    Member {
        #[command(subcommand)]
        command: MemberCommand,
        #[command(flatten)]
        connection: Connection,
    },
    /// Have the replicas compare their states. Fails unless all agree
    Verify(Connection),
    /// Say whose data is right, when nodes refuse because they cannot tell
    Resolve {
        /// The address or id of the node whose data is kept. The nodes that are in doubt give up theirs
        #[arg(long, value_name = "NODE")]
        keep: String,
        #[command(flatten)]
        connection: Connection,
    },
    /// Save all of a running cluster's data to a file, which is to be kept secret
    Backup {
        /// Where to save it, or - for standard output
        file: PathBuf,
        /// Take that node's own copy, even without a quorum
        #[arg(long)]
        stale: bool,
        #[command(flatten)]
        connection: Connection,
    },
    /// Make the first node of a new cluster from a backup. For a running cluster, see from-backup
    Restore {
        /// The backup, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        data: DataDir,
    },
    /// After a majority is lost for good, make a stopped survivor the first node of a new cluster
    Recover {
        #[command(flatten)]
        data: DataDir,
        /// Even if this replica is damaged, incomplete, or differs from the lost majority
        #[arg(long)]
        force: bool,
    },
    /// Give the admin `nacos` a new password, by way of a data directory or the cluster secret
    ResetAdmin(ResetAdmin),
    /// List every route and gRPC request, and who may call it
    Routes,
    /// Print the OpenAPI document of /quorate/v1
    Openapi,
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    resolver::use_built_in_sources();
    match settings_file::parse_with_file::<Cli>().map(|cli| cli.command) {
        Ok(Command::Serve(settings)) => {
            logging::init(settings.log_format, settings.log_level);
            settings_file::warn_of_misspelt_variables(&Cli::command());
            let result = serve::run(&settings).inspect_err(|error| tracing::error!("{error:#}"));
            serve::exit(result.as_ref().err().map_or(0, wrong_setting::exit_status))
        }
        Ok(Command::Tool(tool)) => {
            run(*tool).map_or_else(|error| fail(&error, 1), |()| ExitCode::SUCCESS)
        }
        Ok(Command::Client(command)) => match client::run(*command) {
            Ok(()) => ExitCode::SUCCESS,
            // As with `| head`.
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe) =>
            {
                ExitCode::FAILURE
            }
            Err(error) => fail(&error, Exit::of(&error).map_or(1, |exit| exit as u8)),
        },
        Err(error) => fail(&error, 2),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn run(tool: Tool) -> anyhow::Result<()> {
    match tool {
        Tool::Status(connection) => cluster::status(&Remote::new(&connection)?).await,
        Tool::Member { command, connection } => {
            cluster::member(&Remote::new(&connection)?, command).await
        }
        Tool::Verify(connection) => cluster::verify(&Remote::new(&connection)?).await,
        Tool::Resolve { keep, connection } => {
            cluster::resolve(&Remote::new(&connection)?, &keep).await
        }
        Tool::Backup { file, stale, connection } => {
            backup::backup(&Remote::new(&connection)?, &file, stale).await
        }
        Tool::Restore { file, data } => backup::restore(&file, &data.data_dir, &data.keys.read()?),
        Tool::Recover { data, force } => {
            // Applying the log may block, which this runtime's only thread must not.
            let recover = move || backup::recover(&data.data_dir, &data.keys.read()?, force);
            tokio::task::spawn_blocking(recover).await?
        }
        Tool::ResetAdmin(options) => access::reset_admin(options).await,
        Tool::Routes => access::routes(),
        Tool::Openapi => Ok(output::json(&crate::api::openapi())?),
        Tool::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "quorate", &mut script);
            Ok(io::Write::write_all(&mut io::stdout(), &script)?)
        }
    }
}

fn fail(error: &anyhow::Error, status: u8) -> ExitCode {
    let style = AnsiColor::Red.on_default().bold();
    anstream::eprintln!(
        "{style}error:{style:#} {}",
        output::escaped(&format!("{error:#}"), &['\n'])
    );
    status.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_command_has_flags_that_collide() {
        Cli::command().debug_assert();
    }
}
