//! Providers and subscribers over gRPC, which cost the generator little.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::Client;
use crate::connections::CALLS_AT_ONCE;
use crate::grpc::{SETUP_TIME, call, connect};
use crate::quorate::Http;
use crate::wire::{Pushes, Wire};

const SPREADING_TIME_MAX: Duration = Duration::from_secs(120);

/// What a Spring application registers, with one label of its own.
pub const METADATA: [(&str, &str); 2] =
    [("preserved.register.source", "SPRING_CLOUD"), ("version", "1.4.2")];

/// Of an ephemeral instance, so nothing ever connects to it.
pub fn address(number: usize) -> Ipv4Addr {
    Ipv4Addr::from_bits(Ipv4Addr::new(127, 100, 0, 0).to_bits() + number as u32)
}

/// One connection. Dropping it closes the connection.
pub struct App {
    wire: Wire,
    /// The length of the latest list that was pushed, and since when it has had that length.
    pushed: watch::Receiver<(usize, Instant)>,
    _reader: JoinSet<anyhow::Result<()>>,
}

impl App {
    pub async fn connect(port: u16) -> anyhow::Result<Self> {
        let (wire, pushes) = connect(port, "naming").await?;
        let (sender, pushed) = watch::channel((0, Instant::now()));
        Ok(Self { wire, pushed, _reader: JoinSet::from_iter([acknowledge(pushes, sender)]) })
    }

    /// Spread over the nodes.
    pub async fn connect_many(ports: &[u16], count: usize) -> anyhow::Result<Vec<Self>> {
        let connecting = ports.iter().cycle().take(count).map(|&port| Self::connect(port));
        let apps = stream::iter(connecting).buffered(CALLS_AT_ONCE).try_collect().await?;
        sleep(SETUP_TIME).await;
        Ok(apps)
    }

    pub async fn register(&self, service: &str, number: usize) -> anyhow::Result<()> {
        let instance = json!({
            "ip": address(number), "port": 8080, "weight": 1.0, "healthy": true, "enabled": true,
            "ephemeral": true, "clusterName": "DEFAULT", "metadata": Value::from_iter(METADATA),
        });
        let fields = json!({
            "namespace": "public", "groupName": "DEFAULT_GROUP", "serviceName": service,
            "type": "registerInstance", "instance": instance,
        });
        call(&self.wire, "InstanceRequest", &fields).await.map(drop)
    }

    /// To one service at most.
    pub async fn subscribe(&self, service: &str) -> anyhow::Result<()> {
        let fields = json!({
            "namespace": "public", "groupName": "DEFAULT_GROUP", "serviceName": service,
            "subscribe": true, "clusters": "",
        });
        call(&self.wire, "SubscribeServiceRequest", &fields).await.map(drop)
    }

    /// Returns when it was that a list of this length came.
    pub async fn wait_for_push(&self, instances: usize) -> anyhow::Result<Instant> {
        let mut pushed = self.pushed.clone();
        let waiting = timeout(SPREADING_TIME_MAX, pushed.wait_for(|it| it.0 == instances));
        Ok(waiting.await.context("a push is missing")??.1)
    }
}

async fn acknowledge(
    mut pushes: Pushes,
    pushed: watch::Sender<(usize, Instant)>,
) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Push {
        request_id: Value,
        service_info: Option<ServiceInfo>,
    }
    #[derive(Deserialize)]
    struct ServiceInfo {
        hosts: Vec<IgnoredAny>,
    }
    loop {
        let payload = pushes.next_payload().await?;
        let Push { request_id, service_info } = serde_json::from_slice(&payload.body.value)?;
        pushes.ack_by_id(&payload.metadata.kind, &request_id);
        if let Some(list) = service_info.filter(|it| it.hosts.len() != pushed.borrow().0) {
            pushed.send_replace((list.hosts.len(), Instant::now()));
        }
    }
}

/// Waits until every node lists so many instances of each service.
pub async fn wait_until_listed(
    ports: &[u16],
    services: &[String],
    instances: usize,
) -> anyhow::Result<()> {
    let waiting = async {
        for &port in ports {
            let mut client = Http::connect(port).await?;
            for service in services {
                while client.count_instances(service).await? != instances {
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
        Ok(())
    };
    timeout(SPREADING_TIME_MAX, waiting).await.context("a node lacks some instances")?
}
