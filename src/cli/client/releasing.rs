//! The flags of the commands that make a release.

use clap::Args;

use super::options::Space;
use super::rollout::Waiting;
use crate::api::shapes::{NewChange, NewRelease};
use crate::cli::exit::{Exit, Failure, advise};
use crate::cli::output;
use crate::cli::remote::Remote;

/// What every command takes that makes a release.
#[derive(Args)]
pub struct Releasing {
    /// Why, for the history
    #[arg(short, long, default_value = "", hide_default_value = true)]
    pub message: String,
    #[command(flatten)]
    pub waiting: Waiting,
}

impl Releasing {
    pub async fn publish(
        &self,
        remote: &Remote,
        namespace: &str,
        changes: Vec<NewChange>,
        check_syntax: bool,
    ) -> anyhow::Result<u64> {
        let (namespace, message) = (namespace.into(), self.message.clone());
        remote.release("releases", &NewRelease { namespace, message, changes, check_syntax }).await
    }

    /// Says that it is `done`, and then waits for the listeners if that was asked for.
    pub async fn finish(
        &self,
        remote: &Remote,
        space: &Space,
        revision: u64,
        done: &str,
    ) -> anyhow::Result<()> {
        let namespace = space.id();
        remote.report(
            &serde_json::json!({ "revision": revision, "namespace": namespace }),
            &format!("{done} in {namespace} as revision {revision}"),
        )?;
        self.waiting.wait_for(remote, revision).await
    }
}

/// For a rollback or a promotion, which may run into later changes.
#[derive(Args)]
pub struct Forcing {
    /// Overwrite the later changes that were shown as conflicts, and no others. The refusal names the revision to give
    #[arg(long, value_name = "REVISION", num_args = 0..=1, require_equals = true)]
    force: Option<Option<u64>>,
}

impl Forcing {
    /// `attempt` gets `force` and `upToRevision`.
    pub async fn make(
        &self,
        attempt: impl AsyncFn(bool, Option<u64>) -> anyhow::Result<u64>,
    ) -> anyhow::Result<u64> {
        let error = match attempt(self.force.is_some(), self.force.flatten()).await {
            Ok(revision) => return Ok(revision),
            Err(error) => error,
        };
        let shown = error
            .downcast_ref::<Failure>()
            .and_then(|it| Some((it.problem.revision?, it.problem.conflicts.first()?)));
        let advice = match shown {
            Some((revision, first)) => format!(
                "`quorate history {} -n {}` lists all its changes; pass --force={revision} to overwrite them",
                output::path(&first.subject.name),
                first.subject.name.namespace
            ),
            None => "look at it again".into(),
        };
        Err(advise(Exit::Conflict, &advice)(error))
    }
}
