//! TLS for both ports that clients use, with certificates that can be replaced while it runs.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, ensure};
use parking_lot::RwLock;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;

use crate::metrics::METRICS;
use crate::runtime::{TcpStream, crypto, on_disk};

const RELOAD_INTERVAL: Duration = Duration::from_secs(1);
const HANDSHAKE_TIME_MAX: Duration = Duration::from_secs(10);

/// The first byte of every TLS handshake, and of no HTTP request.
const HANDSHAKE_RECORD: u8 = 0x16;

pub(super) type Socket = Either<TcpStream, Box<TlsStream<TcpStream>>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Port {
    Http,
    Grpc,
}

pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// If there is one, every client needs a certificate of these authorities.
    pub client_authorities: Option<PathBuf>,
}

pub struct Tls {
    files: TlsFiles,
    /// Clients may also connect without TLS.
    is_optional: bool,
    /// By [`Port`], with what they were made from.
    current: RwLock<([Arc<ServerConfig>; 2], Texts)>,
}

#[derive(PartialEq)]
struct Texts {
    certificate: Vec<u8>,
    key: Vec<u8>,
    client_authorities: Option<Vec<u8>>,
}

impl Tls {
    pub fn load(files: TlsFiles, is_optional: bool) -> anyhow::Result<Arc<Self>> {
        let texts = files.read()?;
        Ok(Arc::new(Self { current: (files.configure(&texts)?, texts).into(), files, is_optional }))
    }

    /// New connections get the new certificate. Files that do not fit together, as in the middle
    /// of being replaced, leave the old one in use.
    pub async fn follow_files(self: Arc<Self>) -> anyhow::Result<Infallible> {
        let mut failures = 0_u64;
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            let tls = self.clone();
            let result = on_disk(move || Ok(tls.reload())).await?;
            failures = if result.is_ok() { 0 } else { failures + 1 };
            METRICS.tls_reload_failing.set((failures > 1).into());
            if let (Err(error), 2) = (result, failures) {
                tracing::warn!(cause = format!("{error:#}"), "keeping the old TLS certificate");
            }
        }
    }

    fn reload(&self) -> anyhow::Result<()> {
        let texts = self.files.read()?;
        if texts != self.current.read().1 {
            let configs = self.files.configure(&texts)?;
            *self.current.write() = (configs, texts);
            tracing::info!("reloaded the TLS certificate");
        }
        Ok(())
    }

    async fn accept(&self, mut socket: TcpStream, port: Port) -> io::Result<Socket> {
        let mut first = [0];
        socket.peek(&mut first).await?;
        if first == [HANDSHAKE_RECORD] {
            let acceptor = TlsAcceptor::from(self.current.read().0[port as usize].clone());
            return Ok(Either::Right(acceptor.accept(socket).await?.into()));
        } else if self.is_optional {
            return Ok(Either::Left(socket));
        } else if port == Port::Http {
            let answer = "HTTP/1.1 400 Bad Request\r\nConnection: \
                close\r\n\r\nthis port speaks TLS; use https\n";
            socket.write_all(answer.as_bytes()).await?;
            socket.shutdown().await?;
            // To the end, so that no reset overtakes the answer.
            tokio::io::copy(&mut socket, &mut tokio::io::sink()).await?;
        }
        Err(io::Error::other("the client does not use TLS"))
    }
}

impl TlsFiles {
    fn read(&self) -> anyhow::Result<Texts> {
        Ok(Texts {
            certificate: read_pem(&self.certificate).context("--tls-cert")?,
            key: read_pem(&self.key).context("--tls-key")?,
            client_authorities: (self.client_authorities.as_deref().map(read_pem).transpose())
                .context("--tls-client-ca")?,
        })
    }

    fn configure(&self, texts: &Texts) -> anyhow::Result<[Arc<ServerConfig>; 2]> {
        let chain = certificates(&texts.certificate)
            .with_context(|| format!("--tls-cert {:?}", self.certificate))?;
        // The parser's own report could quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(&texts.key).ok().with_context(|| {
            format!(
                "--tls-key {:?} holds no private key in PEM, or only an encrypted one",
                self.key
            )
        })?;
        let verifier = match &texts.client_authorities {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(text) => {
                let mut roots = RootCertStore::empty();
                certificates(text)
                    .context("--tls-client-ca")?
                    .into_iter()
                    .try_for_each(|it| roots.add(it))?;
                WebPkiClientVerifier::builder_with_provider(roots.into(), crypto()).build()?
            }
        };
        let config = ServerConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key)
            .context("--tls-key must be the key of the first certificate in --tls-cert")?;
        Ok(["http/1.1", "h2"].map(|protocol| {
            let mut config = config.clone();
            config.alpn_protocols = vec![protocol.into()];
            config.into()
        }))
    }
}

/// Without the byte order mark that an editor may have put before its first line.
pub fn read_pem(path: &Path) -> anyhow::Result<Vec<u8>> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {path:?} as PEM text"))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub fn read_certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    certificates(&read_pem(path)?)
}

fn certificates(text: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(text).collect::<Result<Vec<_>, _>>();
    let found = found.ok().context("it is not well-formed PEM")?;
    ensure!(!found.is_empty(), "it holds no certificate in PEM");
    Ok(found)
}

/// `None` if the client fails the handshake.
pub async fn secure(tls: Option<&Tls>, socket: TcpStream, port: Port) -> Option<Socket> {
    let Some(tls) = tls else { return Some(Either::Left(socket)) };
    let peer = socket.peer_addr().ok()?;
    // Boxed, or the handshake would enlarge the task of every connection.
    let handshake = Box::pin(timeout(HANDSHAKE_TIME_MAX, tls.accept(socket, port)));
    let result = handshake.await.unwrap_or_else(|late| Err(late.into()));
    // At debug level, so that unauthenticated clients cannot fill the log.
    result.inspect_err(|error| tracing::debug!(%peer, %error, "a TLS handshake failed")).ok()
}
