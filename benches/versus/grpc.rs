//! Nacos's gRPC protocol, which both quorate and r-nacos speak.

use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::wire::{Payload, Pushes, Wire};
use crate::{Client, System};

/// r-nacos refuses a call that overtakes the setup of its connection.
pub const SETUP_TIME: Duration = Duration::from_millis(500);

/// The same nodes, with clients that call them over gRPC.
pub struct OverGrpc<S>(pub S);

impl<S: System> System for OverGrpc<S> {
    type Client = Configs;
    const NAME: &str = S::NAME;
    const NODES: usize = S::NODES;
    const GROWS_ONE_BY_ONE: bool = S::GROWS_ONE_BY_ONE;

    fn node(&self, number: usize, ports: &[u16], data_dir: &Path) -> Command {
        self.0.node(number, ports, data_dir)
    }

    async fn leads(port: u16) -> anyhow::Result<bool> {
        S::leads(port).await
    }
}

/// One connection for configs, which acks every push. Dropping it closes the connection.
pub struct Configs {
    pub wire: Wire,
    reader: JoinSet<()>,
}

impl Configs {
    /// Does not wait until the server has taken in the setup.
    pub async fn open(port: u16) -> anyhow::Result<Self> {
        let (wire, mut pushes) = connect(port, "config").await?;
        let mut reader = JoinSet::new();
        reader.spawn(async move {
            while let Ok(push) = pushes.next().await {
                pushes.ack(&push);
            }
        });
        Ok(Self { wire, reader })
    }

    /// Whether the stream has ended since this was last asked.
    pub fn has_ended(&mut self) -> bool {
        self.reader.try_join_next().is_some()
    }
}

impl Client for Configs {
    async fn connect(port: u16) -> anyhow::Result<Self> {
        let configs = Self::open(port).await?;
        sleep(SETUP_TIME).await;
        Ok(configs)
    }

    async fn put(&mut self, key: &str, value: Bytes) -> anyhow::Result<()> {
        let mut fields = names(key);
        fields["content"] = std::str::from_utf8(&value)?.into();
        call(&self.wire, "ConfigPublishRequest", &fields).await.map(drop)
    }

    async fn get(&mut self, key: &str) -> anyhow::Result<Bytes> {
        let mut answer = call(&self.wire, "ConfigQueryRequest", &names(key)).await?;
        match answer["content"].take() {
            Value::String(content) => Ok(content.into()),
            _ => anyhow::bail!("{key} was answered without a content"),
        }
    }

    async fn wait_for_change(&mut self, _: &str, _: &[u8]) -> anyhow::Result<()> {
        anyhow::bail!("listeners over gRPC are measured by the part `connections`")
    }
}

/// The fields that name a config in a call.
pub fn names(key: &str) -> Value {
    json!({"dataId": key, "group": "G", "tenant": ""})
}

pub async fn connect(port: u16, module: &str) -> anyhow::Result<(Wire, Pushes)> {
    let wire = Wire::connect(([127, 0, 0, 1], port).into(), 1 << 20).await?;
    call(&wire, "ServerCheckRequest", &json!({})).await?;
    let setup = json!({
        "clientVersion": "Nacos-Java-Client:v2.2.3",
        "tenant": "",
        "labels": {"source": "sdk", "module": module, "AppName": "shop", "taskId": "0"},
    });
    let pushes = wire.open_stream(Payload::new("ConnectionSetupRequest", &setup)).await?;
    Ok((wire, pushes))
}

#[derive(Debug, thiserror::Error)]
#[error("{kind} was answered with {answer}")]
pub struct Refusal {
    kind: String,
    pub answer: Value,
}

/// Any answer but a success is a [`Refusal`].
pub async fn call(wire: &Wire, kind: &str, fields: &Value) -> anyhow::Result<Value> {
    let answer = wire.call(Payload::new(kind, fields)).await?.json;
    if answer["resultCode"] != 200 {
        return Err(Refusal { kind: kind.into(), answer }.into());
    }
    Ok(answer)
}
