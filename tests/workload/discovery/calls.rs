//! The calls of discovery over gRPC and HTTP. Each leaves its answer in the history.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Shared;
use super::history::{Ack, End, List, Owner, Port, Refusal, Registration, Source, Time};
use crate::harness::wire::{Message, Payload, Wire};
use crate::harness::{Answer, Sdk};
use crate::workload::requests::with_login;

/// Nodes ask this client to move.
pub const JAVA: &str = "Nacos-Java-Client:v3.2.1";
/// Nodes never ask this one, so its connection has no grace when it closes.
pub const RUST: &str = "Nacos-Rust-Client:0.8.0";

/// Nothing connects to an ephemeral instance.
const IP: &str = "198.51.100.8";
const SERVICE: &str = "chaos";

const HTTP_TIMEOUT: Duration = Duration::from_secs(3);

/// A node waits 2.2 s before it does without a quorum or gives up on a write, and its clock may be
/// 40% fast. So it has done neither within this time.
const PROMPT: Duration = Duration::from_secs(1);

/// A call may run out of time just as the quorum goes or returns. Its node then waits 400 ms to
/// learn which, so only a quicker refusal is one for lack of a quorum.
const HESITATION: Duration = Duration::from_millis(250);

/// The connection has ended, or its client is asked to move.
pub struct Lost;

/// A gRPC connection, which closes when it is dropped.
pub struct Link {
    pub node: usize,
    /// Once this is false, the client is as good as frozen.
    pub acks: Arc<AtomicBool>,
    wire: Wire,
    pushes: mpsc::UnboundedReceiver<Message>,
    /// When the last call was made that found a quorum and a registry.
    as_of: Option<Time>,
    own: Option<Port>,
    _acker: JoinSet<()>,
}

pub enum Via<'a> {
    Grpc(&'a mut Link),
    Http(usize),
}

pub struct Listed {
    pub has_quorum: bool,
    pub ports: BTreeSet<Port>,
}

impl Link {
    /// The `serviceInfo` of the next push.
    pub async fn next_list(&mut self) -> Result<Value, Lost> {
        loop {
            let mut push = self.pushes.recv().await.ok_or(Lost)?;
            match push.kind.as_str() {
                "NotifySubscriberRequest" => return Ok(push.json["serviceInfo"].take()),
                "ConnectResetRequest" => return Err(Lost),
                other => assert_eq!(other, "ClientDetectionRequest"),
            }
        }
    }
}

impl Shared {
    pub(super) async fn connect(&self, node: usize, version: &str) -> Result<Link, Lost> {
        let setup = json!({"clientVersion": version, "labels": {"module": "naming"}});
        let Sdk { wire, pushes: mut stream, .. } =
            Sdk::connect(&self.nodes[node], "", setup).await.map_err(|_| Lost)?;
        let ((forward, pushes), mut acker) = (mpsc::unbounded_channel(), JoinSet::new());
        let acks = Arc::new(AtomicBool::new(true));
        let is_awake = acks.clone();
        acker.spawn(async move {
            while let Ok(push) = stream.next().await {
                if is_awake.load(Relaxed) {
                    stream.ack(&push);
                }
                forward.send(push).ok();
            }
        });
        Ok(Link { node, acks, wire, pushes, as_of: None, own: None, _acker: acker })
    }

    /// `None` if the node refuses.
    async fn call(
        &self,
        link: &Link,
        kind: &str,
        mut fields: Value,
    ) -> Result<Option<Message>, Lost> {
        fields["groupName"] = "G".into();
        fields["serviceName"] = SERVICE.into();
        let (called, node) = (self.now(), link.node);
        let note = |is_of_registration, words| {
            let at = self.now();
            let refusal =
                link.as_of.map(|since| Refusal { node, since, at, is_of_registration, words });
            self.history.lock().refusals.extend(refusal);
        };
        let result =
            link.wire.call(with_login(&self.nodes[node], Payload::new(kind, &fields))).await;
        let answer = result.inspect_err(|end| note(false, end.to_string())).map_err(|_| Lost)?;
        let is_write = kind == "InstanceRequest";
        match answer.json["errorCode"].as_u64() {
            Some(0) => return Ok(Some(answer)),
            Some(301 | 500 | 503) if self.now() - called >= HESITATION => {}
            Some(301 | 500 | 503) => note(is_write, answer.json.to_string()),
            _ => panic!("{answer:?}"),
        }
        Ok(None)
    }

    /// `None` if the node refuses or does not answer.
    async fn ask(&self, node: usize, line: &str, more: &[(&str, &str)]) -> Option<Answer> {
        let service = [("groupName", "G"), ("serviceName", SERVICE)];
        let request = self.nodes[node].asking(line, &service).query(more).timeout(HTTP_TIMEOUT);
        let answer = Answer::try_to(request).await.ok()?;
        assert!(matches!(answer.status, 200 | 503), "{line}: {answer:?}");
        (answer.status == 200).then_some(answer)
    }

    pub(super) async fn list_over_http(&self, node: usize) -> Option<Listed> {
        let called = self.now();
        let answer = self.ask(node, "GET /v1/ns/instance/list", &[]).await?;
        let has_quorum = answer.header("Quorate-Consistency") != Some("stale");
        let source = if has_quorum { Source::Quorum } else { Source::Stale { called } };
        let ports =
            self.note_list(node, source, has_quorum.then_some(called), None, &answer.json());
        Some(Listed { has_quorum, ports })
    }

    pub(super) async fn query(&self, link: &mut Link) -> Result<Option<Listed>, Lost> {
        self.list_over_grpc(link, "ServiceQueryRequest", json!({})).await
    }

