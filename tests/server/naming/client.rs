//! Providers and subscribers. Services are in the default group and namespace. Instances are all
//! at one address, so a port names one.

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::harness::wire::{Message, Payload, Wire};
use crate::harness::{Answer, Client, Sdk, in_time, until};

pub const IP: &str = "127.0.0.1";

/// As the Java client sends it.
pub fn instance(port: u16) -> Value {
    json!({
        "ip": IP, "port": port, "weight": 1.0, "healthy": true, "enabled": true,
        "ephemeral": true, "clusterName": "DEFAULT", "metadata": {},
    })
}

/// The object `base`, with the fields of `more` laid over it.
pub fn with(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}

/// The fields that name a service over gRPC, and `more`.
pub fn about(service: &str, more: Value) -> Value {
    with(json!({"namespace": "public", "groupName": "DEFAULT_GROUP", "serviceName": service}), more)
}

/// Of an array of instances, in order.
#[track_caller]
pub fn ports(hosts: &Value) -> Vec<u16> {
    let hosts = hosts.as_array().unwrap_or_else(|| panic!("not a list: {hosts}"));
    let mut ports: Vec<_> =
        hosts.iter().map(|host| host["port"].as_u64().unwrap() as u16).collect();
    ports.sort_unstable();
    ports
}

/// One instance of a service's list.
#[track_caller]
pub fn host(list: &Value, port: u16) -> Value {
    let found = list["hosts"].as_array().unwrap().iter().find(|host| host["port"] == port);
    found.unwrap_or_else(|| panic!("{port} is not in {list}")).clone()
}

#[track_caller]
pub fn version(list: &Value) -> u64 {
    list["lastRefTime"].as_u64().unwrap()
}

/// An HTTP request about one instance.
pub async fn ask(node: &Client, line: &str, service: &str, port: u16) -> Answer {
    node.ask(line, &[("serviceName", service), ("ip", IP), ("port", &port.to_string())]).await
}

/// Over HTTP, with further parameters.
pub async fn register(node: &Client, service: &str, port: u16, more: &str) {
    let line = format!("POST /v1/ns/instance?{more}");
    assert_eq!(ask(node, &line, service, port).await.ok(), "ok");
}

/// Overrides what the parameters name.
pub async fn patch(node: &Client, service: &str, port: u16, parameters: &str) {
    let line = format!("PATCH /v1/ns/instance?{parameters}");
    assert_eq!(ask(node, &line, service, port).await.ok(), "ok");
}

/// Sends a light beat, and returns the code of its answer.
pub async fn beat(node: &Client, service: &str, port: u16) -> Value {
    ask(node, "PUT /v1/ns/instance/beat", service, port).await.json()["code"].take()
}

/// The parameter that sets how many milliseconds of silence make an instance unhealthy, and gone.
pub fn timeouts(unhealthy: u32, gone: u32) -> String {
    format!(
        "metadata=preserved.heart.beat.interval=100,\
         preserved.heart.beat.timeout={unhealthy},preserved.ip.delete.timeout={gone}"
    )
}

pub async fn list(node: &Client, service: &str) -> Value {
    node.ask("GET /v1/ns/instance/list", &[("serviceName", service)]).await.json()
}

pub async fn listed(node: &Client, service: &str) -> Vec<u16> {
    ports(&list(node, service).await["hosts"])
}

pub async fn wait_until_listed(node: &Client, service: &str, expected: &[u16]) {
    let what = format!("{} lists {expected:?} for {service}", node.address);
    until(&what, || async { listed(node, service).await == expected }).await;
}

/// What v2 and v3 put in the envelope of a success.
pub async fn data(node: &Client, line: &str) -> Value {
    let mut answer = node.ask(line, &[]).await.json();
    assert_eq!(answer["code"], 0, "{line}: {answer}");
    answer["data"].take()
}

/// A naming connection that does nothing by itself.
pub async fn connect(node: &Client) -> Sdk {
    let setup = json!({"labels": {"module": "naming", "source": "sdk", "AppName": "till"}});
    in_time("a connection", Sdk::connect(node, IP, setup)).await.unwrap()
}

/// A naming connection that acks every push and keeps it. Dropping it closes the connection.
pub struct App {
    pub id: String,
    wire: Wire,
    token: Option<String>,
    inbox: watch::Receiver<Inbox>,
    _reader: JoinSet<()>,
}

#[derive(Default)]
struct Inbox {
    lists: Vec<Value>,
    /// Why the stream ended.
    end: Option<String>,
}

