//! What operators do to a cluster: change its members, compare its replicas, back it up.

use std::io;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};

use super::{Caller, Consistency, Error, Service};
use crate::model::{Address, Author, Deed};
use crate::raft::{MemberError, Report};
use crate::runtime::on_disk;
use crate::store::{Chunk, Export, backup};

impl Service {
    pub async fn add_member(
        &self,
        caller: &Caller,
        address: Address,
        may_vote: bool,
    ) -> Result<(), Error> {
        self.replica.catch_up().await?;
        self.announce(
            caller,
            Deed::new("member.add", &address, if may_vote { "voter" } else { "learner" }),
        )
        .await?;
        Ok(self.replica.add_member(address, may_vote).await?)
    }

    /// `name` is an address or an id.
    pub async fn remove_member(&self, caller: &Caller, name: &str) -> Result<(), Error> {
        self.announce(caller, Deed::new("member.remove", format!("{name:.300}"), "")).await?;
        Ok(self.replica.remove_member(name).await?)
    }

    pub async fn transfer_leadership(&self, caller: &Caller, name: &str) -> Result<(), Error> {
        self.announce(caller, Deed::new("member.lead", format!("{name:.300}"), "")).await?;
        Ok(self.replica.transfer_leadership(name).await?)
    }

    pub async fn verify(&self) -> Result<Report, Error> {
        Ok(self.replica.verify().await?)
    }

    /// The bytes of a backup file of the state at one instant, read as they are asked for.
    pub async fn backup(
        &self,
        caller: &Caller,
        consistency: Consistency,
    ) -> Result<impl Stream<Item = io::Result<Bytes>> + use<>, Error> {
        let turn = self.backups.take().await?;
        self.vouch(consistency).await?;
        if self.replica.status().applied_index == 0 {
            return Err(Error::Refused("this node has no data yet; choose another".into()));
        }
        let announced =
            self.announce(caller, Deed::new("backup", self.replica.address(), "")).await;
        if announced.is_err() && consistency == Consistency::Stale {
            let Author { user, address, .. } = caller.author()?;
            tracing::warn!(user, %address, "sending a stale backup, which the audit trail will lack");
        } else {
            announced?;
        }

        let frames = stream::try_unfold(Some((Export::new(&self.store)?, turn)), |state| {
            on_disk(|| {
                let Some((mut export, turn)) = state else { return Ok(None) };
                let chunk = export.next_chunk()?;
                let rest = matches!(chunk, Chunk::Rows(_)).then_some((export, turn));
                Ok(Some((backup::frame(&chunk).into(), rest)))
            })
        });
        Ok(stream::iter([Ok(backup::HEADER.into())]).chain(frames))
    }
}

impl From<MemberError> for Error {
    fn from(error: MemberError) -> Self {
        match error {
            MemberError::Refused(reason) => Self::Refused(reason),
            MemberError::Unavailable(reason) => reason.into(),
        }
    }
}
