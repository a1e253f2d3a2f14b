//! A gRPC client that does nothing by itself, so that a test can take each step or leave it out.

use serde_json::{Value, json};
use tonic::Status;

use super::wire::{Message, Payload, Pushes, Wire};
use super::{Client, in_time, md5};

/// Configs are in group `G` of the default namespace.
pub struct Sdk {
    pub wire: Wire,
    pub pushes: Pushes,
    pub id: String,
    /// That of the [`Client`] that it was made from.
    token: Option<String>,
}

/// The fields that name a config, and `more`.
pub fn named(data_id: &str, more: Value) -> Value {
    let mut fields = json!({"dataId": data_id, "group": "G", "tenant": ""});
    if let (Value::Object(fields), Value::Object(more)) = (&mut fields, more) {
        fields.extend(more);
    }
    fields
}

impl Message {
    /// The fields of what must be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.json["resultCode"], 200, "{self:?}");
        self.json
    }

    #[track_caller]
    pub fn assert_refused(&self, kind: &str, code: u32, cause: &str) {
        let Self { json, .. } = self;
        assert_eq!((self.kind.as_str(), &json["errorCode"]), (kind, &json!(code)), "{self:?}");
        assert_eq!((&json["resultCode"], &json["success"]), (&json!(500), &json!(false)));
        assert!(json["message"].as_str().unwrap().contains(cause), "{cause:?} is not in {self:?}");
    }
}

impl Client {
    pub async fn try_wire(&self) -> Result<Wire, Status> {
        Ok(Wire::connect(self.address.parse().unwrap(), 1 << 20).await?)
    }

    pub async fn wire(&self) -> Wire {
        self.try_wire().await.unwrap()
    }

    pub async fn sdk(&self) -> Sdk {
        Sdk::connect(self, "", json!({})).await.unwrap()
    }

    /// A naming connection that has registered 127.0.0.1 and this port, in group `G`.
    pub async fn provider(&self, service: &str, port: u16) -> Sdk {
        let sdk = Sdk::connect(self, "", json!({"labels": {"module": "naming"}})).await.unwrap();
        let request = json!({
            "type": "registerInstance",
            "namespace": "public",
            "groupName": "G",
            "serviceName": service,
            "instance": {"ip": "127.0.0.1", "port": port},
        });
        sdk.call("InstanceRequest", request).await.ok();
        sdk
    }

    /// How many gRPC connections it has, and how many keys they listen to.
    pub async fn grpc_counts(&self) -> [u64; 2] {
        let grpc = &self.status().await["grpc"];
        ["connections", "listened_keys"].map(|name| grpc[name].as_u64().unwrap())
    }
}

impl Sdk {
    /// Shakes hands as Java does, claiming to be at `address`, and with further fields of a setup.
    pub async fn connect(node: &Client, address: &str, setup: Value) -> Result<Self, Status> {
        let client = Self::over(node.try_wire().await?, address, setup).await?;
        Ok(Self { token: node.token.clone(), ..client })
    }

    pub async fn over(wire: Wire, address: &str, mut setup: Value) -> Result<Self, Status> {
        let checked = wire.call(Payload::new("ServerCheckRequest", &json!({}))).await?.ok();
        setup["abilityTable"] = json!({});
        setup
            .as_object_mut()
            .unwrap()
            .entry("clientVersion")
            .or_insert("Nacos-Java-Client:v3.2.1".into());
        let mut setup = Payload::new("ConnectionSetupRequest", &setup);
        setup.metadata.client_ip = address.into();
        let mut pushes = wire.open_stream(setup).await?;
        assert_eq!(pushes.next().await?.kind, "SetupAckRequest");
        Ok(Self { wire, pushes, id: checked["connectionId"].as_str().unwrap().into(), token: None })
    }

    pub async fn call(&self, kind: &str, fields: Value) -> Message {
        self.send(Payload::new(kind, &fields)).await
    }

    pub async fn send(&self, mut payload: Payload) -> Message {
        payload
            .metadata
            .headers
            .extend(self.token.clone().map(|token| ("accessToken".into(), token)));
        in_time("an answer", self.wire.call(payload)).await.unwrap()
    }

    pub async fn query(&self, data_id: &str) -> Message {
        self.call("ConfigQueryRequest", named(data_id, Value::Null)).await
    }

    pub async fn get(&self, data_id: &str) -> Option<String> {
        let answer = self.query(data_id).await;
        let is_absent = answer.kind == "ConfigQueryResponse" && answer.json["errorCode"] == 300;
        (!is_absent).then(|| answer.ok()["content"].as_str().unwrap().into())
    }

    pub async fn publish(&self, data_id: &str, content: &str) -> Message {
        self.call("ConfigPublishRequest", named(data_id, json!({"content": content}))).await
    }

    pub fn listening(held: &[(&str, Option<&str>)]) -> Payload {
        let context =
            |&(data_id, content): &(_, Option<_>)| named(data_id, json!({"md5": content.map(md5)}));
        let contexts: Value = held.iter().map(context).collect();
        Payload::new(
            "ConfigBatchListenRequest",
            &json!({"listen": true, "configListenContexts": contexts}),
        )
    }

    /// For a client that holds these contents. Returns the data ids that are out of date.
    pub async fn listen(&self, held: &[(&str, Option<&str>)]) -> Vec<String> {
        let answer = self.send(Self::listening(held)).await.ok();
        super::column(&answer["changedConfigs"], "dataId")
    }

    /// Without an ack.
    pub async fn push(&mut self) -> Message {
        in_time("a push", self.pushes.next()).await.unwrap()
    }

    /// Acks the next push, which must be of a change, and returns its data id.
    pub async fn change(&mut self) -> String {
        let push = self.push().await;
        assert_eq!(push.kind, "ConfigChangeNotifyRequest", "{push:?}");
        self.pushes.ack(&push);
        push.json["dataId"].as_str().unwrap().into()
    }

    /// Passes over any pushes, and returns why the stream ended.
    pub async fn end(&mut self) -> Status {
        let end = async {
            loop {
                if let Err(status) = self.pushes.next().await {
                    return status;
                }
            }
        };
        in_time("the stream ends", end).await
    }
}
