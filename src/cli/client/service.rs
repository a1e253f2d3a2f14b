//! `service`: see services, and take their instances offline.

use axum::http::Method;
use clap::{Args, Subcommand};
use serde_json::json;

use super::namespaces;
use super::options::{Perform, Space};
use crate::api::shapes::{
    DEFAULT_GROUP, InstanceChange, ServiceDetails, ServiceEvent, ServiceInstance, ServiceName,
    ServicePage, ServiceSubscribers, ServiceSummary,
};
use crate::cli::exit::{Exit, advise};
use crate::cli::output;
use crate::cli::remote::Remote;

#[derive(Args)]
pub struct ServiceCommands {
    #[command(subcommand)]
    command: ServiceCommand,
    #[command(flatten)]
    space: Space,
    /// The group of the service [default: DEFAULT_GROUP, and for `list` all groups]
    #[arg(short, long, global = true)]
    group: Option<String>,
}

#[derive(Subcommand)]
enum ServiceCommand {
    /// List the services
    List {
        /// Only those that have this text in their group or name
        search: Option<String>,
    },
    /// Show the instances of a service, with their health and what keeps them alive
    Show { service: String },
    /// Show who is told of changes to a service
    Subscribers { service: String },
    /// Show what came, went or sickened lately, and why
    Timeline { service: String },
    /// Leave an instance out of every list until it is put online again
    Offline(Target),
    /// Put an instance back
    Online(Target),
    /// Give an instance another weight
    Weigh {
        #[command(flatten)]
        target: Target,
        weight: f64,
    },
    /// Add metadata to an instance, as KEY=VALUE. A KEY alone takes that back
    Label {
        #[command(flatten)]
        target: Target,
        #[arg(required = true, value_name = "KEY[=VALUE]")]
        entries: Vec<String>,
    },
    /// End all overrides of an instance, so that it is as it registered itself
    Reset(Target),
}

#[derive(Args)]
struct Target {
    service: String,
    #[arg(value_name = "IP:PORT")]
    address: String,
    /// Needed only if the address is in several clusters
    #[arg(long)]
    cluster: Option<String>,
}

impl Perform for ServiceCommands {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        namespaces::require(remote, self.space.id()).await?;
        let name = |service: &str| ServiceName {
            namespace: self.space.id().into(),
            group: self.group.as_deref().unwrap_or(DEFAULT_GROUP).trim().into(),
            service: service.trim().into(),
        };
        let none = InstanceChange::default();
        let (target, change, done) = match &self.command {
            ServiceCommand::List { search } => {
                let search = search.as_deref().unwrap_or_default();
                let mut services = all(remote, self.space.id(), search).await?;
                services.retain(|it| self.group.as_ref().is_none_or(|g| g.trim() == it.name.group));
                return list(remote, &services);
            }
            ServiceCommand::Show { service } => return show(remote, &name(service)).await,
            ServiceCommand::Subscribers { service } => {
                return subscribers(remote, &name(service)).await;
            }
            ServiceCommand::Timeline { service } => return timeline(remote, &name(service)).await,
            ServiceCommand::Offline(target) => {
                (target, InstanceChange { enabled: Some(false), ..none }, "is offline".into())
            }
            ServiceCommand::Online(target) => {
                (target, InstanceChange { enabled: Some(true), ..none }, "is online".into())
            }
            ServiceCommand::Reset(target) => {
                (target, InstanceChange { reset: true, ..none }, "has no overrides".into())
            }
            ServiceCommand::Weigh { target, weight } => {
                if !weight.is_finite() {
                    return Err(Exit::Invalid.because("the weight must be a number").into());
                }
                (
                    target,
                    InstanceChange { weight: Some(*weight), ..none },
                    format!("has the weight {weight}"),
                )
            }
            ServiceCommand::Label { target, entries } => {
                let entry = |it: &String| {
                    it.split_once('=')
                        .map_or((it.clone(), None), |(key, value)| (key.into(), Some(value.into())))
                };
                (
                    target,
                    InstanceChange { metadata: entries.iter().map(entry).collect(), ..none },
                    "is labelled".into(),
                )
            }
        };
        let ServiceDetails { name, instances, .. } =
            details(remote, &name(&target.service)).await?;
        let ServiceInstance { ip, port, cluster, overridden, .. } = target.among(instances)?;
        for (key, value) in &change.metadata {
            if key.is_empty() {
                return Err(Exit::Invalid.because("a label needs a key, as in zone=east").into());
            } else if value.is_none() && !overridden.contains(&format!("metadata.{key}")) {
                let problem = format!("{key} is not overridden; to set it, write {key}=VALUE");
                return Err(Exit::NotFound.because(problem).into());
            }
        }
        let done = format!("{ip}:{port} of {} {done}", name.service);
        let change = InstanceChange {
            namespace: name.namespace,
            group: name.group,
            service: name.service,
            ip,
            port,
            cluster,
            ..change
        };
        remote.send(remote.request(Method::PUT, &["service", "instance"])?.json(&change)).await?;
        remote.report(&json!({}), &done)
    }
}

