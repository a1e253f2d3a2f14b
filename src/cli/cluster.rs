//! `status`, `verify` and `member`.

use std::time::Duration;

use anyhow::{bail, ensure};
use clap::Subcommand;
use futures::future::join_all;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::output::{self, print_table};
use super::remote::Remote;
use crate::model::Address;

/// A status is answered from memory, so a node that takes longer is as good as down.
const STATUS_TIME_MAX: Duration = Duration::from_secs(3);

#[derive(Subcommand)]
pub enum MemberCommand {
    /// Show the members
    List,
    /// Add a running node. It learns first, and votes once it has caught up
    Add {
        #[arg(value_name = "HOST:PORT")]
        node: Address,
        /// Keep it a learner, which serves clients but never votes
        #[arg(long)]
        learner: bool,
    },
    /// Remove a member, unless that would lose the quorum
    Remove {
        /// Its address or id
        member: String,
    },
    /// Make a voter the leader
    TransferLeader {
        /// Its address or id
        member: String,
    },
}

#[derive(Deserialize)]
struct Status {
    id: String,
    node: String,
    version: String,
    role: String,
    term: u64,
    last_log_term: u64,
    last_log_index: u64,
    applied_index: u64,
    configs: u64,
    listeners: u64,
    grpc: Grpc,
    reason: Option<String>,
    alarm: bool,
    members: Vec<Member>,
}

#[derive(Deserialize)]
struct Grpc {
    connections: u64,
}

#[derive(Serialize, Deserialize)]
struct Member {
    node: String,
    id: String,
    voter: bool,
    reachable: bool,
}

/// Also as it came.
async fn status_of(remote: &Remote) -> anyhow::Result<(Status, Value)> {
    let whole =
        remote.json(remote.request(Method::GET, &["status"])?.timeout(STATUS_TIME_MAX)).await?;
    Ok((Status::deserialize(&whole)?, whole))
}

/// Fails unless the node that was asked is serving.
pub async fn status(remote: &Remote) -> anyhow::Result<()> {
    let (asked, whole) = status_of(remote).await?;
    let row = async |member: &Member| {
        let server = member.node.parse().ok().filter(|_| member.id != asked.id);
        let status = status_of(&remote.sibling(server)).await;
        match status.ok().filter(|(status, _)| status.id == member.id) {
            Some((status, whole)) => (describe(&status), whole),
            None => (
                format!("{}\t{}\t-\t-\t-\t-\t-\t-\t-\t-\tno answer", member.node, member.id),
                json!({ "node": member.node, "id": member.id, "serving": false, "reason": "no answer" }),
            ),
        }
    };
    let mut rows = join_all(asked.members.iter().map(row)).await;
    if asked.members.iter().all(|member| member.id != asked.id) {
        rows.push((describe(&asked), whole));
    }
    let (rows, all): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let heading = "NODE\tID\tROLE\tTERM\tLOG\tAPPLIED\tCONFIGS\tPOLLS\tGRPC\tVERSION\tSTATE";
    if remote.json { output::json(&all) } else { print_table(heading, rows) }?;
    asked.reason.map_or(Ok(()), |reason| bail!("{} is not serving: {reason}", asked.node))
}

fn describe(status: &Status) -> String {
    let Status { node, id, role, term, applied_index, configs, listeners, version, .. } = status;
    let log = format!("{}:{}", status.last_log_term, status.last_log_index);
    let grpc = status.grpc.connections;
    let state = status.reason.as_deref().unwrap_or("serving");
    let alarm = if status.alarm { "; ALARM: the replicas differ" } else { "" };
    format!(
        "{node}\t{id}\t{role}\t{term}\t{log}\t{applied_index}\t{configs}\t{listeners}\t{grpc}\t{version}\t{state}{alarm}"
    )
}

/// Fails unless every member answers with the same digest.
pub async fn verify(remote: &Remote) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    struct Report {
        index: u64,
        agreed: Option<String>,
        members: Vec<Replica>,
    }
    #[derive(Deserialize)]
    struct Replica {
        node: String,
        digest: Option<String>,
    }

    let whole: Value = remote.json(remote.request(Method::POST, &["verify"])?).await?;
    let Report { index, agreed, members } = Report::deserialize(&whole)?;
    let row = |Replica { node, digest }: &Replica| {
        let finding = match (digest, &agreed) {
            (None, _) => "no answer",
            (Some(_), None) => "no majority",
            _ if *digest == agreed => "agrees",
            _ => "differs, and is being rebuilt",
        };
        format!("{node}\t{:.16}\t{finding}", digest.as_deref().unwrap_or("-"))
    };
    if remote.json {
        output::json(&whole)
    } else {
        print_table("NODE\tDIGEST\tFINDING", members.iter().map(row))
    }?;
    ensure!(agreed.is_some(), "no majority agrees at index {index}, so nothing was changed");
    ensure!(
        members.iter().all(|replica| replica.digest == agreed),
        "a majority agrees at index {index}, but not every replica"
    );
    if !remote.json {
        println!("all replicas agree at index {index}");
    }
    Ok(())
}

pub async fn member(remote: &Remote, command: MemberCommand) -> anyhow::Result<()> {
    let (request, done) = match command {
        MemberCommand::List => {
            let members: Vec<Member> =
                remote.json(remote.request(Method::GET, &["members"])?).await?;
            let row = |Member { node, id, voter, reachable }: &Member| {
                let seat = if *voter { "voter" } else { "learner" };
                [node.as_str(), id, seat, if *reachable { "yes" } else { "no" }].map(Into::into)
            };
            return remote.report_all(&members, "NODE\tID\tSEAT\tREACHABLE", row);
        }
        MemberCommand::Add { node, learner } => (
            remote
                .request(Method::POST, &["members"])?
                .json(&json!({ "node": node.to_string(), "learner": learner })),
            format!(
                "{node} is a member{}",
                if learner { "" } else { ", and votes once it has caught up" }
            ),
        ),
        MemberCommand::Remove { member } => (
            remote.request(Method::DELETE, &["members", &member])?,
            format!("{member} is no longer a member; stop it, and take it off the member lists"),
        ),
        MemberCommand::TransferLeader { member } => (
            remote.request(Method::POST, &["leader"])?.json(&json!({ "node": member })),
            format!("{member} is the leader"),
        ),
    };
    remote.send(request).await?;
    remote.report(&json!({}), &done)
}
