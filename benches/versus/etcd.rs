//! etcd with its default settings, through gRPC. Only the fields that are used are declared.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bytes::Bytes;
use prost::Message;
use tokio::process::Command;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::{Channel, Endpoint};
use tonic_prost::ProstCodec;

use crate::{Client, System};

pub struct Etcd(pub PathBuf);

impl System for Etcd {
    type Client = Kv;
    const NAME: &str = "etcd";

    fn node(&self, number: usize, ports: &[u16], data_dir: &Path) -> Command {
        let url = |port: u16| format!("http://127.0.0.1:{port}");
        let members: Vec<_> =
            ports.iter().map(|port| format!("n{port}={}", url(port - 1000))).collect();
        let port = ports[number];
        let mut command = Command::new(&self.0);
        command
            .args(["--name", &format!("n{port}"), "--initial-cluster", &members.join(",")])
            .args(["--listen-client-urls", &url(port), "--advertise-client-urls", &url(port)])
            .args(["--listen-peer-urls", &url(port - 1000)])
            .args(["--initial-advertise-peer-urls", &url(port - 1000)])
            .arg("--data-dir")
            .arg(data_dir);
        command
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
    #[prost(int64, tag = 3)]
    revision: i64,
}

/// Linearizable, since it does not set `serializable`.
#[derive(Message)]
struct RangeRequest {
    #[prost(string, tag = 1)]
    key: String,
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

pub struct Kv {
    grpc: Grpc<Channel>,
    revision: i64,
}

impl Kv {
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
        Ok(Self { grpc: Grpc::new(channel), revision: 0 })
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
}