impl Target {
    fn among(&self, instances: Vec<ServiceInstance>) -> anyhow::Result<ServiceInstance> {
        let (Self { service, cluster, .. }, address) =
            (self, self.address.trim().replace(['[', ']'], ""));
        let is_meant = |it: &ServiceInstance| {
            format!("{}:{}", it.ip, it.port).replace(['[', ']'], "") == address
                && cluster.as_ref().is_none_or(|name| *name == it.cluster)
        };
        let mut meant = instances.into_iter().filter(is_meant);
        match (meant.next(), meant.next()) {
            (Some(only), None) => Ok(only),
            (Some(one), Some(other)) => {
                let (one, other) = (one.cluster, other.cluster);
                anyhow::bail!("{address} is in both {one} and {other}; pass --cluster")
            }
            (None, _) => {
                let advice = "`quorate service show` lists those that it has";
                let place = cluster.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
                let problem = format!("{service} has no instance {address}{place}; {advice}");
                Err(Exit::NotFound.because(problem).into())
            }
        }
    }
}

async fn all(
    remote: &Remote,
    namespace: &str,
    search: &str,
) -> anyhow::Result<Vec<ServiceSummary>> {
    let mut all = Vec::new();
    loop {
        let query = [
            ("namespace", namespace),
            ("search", search),
            ("limit", "1000"),
            ("offset", &all.len().to_string()),
        ];
        let page: ServicePage = remote.get("services", &query).await?;
        let is_last = page.services.is_empty();
        all.extend(page.services);
        if is_last || all.len() >= page.total {
            return Ok(all);
        }
    }
}

/// Names the service that a mistyped name may stand for.
async fn details(remote: &Remote, name: &ServiceName) -> anyhow::Result<ServiceDetails> {
    let error = match remote.get("service", name).await {
        Err(error) if Exit::of(&error) == Some(Exit::NotFound) => error,
        found => return found,
    };
    let all = all(remote, &name.namespace, "").await?;
    let guess = output::near_miss(&name.service, all.iter().map(|it| it.name.service.as_str()));
    Err(match all.iter().find(|it| Some(it.name.service.as_str()) == guess) {
        Some(it) => advise(
            Exit::NotFound,
            &format!("did you mean {} -g {}?", it.name.service, it.name.group),
        )(error),
        None => error,
    })
}

fn list(remote: &Remote, services: &[ServiceSummary]) -> anyhow::Result<()> {
    remote.report_all(services, "GROUP\tSERVICE\tINSTANCES\tHEALTHY\tOFFLINE", |it| {
        let healthy = format!("{}{}", it.healthy, if it.protected { " (protected)" } else { "" });
        [
            it.name.group.clone(),
            it.name.service.clone(),
            it.instances.to_string(),
            healthy,
            it.offline.to_string(),
        ]
    })
}

async fn show(remote: &Remote, name: &ServiceName) -> anyhow::Result<()> {
    let service = details(remote, name).await?;
    if remote.json {
        return Ok(output::json(&service)?);
    }
    if service.protected {
        output::warn("so few instances are healthy that clients are told that all are");
    }
    remote.report_all(
        &service.instances,
        "ADDRESS\tCLUSTER\tHEALTH\tSTATE\tWEIGHT\tOWNER\tOVERRIDDEN",
        |it| {
            [
                format!("{}:{}", it.ip, it.port),
                it.cluster.clone(),
                if it.healthy { "healthy" } else { "unhealthy" }.into(),
                if it.enabled { "online" } else { "offline" }.into(),
                it.weight.to_string(),
                it.connection
                    .as_ref()
                    .map_or_else(|| it.owner.clone(), |id| format!("connection {id}")),
                it.overridden.join(", "),
            ]
        },
    )
}

async fn subscribers(remote: &Remote, name: &ServiceName) -> anyhow::Result<()> {
    let ServiceSubscribers { subscribers, unanswered } =
        remote.get("service/subscribers", name).await?;
    if subscribers.is_empty() && unanswered.is_empty() {
        details(remote, name).await?;
    }
    remote.report_all(&subscribers, "ADDRESS\tAPP\tCLIENT\tCLUSTERS", |it| {
        [&it.address, &it.app, &it.client, &it.clusters].map(String::clone)
    })?;
    if !unanswered.is_empty() {
        return Err(Exit::Incomplete
            .because(format!("{} did not answer, so some may be missing", unanswered.join(", ")))
            .into());
    }
    Ok(())
}

async fn timeline(remote: &Remote, name: &ServiceName) -> anyhow::Result<()> {
    let events: Vec<ServiceEvent> = remote.get("service/timeline", name).await?;
    if events.is_empty() {
        details(remote, name).await?;
    }
    remote.report_all(&events, "TIME\tADDRESS\tCLUSTER\tEVENT\tWHY", |it| {
        [
            it.at.clone(),
            format!("{}:{}", it.ip, it.port),
            it.cluster.clone(),
            it.event.clone(),
            it.reason.clone(),
        ]
    })
}
