//! Something for a node to probe. Every persistent instance in these tests is one, so that no
//! probe reaches a port that the test does not hold.

use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinSet;

use super::client::IP;

pub struct Target {
    pub port: u16,
    state: Arc<Mutex<State>>,
    listener: JoinSet<()>,
    /// Keeps the port while nothing listens on it.
    _reservation: TcpSocket,
}

struct State {
    /// The status and the headers of each answer.
    answer: String,
    /// The head of each connection's request, which is empty for a TCP probe.
    requests: Vec<String>,
}

fn bind(port: u16) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseport(true).unwrap();
    socket.bind(SocketAddr::new(IP.parse().unwrap(), port)).unwrap();
    socket
}

impl Target {
    /// One that refuses connections.
    pub fn closed() -> Self {
        // Shared only after the bind, or the kernel could pick the port of another target.
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(SocketAddr::new(IP.parse().unwrap(), 0)).unwrap();
        socket.set_reuseport(true).unwrap();
        let state = State { answer: "200 OK".into(), requests: Vec::new() };
        Self {
            port: socket.local_addr().unwrap().port(),
            state: Arc::new(Mutex::new(state)),
            listener: JoinSet::new(),
            _reservation: socket,
        }
    }

    /// One that answers 200.
    pub fn listening() -> Self {
        let mut target = Self::closed();
        target.listen();
        target
    }

    pub fn listen(&mut self) {
        let (listener, state) = (bind(self.port).listen(64).unwrap(), self.state.clone());
        self.listener.spawn(async move {
            loop {
                tokio::spawn(serve(listener.accept().await.unwrap().0, state.clone()));
            }
        });
    }

    pub async fn close(&mut self) {
        self.listener.shutdown().await;
    }

    /// `head` is a status, and perhaps lines of headers.
    pub fn answer_with(&self, head: &str) {
        self.state.lock().answer = head.into();
    }

    pub fn requests(&self) -> Vec<String> {
        self.state.lock().requests.clone()
    }
}

async fn serve(socket: TcpStream, state: Arc<Mutex<State>>) {
    let (mut socket, mut request) = (BufReader::new(socket), String::new());
    while socket.read_line(&mut request).await.is_ok_and(|length| length > "\r\n".len()) {}
    state.lock().requests.push(request);
    let head = state.lock().answer.clone();
    let answer = format!("HTTP/1.1 {head}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    socket.write_all(answer.as_bytes()).await.ok();
}
