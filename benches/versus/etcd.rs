//! etcd with its default settings, through gRPC. Only the fields that are used are declared.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bytes::Bytes;
use futures::{StreamExt, stream};
use prost::Message;
use tokio::process::Command;
use tonic::Streaming;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::{Channel, Endpoint};
use tonic_prost::ProstCodec;

use crate::{Client, System};

pub struct Etcd {
    pub program: PathBuf,
    pub flags: &'static [&'static str],
}

impl System for Etcd {
    type Client = Kv;
    const NAME: &str = "etcd 3.5";

    fn node(&self, number: usize, ports: &[u16], data_dir: &Path) -> Command {
        let url = |port: u16| format!("http://127.0.0.1:{port}");
        let members: Vec<_> =
            ports.iter().map(|port| format!("n{port}={}", url(port - 1000))).collect();
        let port = ports[number];
        let mut command = Command::new(&self.program);
        command
            .args(["--name", &format!("n{port}"), "--initial-cluster", &members.join(",")])
            .args(["--listen-client-urls", &url(port), "--advertise-client-urls", &url(port)])
            .args(["--listen-peer-urls", &url(port - 1000)])
            .args(["--initial-advertise-peer-urls", &url(port - 1000)])
            .args(self.flags)
            .arg("--data-dir")
            .arg(data_dir);
        command
    }

    async fn leads(port: u16) -> anyhow::Result<bool> {
        let status: StatusResponse =
            Kv::connect(port).await?.call("/etcdserverpb.Maintenance/Status", ()).await?;
        Ok(status.header.is_some_and(|header| header.member_id == status.leader))
    }
}

#[derive(Message)]
struct PutRequest {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(bytes = "bytes", tag = 2)]
    value: Bytes,
}

#[derive(Message)]
struct PutResponse {
    #[prost(message, tag = 1)]
    header: Option<ResponseHeader>,
}

#[derive(Message)]
struct ResponseHeader {
    #[prost(uint64, tag = 2)]
    member_id: u64,
    #[prost(int64, tag = 3)]
    revision: i64,
}

/// Linearizable, since it does not set `serializable`.
#[derive(Message)]
struct RangeRequest {
    #[prost(string, tag = 1)]
    key: String,
}

/// A range as it was at a revision.
#[derive(Message)]
struct PastRangeRequest {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(int64, tag = 4)]
    revision: i64,
}

#[derive(Message)]
struct RangeResponse {
    #[prost(message, repeated, tag = 2)]
    kvs: Vec<KeyValue>,
}

#[derive(Message)]
struct KeyValue {
    #[prost(bytes = "bytes", tag = 5)]
    value: Bytes,
}

#[derive(Message)]
struct StatusResponse {
    #[prost(message, tag = 1)]
    header: Option<ResponseHeader>,
    #[prost(uint64, tag = 4)]
    leader: u64,
}

/// What creates a watch begins with a key, as a range does.
#[derive(Message)]
struct WatchRequest {
    #[prost(message, tag = 1)]
    create: Option<RangeRequest>,
}

#[derive(Message)]
struct WatchResponse {
    #[prost(message, repeated, tag = 11)]
    events: Vec<Event>,
}

#[derive(Message)]
struct Event {
    #[prost(message, tag = 2)]
    kv: Option<KeyValue>,
}

pub struct Kv {
    /// Of the one key that a client listens to.
    watch: Option<Streaming<WatchResponse>>,
    grpc: Grpc<Channel>,
    revision: i64,
}

impl Kv {
    /// Whether a read at `revision` is refused as too old.
    pub async fn has_compacted(&mut self, revision: i64) -> anyhow::Result<bool> {
        let request = PastRangeRequest { key: "ready".into(), revision };
        let answer: anyhow::Result<RangeResponse> =
            self.call("/etcdserverpb.KV/Range", request).await;
        match answer {
            Ok(_) => Ok(false),
            Err(error) if error.to_string().contains("revision has been compacted") => Ok(true),
            Err(error) => Err(error),
        }
    }

    async fn call<Response: Message + Default + 'static>(
        &mut self,
        path: &'static str,
        request: impl Message + 'static,
    ) -> anyhow::Result<Response> {
        self.grpc.ready().await?;
        let (request, path) = (tonic::Request::new(request), PathAndQuery::from_static(path));
        Ok(self.grpc.unary(request, path, ProstCodec::default()).await?.into_inner())
    }
}

impl Client for Kv {
    async fn connect(port: u16) -> anyhow::Result<Self> {
        let channel = Endpoint::try_from(format!("http://127.0.0.1:{port}"))?.connect().await?;
        Ok(Self { watch: None, grpc: Grpc::new(channel), revision: 0 })
    }

    async fn put(&mut self, key: &str, value: Bytes) -> anyhow::Result<()> {
        let request = PutRequest { key: key.into(), value };
        let response: PutResponse = self.call("/etcdserverpb.KV/Put", request).await?;
        let revision = response.header.context("a put was answered without a header")?.revision;
        ensure!(revision > self.revision, "a put did not make a new revision");
        self.revision = revision;
        Ok(())
    }

    async fn get(&mut self, key: &str) -> anyhow::Result<Bytes> {
        let request = RangeRequest { key: key.into() };
        let mut response: RangeResponse = self.call("/etcdserverpb.KV/Range", request).await?;
        Ok(response.kvs.pop().with_context(|| format!("{key} is missing"))?.value)
    }

    async fn wait_for_change(&mut self, key: &str, held: &[u8]) -> anyhow::Result<()> {
        if self.watch.is_none() {
            self.grpc.ready().await?;
            let create = WatchRequest { create: Some(RangeRequest { key: key.into() }) };
            let requests = tonic::Request::new(stream::iter([create]).chain(stream::pending()));
            let path = PathAndQuery::from_static("/etcdserverpb.Watch/Watch");
            self.watch = Some(
                self.grpc.streaming(requests, path, ProstCodec::default()).await?.into_inner(),
            );
        }
        while let Some(watch) = &mut self.watch
            && let Some(mut response) = watch.message().await?
        {
            if let Some(event) = response.events.pop() {
                ensure!(event.kv.is_some_and(|kv| kv.value != held), "an event has the old value");
                return Ok(());
            }
        }
        anyhow::bail!("the watch has ended")
    }
}
