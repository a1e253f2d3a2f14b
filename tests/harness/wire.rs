//! One connection that speaks Nacos's gRPC, written apart from the server's side of it. The
//! benchmark uses it too.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;

use hyper::client::conn::http2::{self, SendRequest};
use hyper::http::uri::PathAndQuery;
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tonic::body::Body;
use tonic::client::Grpc;
use tonic::{Request, Status, Streaming};
use tonic_prost::ProstCodec;

use super::transport::TcpStream;

pub const CALL: &str = "/Request/request";
const STREAM: &str = "/BiRequestStream/requestBiStream";

#[derive(Clone, prost::Message)]
pub struct Payload {
    #[prost(message, required, tag = "2")]
    pub metadata: Metadata,
    #[prost(message, required, tag = "3")]
    pub body: Any,
}

#[derive(Clone, prost::Message)]
pub struct Metadata {
    #[prost(string, tag = "3")]
    pub kind: String,
    #[prost(map = "string, string", tag = "7")]
    pub headers: HashMap<String, String>,
    #[prost(string, tag = "8")]
    pub client_ip: String,
}

#[derive(Clone, prost::Message)]
pub struct Any {
    #[prost(bytes = "vec", tag = "2")]
    pub value: Vec<u8>,
}

impl Payload {
    pub fn new(kind: &str, json: &Value) -> Self {
        let metadata = Metadata { kind: kind.into(), ..Metadata::default() };
        Self { metadata, body: Any { value: serde_json::to_vec(json).unwrap() } }
    }
}

#[derive(Debug)]
pub struct Message {
    pub kind: String,
    pub headers: HashMap<String, String>,
    pub json: Value,
}

impl From<Payload> for Message {
    fn from(Payload { metadata, body }: Payload) -> Self {
        let json = serde_json::from_slice(&body.value).unwrap();
        Self { kind: metadata.kind, headers: metadata.headers, json }
    }
}

/// The socket closes once it and its stream have been dropped.
pub struct Wire {
    pub sender: SendRequest<Body>,
}

pub struct Pushes {
    pub up: mpsc::UnboundedSender<Payload>,
    down: Streaming<Payload>,
}

impl Wire {
    /// `node` has the HTTP port. A stream that is not read takes `window` bytes.
    pub async fn connect(mut node: SocketAddr, window: u32) -> io::Result<Self> {
        node.set_port(node.port() + 1000);
        let socket = TcpStream::connect(node).await?;
        socket.set_nodelay(true)?;
        let mut builder = http2::Builder::new(TokioExecutor::new());
        let handshake = builder.initial_stream_window_size(window).handshake(TokioIo::new(socket));
        let (sender, connection) = handshake.await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        Ok(Self { sender })
    }

    fn grpc(
        &self,
    ) -> Grpc<
        impl tower::Service<
            hyper::Request<Body>,
            Response = hyper::Response<hyper::body::Incoming>,
            Error = hyper::Error,
            Future: Send,
        > + use<>,
    > {
        let mut sender = self.sender.clone();
        let service = tower::service_fn(move |request| sender.send_request(request));
        Grpc::with_origin(service, hyper::Uri::from_static("http://node"))
            .max_decoding_message_size(usize::MAX)
    }

    pub async fn call(&self, payload: Payload) -> Result<Message, Status> {
        let (path, codec) = (PathAndQuery::from_static(CALL), ProstCodec::<_, Payload>::default());
        Ok(self.grpc().unary(Request::new(payload), path, codec).await?.into_inner().into())
    }

    pub async fn open_stream(&self, first: Payload) -> Result<Pushes, Status> {
        let (up, mut queued) = mpsc::unbounded_channel();
        up.send(first).unwrap();
        let messages = Request::new(futures::stream::poll_fn(move |it| queued.poll_recv(it)));
        let path = PathAndQuery::from_static(STREAM);
        let down = self.grpc().streaming(messages, path, ProstCodec::default()).await?.into_inner();
        Ok(Pushes { up, down })
    }
}

impl Pushes {
    /// An orderly end is an error too, with the code `Ok`.
    pub async fn next(&mut self) -> Result<Message, Status> {
        Ok(self.next_payload().await?.into())
    }

    pub async fn next_payload(&mut self) -> Result<Payload, Status> {
        self.down.message().await?.ok_or_else(|| Status::ok("the stream has ended"))
    }

    pub fn ack(&self, push: &Message) {
        self.ack_by_id(&push.kind, &push.json["requestId"]);
    }

    pub fn ack_by_id(&self, kind: &str, request_id: &Value) {
        let ack = json!({"resultCode": 200, "errorCode": 0, "requestId": request_id});
        self.up.send(Payload::new(&kind.replace("Request", "Response"), &ack)).ok();
    }
}
