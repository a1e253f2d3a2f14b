//! Running a command, with or without a node, and reporting its failure to scripts.

use clap::Args;

use super::options::Perform;
use crate::cli::connection::Connection;
use crate::cli::exit::{Exit, Failure};
use crate::cli::output;
use crate::cli::remote::Remote;

#[derive(Args)]
pub struct Call<T: Perform> {
    #[command(flatten)]
    own: T,
    #[command(flatten)]
    connection: Connection,
}

impl<T: Perform> Call<T> {
    pub async fn make(self) -> anyhow::Result<()> {
        let result = match Remote::new(&self.connection) {
            Ok(remote) => self.own.perform(&remote).await,
            Err(error) => Err(error),
        };
        report_failure(self.connection.json, result)
    }
}

/// For a command that calls no node.
pub trait PerformLocally: Args {
    fn perform(self, json: bool) -> anyhow::Result<()>;
}

#[derive(Args)]
pub struct Local<T: PerformLocally> {
    #[command(flatten)]
    own: T,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
}

impl<T: PerformLocally> Local<T> {
    pub fn run(self) -> anyhow::Result<()> {
        report_failure(self.json, self.own.perform(self.json))
    }
}

fn report_failure(json: bool, result: anyhow::Result<()>) -> anyhow::Result<()> {
    let Err(error) = result else { return Ok(()) };
    match error.downcast_ref::<Failure>() {
        // Such a command has printed its result.
        Some(failure) if failure.exit == Exit::Incomplete => {}
        Some(failure) if json => output::json(&failure.problem)?,
        None if json => output::json(&serde_json::json!({ "error": format!("{error:#}") }))?,
        _ => {}
    }
    Err(error)
}
