//! TCP sockets, and what a node asks of the kernel about them.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, RawFd};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpSocket;
pub use tokio::net::{TcpListener, TcpStream};

/// Every client of a dead node arrives here at once. The kernel may cap this lower.
const BACKLOG: u32 = 8192;

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Has the kernel close the connection if its other end is silent for `time`, even while idle.
pub fn close_when_silent(socket: &TcpStream, time: Duration) -> io::Result<()> {
    let (options, probe) = (SockRef::from(socket), time / 3);
    options.set_tcp_keepalive(&TcpKeepalive::new().with_time(probe).with_interval(probe))?;
    #[cfg(target_os = "linux")]
    options.set_tcp_user_timeout(Some(time))?;
    Ok(())
}

/// Has the kernel hold at most `bytes` for a client that does not read, and for at most `time`.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux can"))]
pub fn limit_unsent(socket: &TcpStream, bytes: u32, time: Duration) {
    #[cfg(target_os = "linux")]
    {
        SockRef::from(socket).set_tcp_user_timeout(Some(time)).ok();
        SockRef::from(socket).set_tcp_notsent_lowat(bytes).ok();
    }
}

/// Tells whether the other end still has the connection open. Only for as long as `socket` lasts.
pub fn open_check(socket: &TcpStream) -> impl Fn() -> bool + Send + Sync + use<> {
    let descriptor = socket.as_raw_fd();
    move || !has_hung_up(descriptor)
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "hyper owns the socket, so there is only its number to ask about")]
fn has_hung_up(descriptor: RawFd) -> bool {
    let mut asked = libc::pollfd { fd: descriptor, events: libc::POLLRDHUP, revents: 0 };
    // SAFETY: it writes only to `asked`, and changes nothing about the descriptor.
    unsafe { libc::poll(&raw mut asked, 1, 0) == 1 }
}

#[cfg(not(target_os = "linux"))]
fn has_hung_up(_: RawFd) -> bool {
    false
}