    pub(super) async fn subscribe(&self, link: &mut Link) -> Result<Option<Listed>, Lost> {
        self.list_over_grpc(link, "SubscribeServiceRequest", json!({"subscribe": true})).await
    }

    async fn list_over_grpc(
        &self,
        link: &mut Link,
        kind: &str,
        fields: Value,
    ) -> Result<Option<Listed>, Lost> {
        let called = self.now();
        let Some(answer) = self.call(link, kind, fields).await? else { return Ok(None) };
        let has_quorum = !answer.headers.contains_key("Quorate-Consistency");
        let (source, as_of) = match has_quorum {
            true => (Source::Quorum, Some(called)),
            false => (Source::Stale { called }, link.as_of),
        };
        let ports = self.note_list(link.node, source, as_of, link.own, &answer.json["serviceInfo"]);
        // Before discovery is first used, a node keeps no connection in an outage.
        if !ports.is_empty() {
            link.as_of = as_of;
        }
        Ok(Some(Listed { has_quorum, ports }))
    }

    /// Waits for the next push, and returns its ports.
    pub(super) async fn take_push(
        &self,
        link: &mut Link,
        connection: u64,
    ) -> Result<BTreeSet<Port>, Lost> {
        let info = link.next_list().await?;
        Ok(self.note_list(link.node, Source::Push { connection }, link.as_of, None, &info))
    }

    fn note_list(
        &self,
        node: usize,
        source: Source,
        as_of: Option<Time>,
        own: Option<Port>,
        info: &Value,
    ) -> BTreeSet<Port> {
        let (hosts, version) = (info["hosts"].as_array().unwrap(), info["lastRefTime"].as_u64());
        let ports: BTreeSet<_> =
            hosts.iter().map(|host| host["port"].as_u64().unwrap() as Port).collect();
        assert_eq!(ports.len(), hosts.len(), "an address is listed twice in {info}");
        let (lists, arrived, version) =
            (&mut self.history.lock().lists, self.now(), version.unwrap());
        lists.push(List { node, source, as_of, arrived, version, ports: ports.clone(), own });
        ports
    }

    /// Whether the node knows the instance, if it answers.
    pub(super) async fn beat(&self, node: usize, port: Port) -> Option<bool> {
        let address = [("ip", IP), ("port", &port.to_string())];
        let answer = self.ask(node, "PUT /v1/ns/instance/beat", &address).await?;
        Some(answer.json()["code"] == 10200)
    }

    /// Whether it was acknowledged.
    pub(super) async fn register(&self, mut via: Via<'_>, port: Port) -> Result<bool, Lost> {
        let quorum_at = self.find_quorum(&mut via).await?;
        let node = match &via {
            Via::Grpc(link) => link.node,
            Via::Http(node) => *node,
        };
        let registration = Registration { node, called: self.now(), ack: None };
        self.history.lock().instance(port).registrations.push(registration);
        let ack = self.write(via, port, true, quorum_at).await?;
        self.history.lock().instance(port).registrations.last_mut().unwrap().ack = ack;
        Ok(ack.is_some())
    }

    /// Tries once.
    pub(super) async fn deregister(&self, mut via: Via<'_>, port: Port) {
        let quorum_at = self.find_quorum(&mut via).await.unwrap_or(None);
        let called = self.end(port, End::Deregistered(None));
        let ack = self.write(via, port, false, quorum_at).await.unwrap_or(None);
        self.history.lock().instance(port).end = Some((called, End::Deregistered(ack)));
    }

    /// The answer to a write does not say whether it had a quorum, but it had if it comes promptly
    /// after this time. The first list ends any wait of the node's, and the second shows that the
    /// node has noticed.
    async fn find_quorum(&self, via: &mut Via<'_>) -> Result<Option<Time>, Lost> {
        let called = self.now();
        for _ in 0..2 {
            let listed = match via {
                Via::Grpc(link) => self.query(link).await?,
                Via::Http(node) => self.list_over_http(*node).await,
            };
            if !listed.is_some_and(|it| it.has_quorum) {
                return Ok(None);
            }
        }
        Ok(Some(called))
    }

    async fn write(
        &self,
        via: Via<'_>,
        port: Port,
        registers: bool,
        quorum_at: Option<Time>,
    ) -> Result<Option<Ack>, Lost> {
        let is_acked = match via {
            Via::Grpc(link) => {
                let kind = if registers { "registerInstance" } else { "deregisterInstance" };
                let fields = json!({"type": kind, "instance": {"ip": IP, "port": port}});
                let is_acked = self.call(link, "InstanceRequest", fields).await?.is_some();
                link.own = (registers && is_acked).then_some(port);
                is_acked
            }
            Via::Http(node) => {
                let owner = self.history.lock().instance(port).owner;
                let Owner::Beats { gone_after } = owner else { unreachable!("it uses gRPC") };
                let metadata = json!({
                    "preserved.heart.beat.interval": "500",
                    "preserved.ip.delete.timeout": gone_after.as_millis().to_string(),
                });
                let (port, metadata) = (port.to_string(), metadata.to_string());
                let instance = [("ip", IP), ("port", &port), ("metadata", &metadata)];
                let line = format!("{} /v1/ns/instance", if registers { "POST" } else { "DELETE" });
                self.ask(node, &line, &instance).await.is_some()
            }
        };
        let at = self.now();
        let surely_had_quorum = quorum_at.is_some_and(|then| at - then < PROMPT);
        Ok(is_acked.then_some(Ack { at, surely_had_quorum }))
    }
}