impl App {
    pub async fn on(node: &Client) -> Self {
        let Sdk { wire, mut pushes, id, .. } = connect(node).await;
        let (sender, inbox) = watch::channel(Inbox::default());
        let mut reader = JoinSet::new();
        reader.spawn(async move {
            let end = loop {
                let mut push = match pushes.next().await {
                    Ok(push) => push,
                    Err(status) => break status,
                };
                pushes.ack(&push);
                if push.kind == "NotifySubscriberRequest" {
                    sender.send_modify(|inbox| inbox.lists.push(push.json["serviceInfo"].take()));
                }
            };
            sender.send_modify(|inbox| inbox.end = Some(end.message().into()));
        });
        Self { id, wire, token: node.token.clone(), inbox, _reader: reader }
    }

    pub async fn providing(node: &Client, service: &str, port: u16) -> Self {
        let app = Self::on(node).await;
        app.register(service, instance(port)).await.ok();
        app
    }

    /// Returns after the push that follows every subscription.
    pub async fn subscribed(node: &Client, service: &str) -> Self {
        let app = Self::on(node).await;
        app.subscribe(service, "").await.ok();
        app.wait_for(service, |_| true).await;
        app
    }

    pub async fn call(&self, kind: &str, service: &str, more: Value) -> Message {
        let mut payload = Payload::new(kind, &about(service, more));
        let token = self.token.clone().map(|token| ("accessToken".into(), token));
        payload.metadata.headers.extend(token);
        in_time("an answer", self.wire.call(payload)).await.unwrap()
    }

    pub async fn register(&self, service: &str, instance: Value) -> Message {
        let fields = json!({"type": "registerInstance"});
        self.call("InstanceRequest", service, with(fields, json!({"instance": instance}))).await
    }

    pub async fn register_batch(&self, service: &str, ports: &[u16]) -> Message {
        let instances: Value = ports.iter().copied().map(instance).collect();
        let fields = json!({"type": "batchRegisterInstance", "instances": instances});
        self.call("BatchInstanceRequest", service, fields).await
    }

    pub async fn deregister(&self, service: &str, port: u16) -> Message {
        let fields = json!({"type": "deregisterInstance", "instance": instance(port)});
        self.call("InstanceRequest", service, fields).await
    }

    pub async fn query(&self, service: &str) -> Message {
        self.call("ServiceQueryRequest", service, json!({"cluster": "", "udpPort": 0})).await
    }

    pub async fn listed(&self, service: &str) -> Vec<u16> {
        ports(&self.query(service).await.ok()["serviceInfo"]["hosts"])
    }

    pub async fn subscribe(&self, service: &str, clusters: &str) -> Message {
        let fields = json!({"subscribe": true, "clusters": clusters});
        self.call("SubscribeServiceRequest", service, fields).await
    }

    /// Every list of the service that has been pushed so far.
    pub fn pushed(&self, service: &str) -> Vec<Value> {
        self.inbox.borrow().lists.iter().filter(|list| list["name"] == service).cloned().collect()
    }

    /// Waits until the last list that was pushed is as wanted, and returns it.
    pub async fn wait_for(&self, service: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let wanted = |inbox: &Inbox| {
            let last = inbox.lists.iter().rfind(|list| list["name"] == service);
            last.filter(|list| is_wanted(list)).cloned()
        };
        let (mut inbox, what) = (self.inbox.clone(), format!("a push of {service}"));
        let inbox = in_time(&what, inbox.wait_for(|inbox| wanted(inbox).is_some())).await;
        wanted(&inbox.expect("the stream has ended")).unwrap()
    }

    pub async fn wait_for_ports(&self, service: &str, expected: &[u16]) -> Value {
        self.wait_for(service, |list| ports(&list["hosts"]) == expected).await
    }

    /// Waits for the stream to end, and returns why it did.
    pub async fn end(&self) -> String {
        let mut inbox = self.inbox.clone();
        let inbox = in_time("the stream ends", inbox.wait_for(|inbox| inbox.end.is_some())).await;
        inbox.unwrap().end.clone().unwrap()
    }

    /// Clients drop a list whose `lastRefTime` is not above that of the last, so only a repeat
    /// may have such a one.
    #[track_caller]
    pub fn assert_versions_rose(&self, service: &str) {
        for pair in self.pushed(service).windows(2) {
            assert!(version(&pair[0]) < version(&pair[1]) || pair[0] == pair[1], "{pair:#?}");
        }
    }
}
