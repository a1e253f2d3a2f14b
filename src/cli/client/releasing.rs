//! The flags of the commands that make a release.

use anyhow::ensure;
use clap::Args;
use reqwest::Method;
use serde_json::{Value, json};

use super::rollouts::Staging;
use super::waiting::Waiting;
use crate::api::shapes::{ChangeRequest, NewChange, NewRelease, RolloutPlan};
use crate::cli::exit::{Exit, Failure, advise};
use crate::cli::output;
use crate::cli::remote::Remote;

/// What every command takes that makes a release.
#[derive(Args)]
pub struct Releasing {
    /// Why, for the history
    #[arg(short, long, default_value = "", hide_default_value = true)]
    pub message: String,
    /// Open a change request instead of publishing. With an id, replace what that one proposes
    #[arg(long, value_name = "ID", num_args = 0..=1, require_equals = true, conflicts_with = "wait")]
    review: Option<Option<u64>>,
    /// As an admin, go without the review that the namespace asks for. This is audited and announced
    #[arg(long, value_name = "REASON", conflicts_with = "review")]
    break_glass: Option<String>,
    #[command(flatten)]
    waiting: Waiting,
    #[arg(skip)]
    pub plan: Option<RolloutPlan>,
}

impl Releasing {
    pub fn staged(self, staging: &Staging) -> Self {
        Self { plan: staging.plan(), ..self }
    }

    /// For the question before a release.
    pub fn verb(&self) -> &'static str {
        if self.is_review() { "Propose" } else { "Publish" }
    }

    pub fn is_review(&self) -> bool {
        self.review.is_some()
    }

    /// The `message`, `review` and `breakGlass` of a request.
    pub fn fields(&self) -> anyhow::Result<(String, bool, Option<String>)> {
        let reason = "this command cannot edit a change request; pass --review without an id";
        ensure!(self.review.flatten().is_none(), Exit::Invalid.because(reason));
        Ok((self.message.clone(), self.is_review(), self.break_glass.clone()))
    }

    /// Returns the revision, or the id of the change request.
    pub async fn publish(
        &self,
        remote: &Remote,
        namespace: &str,
        changes: Vec<NewChange>,
        check_syntax: bool,
    ) -> anyhow::Result<u64> {
        let mut release = NewRelease {
            namespace: namespace.into(),
            message: self.message.clone(),
            changes,
            check_syntax,
            rollout: self.plan.clone(),
            review: self.is_review(),
            break_glass: self.break_glass.clone(),
        };
        let Some(id) = self.review.flatten() else {
            return remote.release("releases", &release).await;
        };
        let seen: ChangeRequest = remote.get(&format!("change-requests/{id}"), &()).await?;
        if release.message.is_empty() {
            release.message = seen.message;
        }
        // Or an edit would quietly turn a staged rollout into a release to everybody.
        release.rollout = release.rollout.or(seen.rollout);
        if !seen.approvals.is_empty() {
            output::warn("an edit voids the approvals that the change request has");
        }
        let path = format!("change-requests/{id}?version={}", seen.version);
        remote.repeatable(Method::PUT, &path, &release).await.map(|it: ChangeRequest| it.id)
    }

    /// Says that it is `done`, and then waits if that was asked for.
    pub async fn finish(
        &self,
        remote: &Remote,
        namespace: &str,
        revision: u64,
        done: &str,
    ) -> anyhow::Result<()> {
        let (result, done) = (json!({ "namespace": namespace }), format!("{done} in {namespace}"));
        self.finish_with(remote, result, revision, &done).await
    }

    /// Likewise, with more fields in the `result`.
    pub async fn finish_with(
        &self,
        remote: &Remote,
        mut result: Value,
        id: u64,
        done: &str,
    ) -> anyhow::Result<()> {
        if self.is_review() {
            result["changeRequest"] = id.into();
            let text =
                format!("change request {id} waits for a review; see `quorate review show {id}`");
            return remote.report(&result, &text);
        }
        result["revision"] = id.into();
        if self.plan.is_some() {
            result["rollout"] = id.into();
            remote.report(
                &result,
                &format!("started rollout {id}; see `quorate rollout show {id}`"),
            )?;
        } else {
            remote.report(&result, &format!("{done} as revision {id}"))?;
        }
        self.waiting.wait_for(remote, id, self.plan.is_some()).await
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
