//! quorate with its default settings, through Nacos's HTTP API.

use std::path::Path;

use anyhow::ensure;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{CONTENT_TYPE, HOST};
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::process::Command;

use crate::{Client, System};

pub struct Quorate;

impl System for Quorate {
    type Client = Http;
    const NAME: &str = "quorate";

    fn node(&self, number: usize, ports: &[u16], data_dir: &Path) -> Command {
        let members: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
        let mut command = Command::new(env!("CARGO_BIN_EXE_quorate"));
        command
            .args(["serve", "--port", &ports[number].to_string(), "--members", &members.join(",")])
            // The clients stay connected while the cluster comes to rest after a load.
            .arg("--client-timeout=1h")
            .arg("--data-dir")
            .arg(data_dir)
            .env("QUORATE_CLUSTER_SECRET", "a secret for the benchmark");
        command
    }
}

pub struct Http(SendRequest<Full<Bytes>>);

impl Http {
    async fn send(&mut self, request: Request<Full<Bytes>>) -> anyhow::Result<Bytes> {
        self.0.ready().await?;
        let (head, body) = self.0.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        ensure!(head.status == StatusCode::OK, "{}: {body:?}", head.status);
        Ok(body)
    }

    /// `path` is under `/nacos/v1/cs/`.
    pub async fn fetch(&mut self, path: &str) -> anyhow::Result<Bytes> {
        let request = Request::get(format!("/nacos/v1/cs/{path}")).header(HOST, "localhost");
        self.send(request.body(Full::default())?).await
    }
}

impl Client for Http {
    async fn connect(port: u16) -> anyhow::Result<Self> {
        let socket = TcpStream::connect(("127.0.0.1", port)).await?;
        socket.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    async fn put(&mut self, key: &str, value: Bytes) -> anyhow::Result<()> {
        // Keys and values are letters and digits, which form encoding leaves as they are.
        let form = [b"group=G&dataId=", key.as_bytes(), b"&content=", &value].concat();
        let request = Request::post("/nacos/v1/cs/configs")
            .header(HOST, "localhost")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let answer = self.send(request.body(form.into())?).await?;
        ensure!(answer == "true", "a publish was answered with {answer:?}");
        Ok(())
    }

    async fn get(&mut self, key: &str) -> anyhow::Result<Bytes> {
        self.fetch(&format!("configs?group=G&dataId={key}")).await
    }
}
