//! An authenticated connection that carries whole messages.

use std::io;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, SinkExt, Stream, StreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{ReadHalf, WriteHalf};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_rustls::TlsStream;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};

use super::handshake::{Hello, Welcome};
use super::tls::Tls;
use crate::model::{Address, limits};
use crate::runtime::{TcpStream, close_when_silent, sized};
use crate::store::codec;

/// A batch is closed by the entry that fills it, so it can be one largest command too full. The
/// rest is for entries that are larger than their weight says.
const FRAME_BYTES_MAX: usize = 48 << 20;
const _: () = assert!(FRAME_BYTES_MAX > 2 * (limits::BATCH_BYTES + limits::COMMAND_BYTES_MAX));

/// Frames are gathered up to this size before they are written.
const WRITE_BYTES: usize = 64 << 10;

/// How long an answer that is not urgent may wait to share a write with others.
const LINGER: Duration = Duration::from_millis(10);

const HANDSHAKE_TIME_MAX: Duration = Duration::from_secs(2);

/// A connection that makes no progress for this long is closed. A slow one is not, so a large
/// entry arrives however long it takes.
const STALL_TIME_MAX: Duration = Duration::from_secs(3);

/// Each side logs it as the reason why the other is unreachable.
const OTHER_PROTOCOL: &str = "quorate 0.1.0 and later versions cannot form a cluster; stop all \
    nodes, and start them all with the newer version";

pub struct Connection {
    pub reader: Reader,
    pub writer: Writer,
}

pub struct Reader(FramedRead<ReadHalf<TlsStream<TcpStream>>, LengthDelimitedCodec>);
pub struct Writer(FramedWrite<WriteHalf<TlsStream<TcpStream>>, LengthDelimitedCodec>);

impl Connection {
    /// Connects to the node whose HTTP address is `address`, resolving its name anew.
    pub async fn open(tls: &Tls, address: &Address, hello: &Hello) -> io::Result<Self> {
        let port = Address::peer_port(address.port).ok_or(io::ErrorKind::AddrNotAvailable)?;
        let handshake = async {
            let socket = TcpStream::connect((address.host.as_str(), port)).await?;
            let stream = tls.connect(tuned(socket)?).await?;
            if stream.get_ref().1.alpn_protocol().is_none() {
                return Err(io::Error::other(OTHER_PROTOCOL));
            }
            let mut connection = Self::new(stream);
            connection.writer.send(hello).await?;
            connection.reader.receive::<Welcome>().await?.map_err(io::Error::other)?;
            Ok(connection)
        };
        timeout(HANDSHAKE_TIME_MAX, handshake).await?
    }

    /// The caller must answer the [`Hello`] with a [`Welcome`].
    pub async fn accept(tls: &Tls, socket: TcpStream) -> io::Result<(Self, Hello)> {
        let handshake = async {
            let stream = tls.accept(tuned(socket)?).await?;
            let has_protocol = stream.get_ref().1.alpn_protocol().is_some();
            let mut connection = Self::new(stream);
            let hello = connection.reader.receive().await?;
            if !has_protocol {
                connection.writer.send(&Welcome::Err(OTHER_PROTOCOL.into())).await?;
                return Err(io::Error::other(OTHER_PROTOCOL));
            }
            Ok((connection, hello))
        };
        timeout(HANDSHAKE_TIME_MAX, handshake).await?
    }

    fn new(stream: TlsStream<TcpStream>) -> Self {
        let frames =
            || LengthDelimitedCodec::builder().max_frame_length(FRAME_BYTES_MAX).new_codec();
        let (read, write) = tokio::io::split(stream);
        let mut writer = FramedWrite::new(write, frames());
        writer.set_backpressure_boundary(WRITE_BYTES);
        Self { reader: Reader(FramedRead::new(read, frames())), writer: Writer(writer) }
    }
}

impl Reader {
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        decode(&self.receive_frame().await?)
    }

    async fn receive_frame(&mut self) -> io::Result<Bytes> {
        Ok(self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)??.freeze())
    }

    /// Every message, and then the error that ended the connection.
    pub fn into_frames(self) -> impl Stream<Item = io::Result<Bytes>> {
        stream::try_unfold(self, |mut reader| async {
            Ok(Some((reader.receive_frame().await?, reader)))
        })
    }
}

impl Writer {
    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(frame(message)).await
    }

    /// Sends messages as they come. Those that are ready together share a write.
    pub async fn send_all(
        &mut self,
        frames: impl Stream<Item = io::Result<Bytes>>,
    ) -> io::Result<()> {
        self.0.send_all(&mut pin!(frames)).await
    }

    /// Like [`Self::send_all`], but a message that is not urgent lingers to share a later write,
    /// which saves both sides a system call and the receiver a wake-up.
    pub async fn send_by_urgency(
        &mut self,
        messages: impl Stream<Item = io::Result<(Bytes, bool)>>,
    ) -> io::Result<()> {
        let mut messages = pin!(messages.fuse());
        while let Some(first) = messages.next().await {
            let (mut next, mut is_due, deadline) = (Some(first), false, Instant::now() + LINGER);
            while let Some((frame, is_urgent)) = next.transpose()? {
                is_due |= is_urgent;
                self.0.feed(frame).await?;
                next = match is_due {
                    true => messages.next().now_or_never().flatten(),
                    false => timeout_at(deadline, messages.next()).await.ok().flatten(),
                };
            }
            SinkExt::<Bytes>::flush(&mut self.0).await?;
        }
        Ok(())
    }
}

pub fn decode<T: DeserializeOwned>(frame: &[u8]) -> io::Result<T> {
    sized(frame.len(), || codec::decode(frame))
}

pub fn frame(message: &impl Serialize) -> Bytes {
    codec::encode(message).into()
}

fn tuned(socket: TcpStream) -> io::Result<TcpStream> {
    socket.set_nodelay(true)?;
    close_when_silent(&socket, STALL_TIME_MAX).map(|()| socket)
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;
    use crate::cluster::Secret;

    #[tokio::test]
    async fn a_node_of_the_first_version_and_this_one_both_learn_why_they_are_refused() {
        let secrets = [Secret::random()];
        let (new, old) =
            (Tls::new(&secrets).unwrap(), Tls::new(&secrets).unwrap().without_protocol());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let accepted = async || listener.accept().await.unwrap().0;

        let calling_as_old = async {
            let stream = old.connect(TcpStream::connect(address).await.unwrap()).await.unwrap();
            let mut connection = Connection::new(stream);
            connection.writer.send(&Hello::Probe).await.unwrap();
            connection.reader.receive::<Welcome>().await.unwrap()
        };
        let (welcome, ours) = tokio::join!(calling_as_old, async {
            Connection::accept(&new, accepted().await).await
        });
        assert!(ours.is_err());
        assert_eq!(welcome.unwrap_err(), OTHER_PROTOCOL);

        let http = format!("127.0.0.1:{}", address.port() + 1000).parse().unwrap();
        let answering_as_old = async { old.accept(accepted().await).await };
        let (ours, _) =
            tokio::join!(Connection::open(&new, &http, &Hello::Probe), answering_as_old);
        assert_eq!(ours.err().unwrap().to_string(), OTHER_PROTOCOL);
    }
}
