//! The receiving side of Raft's messages.

use std::future::ready;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use openraft::raft::{AppendError, TransferLeaderRequest};

use super::core::{Core, Raft};
use super::fast_election::FastElection;
use super::health::Health;
use super::integrity::contradiction::ContradictionCheck;
use super::integrity::doubt::Doubt;
use super::machine::Command;
use super::messages::{Append, Appended, Candidacy, PreVote, TransferLeader};
use super::records;
use super::snapshots::{Transfers, receive_state, refuse_if, send_state};
use super::stamps::Stamps;
use super::types::{Snapshot, SnapshotData};
use crate::cluster::{Connection, Lane, decode, frame};
use crate::store::{Export, Note};

pub struct Inbound<C: Command> {
    pub core: Arc<Core<C>>,
    pub health: Arc<Health<C>>,
    pub contradictions: Arc<ContradictionCheck<C>>,
    pub election: Arc<FastElection<C>>,
    pub transfers: Arc<Transfers>,
    pub stamps: Arc<Stamps>,
}

impl<C: Command> Inbound<C> {
    pub async fn carry(&self, lane: Lane, connection: Connection) -> io::Result<()> {
        match lane {
            Lane::Log => self.receive_log(connection).await,
            Lane::Snapshot => self.receive_snapshot(connection).await,
            Lane::Fetch => self.serve_fetch(connection).await,
            Lane::Calls => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    pub fn register(self: &Arc<Self>) {
        self.core.peers.register(self, async |this, append| this.heartbeat(append).await);
        self.core.peers.register(self, async |this, PreVote(ask)| {
            let mut ballot = this.for_elections()?.pre_vote(ask.request(this.core.vote())).await?;
            ballot.vote_granted &= !this.election.has_live_leader();
            Ok(ballot.into())
        });
        self.core.peers.register(self, async |this, ask: Candidacy| {
            Ok(this.for_elections()?.vote(ask.request(this.core.vote())).await?.into())
        });
        self.core.peers.register(self, async |this, TransferLeader { from, to, last }| {
            let transfer = TransferLeaderRequest::new(from.into(), to, last.map(Into::into));
            Ok(this.for_elections()?.handle_transfer_leader(transfer).await?.is_ok())
        });
    }

    fn for_elections(&self) -> io::Result<&Raft<C>> {
        self.contradictions.refuse_if_contradicted().map(|()| &self.core.raft)
    }

    async fn heartbeat(&self, append: Append<C>) -> anyhow::Result<Appended> {
        let result = self
            .core
            .raft
            .append_entries(self.contradictions.check_append(append.open(&self.stamps)?).await?)
            .await?;
        // A heartbeat follows on from the last entry that this node has confirmed.
        if let Err(AppendError::Conflict { .. }) = result {
            let cause = "it lacks entries that it has confirmed, so it is an older copy \
                         of itself, or its disk does not honour syncs";
            // Stored for good, since a later leader could not tell, and would trust this node.
            let advice = format!("{cause}; start this node with an empty --data-dir");
            self.core.store.set_note(Note::Unfit, &Some(advice))?;
            return Err(self.core.store.condemn(cause).into());
        } else if result.is_ok() {
            self.election.note_heartbeat();
        }
        Ok(result.into())
    }

    async fn receive_log(&self, mut connection: Connection) -> io::Result<()> {
        let (contradictions, stamps) = (self.contradictions.clone(), self.stamps.clone());
        let check = move |frame: Bytes| {
            let append = decode(&frame).and_then(|append: Append<C>| append.open(&stamps));
            let contradictions = contradictions.clone();
            async move { contradictions.check_append(append?).await }
        };
        let appends = connection
            .reader
            .into_frames()
            .and_then(check)
            .scan((), |(), append| ready(append.ok()));
        let results = self.core.raft.stream_append(appends);
        let answers = results.map_ok(Appended::from).map_err(io::Error::other);
        // An append that only tells of a commit gets the same answer as the one before it.
        let mut last = None;
        let with_urgency = |answer| (frame(&answer), last.replace(answer) != Some(answer));
        connection.writer.send_by_urgency(answers.map_ok(with_urgency)).await
    }

    async fn receive_snapshot(&self, mut connection: Connection) -> io::Result<()> {
        let receive = async {
            let vote: records::Vote = connection.reader.receive().await?;
            self.contradictions.refuse_if_contradicted()?;
            tracing::debug!("receiving a snapshot");
            let staged = receive_state(&mut connection.reader, self.core.store.clone()).await?;
            let meta = staged.applied::<records::Applied>()?.unwrap_or_default().try_into()?;
            self.contradictions.check_snapshot(vote.into(), &meta, &staged).await?;
            let snapshot = Snapshot { meta, snapshot: SnapshotData::Received(staged) };
            self.core
                .raft
                .install_full_snapshot(vote.into(), snapshot)
                .await
                .map_err(io::Error::other)
        };
        let result = receive.await;
        self.transfers.note(&result, "receive");
        connection.writer.send(&records::Vote::from(result?.vote)).await
    }

    async fn serve_fetch(&self, mut connection: Connection) -> io::Result<()> {
        // A disputed state may be sent, since only `quorate resolve` asks for one.
        refuse_if(self.health.doubt().filter(|&doubt| doubt != Doubt::Disputed))?;
        send_state(&mut connection.writer, Export::new(&self.core.store)?.into()).await
    }
}
