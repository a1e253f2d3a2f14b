//! quorate with its default settings, through Nacos's HTTP API.

use std::path::Path;

use anyhow::{Context, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderValue};
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use md5::{Digest, Md5};
use tokio::net::TcpStream;
use tokio::process::Command;

use crate::naming::{METADATA, address};
use crate::{Client, System};

pub struct Quorate {
    /// What the nodes call each other.
    pub host: &'static str,
    pub flags: &'static [&'static str],
}

impl Quorate {
    pub const PLAIN: Self = Self { host: "127.0.0.1", flags: &[] };
}

impl System for Quorate {
    type Client = Http;
    const NAME: &str = "quorate";

    fn node(&self, number: usize, ports: &[u16], data_dir: &Path) -> Command {
        let members: Vec<_> = ports.iter().map(|port| format!("{}:{port}", self.host)).collect();
        let mut command = Command::new(env!("CARGO_BIN_EXE_quorate"));
        command
            .args(["serve", "--port", &ports[number].to_string(), "--members", &members.join(",")])
            .args(["--advertise", &members[number]])
            .args(self.flags)
            .arg("--data-dir")
            .arg(data_dir)
            .env("QUORATE_CLUSTER_SECRET", "a secret for the benchmark");
        command
    }

    async fn leads(port: u16) -> anyhow::Result<bool> {
        Ok(Http::json(port, "/quorate/v1/status").await?["role"] == "leader")
    }
}

const ADMIN: &str = "username=nacos&password=benchmark";

/// With logins on. Its clients are a user whose grants name their keys.
pub struct WithLogins;

impl System for WithLogins {
    type Client = LoggedIn;
    const NAME: &str = "with a token";

    fn node(&self, number: usize, ports: &[u16], data_dir: &Path) -> Command {
        let mut command = Quorate::PLAIN.node(number, ports, data_dir);
        command.env("QUORATE_AUTH", "true").env("QUORATE_ADMIN_PASSWORD", "benchmark");
        command
    }

    async fn leads(port: u16) -> anyhow::Result<bool> {
        Quorate::leads(port).await
    }
}

pub struct LoggedIn(Http);

impl Client for LoggedIn {
    async fn connect(port: u16) -> anyhow::Result<Self> {
        const USER: &str = "username=app&password=benchmark";
        let mut http = Http::connect(port).await?;
        if http.log_in(USER).await.is_err() {
            http.log_in(ADMIN).await?;
            http.post("auth/users", USER.into()).await?;
            http.post("auth/roles", "username=app&role=app".into()).await?;
            for name in ["ready", "other-*", "key-*"] {
                let grant = format!("role=app&action=rw&resource=:G:config/{name}");
                http.post("auth/permissions", grant.into()).await?;
            }
            http.log_in(USER).await?;
        }
        Ok(Self(http))
    }

    async fn put(&mut self, key: &str, value: Bytes) -> anyhow::Result<()> {
        self.0.put(key, value).await
    }

    async fn get(&mut self, key: &str) -> anyhow::Result<Bytes> {
        self.0.get(key).await
    }

    async fn wait_for_change(&mut self, key: &str, held: &[u8]) -> anyhow::Result<()> {
        self.0.wait_for_change(key, held).await
    }
}

pub struct Http {
    sender: SendRequest<Full<Bytes>>,
    authorization: Option<HeaderValue>,
}

impl Http {
    async fn send(&mut self, mut request: Request<Full<Bytes>>) -> anyhow::Result<Bytes> {
        request.headers_mut().extend(self.authorization.clone().map(|it| (AUTHORIZATION, it)));
        self.sender.ready().await?;
        let (head, body) = self.sender.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        ensure!(head.status == StatusCode::OK, "{}: {body:?}", head.status);
        Ok(body)
    }

    pub async fn json(port: u16, path: &str) -> anyhow::Result<serde_json::Value> {
        let request = Request::get(path).header(HOST, "localhost").body(Full::default())?;
        Ok(serde_json::from_slice(&Self::connect(port).await?.send(request).await?)?)
    }

    /// `path` is under `/nacos/v1/`.
    async fn post(&mut self, path: &str, form: Bytes) -> anyhow::Result<Bytes> {
        let request = Request::post(format!("/nacos/v1/{path}"))
            .header(HOST, "localhost")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        self.send(request.body(form.into())?).await
    }

    async fn log_in(&mut self, form: &str) -> anyhow::Result<()> {
        let login: serde_json::Value =
            serde_json::from_slice(&self.post("auth/login", form.to_owned().into()).await?)?;
        let token = login["accessToken"].as_str().context("there is no token")?;
        self.authorization = Some(format!("Bearer {token}").parse()?);
        Ok(())
    }

    /// `form` is from [`publish_form`].
    pub async fn publish(&mut self, form: Bytes) -> anyhow::Result<()> {
        let answer = self.post("cs/configs", form).await?;
        ensure!(answer == "true", "a publish was answered with {answer:?}");
        Ok(())
    }

    pub async fn release(&mut self, body: String) -> anyhow::Result<Bytes> {
        let request = Request::post("/quorate/v1/releases").header(HOST, "localhost");
        self.send(request.body(body.into())?).await
    }

    /// `entries` is form-encoded.
    pub async fn poll(&mut self, entries: &str) -> anyhow::Result<Bytes> {
        let request = Request::post("/nacos/v1/cs/configs/listener")
            .header(HOST, "localhost")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header("Long-Pulling-Timeout", "30000");
        self.send(request.body(format!("Listening-Configs={entries}").into())?).await
    }

    /// An ephemeral instance, at the address with this number.
    pub async fn register(&mut self, service: &str, number: usize) -> anyhow::Result<()> {
        let (ip, [(key, value), (other_key, other_value)]) = (address(number), METADATA);
        // Both servers take these braces and quotes as they are.
        let metadata = format!(r#"{{"{key}":"{value}","{other_key}":"{other_value}"}}"#);
        let form = format!("serviceName={service}&ip={ip}&port=8080&metadata={metadata}");
        let answer = self.post("ns/instance", form.into()).await?;
        ensure!(answer == "ok", "a registration was answered with {answer:?}");
        Ok(())
    }

    /// Without parsing the list, which would take the generator longer than the server takes to send it.
    pub async fn count_instances(&mut self, service: &str) -> anyhow::Result<usize> {
        let path = format!("/nacos/v1/ns/instance/list?serviceName={service}");
        let list = self.send(Request::get(path).header(HOST, "localhost").body(Full::default())?);
        Ok(memchr::memmem::find_iter(&list.await?, r#""port":8080"#).count())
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
        Ok(Self { sender, authorization: None })
    }

    async fn put(&mut self, key: &str, value: Bytes) -> anyhow::Result<()> {
        self.publish(publish_form(key, &value)).await
    }

    async fn get(&mut self, key: &str) -> anyhow::Result<Bytes> {
        self.fetch(&format!("configs?group=G&dataId={key}")).await
    }

    async fn wait_for_change(&mut self, key: &str, held: &[u8]) -> anyhow::Result<()> {
        let answer = self.poll(&format!("{key}%02G%02{}%01", md5(held))).await?;
        ensure!(answer.starts_with(key.as_bytes()), "a poll was answered with {answer:?}");
        Ok(())
    }
}

/// Keys and values are letters and digits, which form encoding leaves as they are.
pub fn publish_form(key: &str, value: &[u8]) -> Bytes {
    let parts: [&[u8]; 4] = [b"group=G&dataId=", key.as_bytes(), b"&content=", value];
    parts.concat().into()
}

pub fn md5(content: &[u8]) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(content).into()))
}
