//! Mutual TLS from a shared secret.
//!
//! Every node derives the same certificate authority from the cluster secret and issues itself a
//! certificate from it. Each side of a connection then demands a certificate of that authority.
//! There are no files to hand out and nothing expires.

use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

use anyhow::Context;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, PKCS_ED25519};
use ring::pbkdf2;
use tokio_rustls::rustls::pki_types::{PrivatePkcs8KeyDer, ServerName};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::version::TLS13;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream, rustls};

use crate::runtime::{TcpStream, crypto};

const SECRET_CHARS_MIN: usize = 16;

// Changing any of these three would cut a node off from those of earlier versions.
const NAME: &str = "peer.quorate.invalid";
const SALT: &[u8] = b"quorate peer authority 1";
/// Anybody who can connect sees a certificate to try guesses against. This makes each one slow.
const ROUNDS: NonZeroU32 =
    NonZeroU32::new(if cfg!(feature = "simulation") { 1 } else { 100_000 }).unwrap();

/// Both sides name it in the handshake (ALPN). 0.1.0 names none, and speaks another.
const PROTOCOL: &[u8] = b"quorate/2";

/// What precedes the 32 bytes of an Ed25519 key in PKCS #8 (RFC 8410, section 7).
const ED25519_PKCS8_PREFIX: &[u8] =
    b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// For a node that talks to nobody.
    pub fn random() -> Self {
        Self(format!("{:032x}", rand::random::<u128>()))
    }
}

impl FromStr for Secret {
    type Err = String;

    /// White space around the secret is dropped: a line end easily comes along from a file.
    fn from_str(text: &str) -> Result<Self, String> {
        let secret = text.trim();
        if secret.chars().count() < SECRET_CHARS_MIN {
            return Err(format!("it must have at least {SECRET_CHARS_MIN} characters"));
        }
        Ok(Self(secret.to_owned()))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(hidden)")
    }
}

pub struct Tls {
    connector: TlsConnector,
    acceptor: TlsAcceptor,
}

impl Tls {
    /// Authenticates with the first of `secrets`, and accepts any of them.
    pub fn new(secrets: &[Secret]) -> anyhow::Result<Self> {
        let authorities = secrets.iter().map(authority).collect::<Result<Vec<_>, _>>()?;
        let authority = authorities.first().context("there is no secret")?;
        let mut roots = RootCertStore::empty();
        authorities.iter().try_for_each(|authority| roots.add(authority.der().clone()))?;
        let roots = Arc::new(roots);

        let key = KeyPair::generate_for(&PKCS_ED25519)?;
        let certificate = CertificateParams::new([NAME.to_owned()])?.signed_by(&key, authority)?;
        let chain = || vec![certificate.der().clone()];
        let key = || PrivatePkcs8KeyDer::from(key.serialize_der()).into();

        // As strong as the certificates. Given the choice, rustls takes P-384, which is far slower.
        let mut crypto = crypto();
        Arc::make_mut(&mut crypto).kx_groups.retain(|it| it.name() == rustls::NamedGroup::X25519);
        let mut client = ClientConfig::builder_with_provider(crypto.clone())
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(roots.clone())
            .with_client_auth_cert(chain(), key())?;
        let verifier =
            WebPkiClientVerifier::builder_with_provider(roots, crypto.clone()).build()?;
        let mut server = ServerConfig::builder_with_provider(crypto)
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain(), key())?;
        // No session resumption: every connection does the full handshake.
        server.send_tls13_tickets = 0;
        client.alpn_protocols.push(PROTOCOL.into());
        server.alpn_protocols.push(PROTOCOL.into());
        Ok(Self { connector: Arc::new(client).into(), acceptor: Arc::new(server).into() })
    }

    #[cfg(test)]
    pub fn without_protocol(self) -> Self {
        let mut client = ClientConfig::clone(self.connector.config());
        let mut server = ServerConfig::clone(self.acceptor.config());
        client.alpn_protocols.clear();
        server.alpn_protocols.clear();
        Self { connector: Arc::new(client).into(), acceptor: Arc::new(server).into() }
    }

    pub async fn connect(&self, socket: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(NAME).map_err(io::Error::other)?;
        let stream = self.connector.connect(name, socket).await.map_err(|error| {
            match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => {
                    io::Error::other("it has a different QUORATE_CLUSTER_SECRET")
                }
                _ => error,
            }
        })?;
        Ok(stream.into())
    }

    pub async fn accept(&self, socket: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        Ok(self.acceptor.accept(socket).await?.into())
    }
}

fn authority(secret: &Secret) -> anyhow::Result<CertifiedIssuer<'static, KeyPair>> {
    let mut seed = [0; 32];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, SALT, secret.0.as_bytes(), &mut seed);
    let pkcs8 = PrivatePkcs8KeyDer::from([ED25519_PKCS8_PREFIX, &seed].concat());
    let key = KeyPair::from_pkcs8_der_and_sign_algo(&pkcs8, &PKCS_ED25519)?;

    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.distinguished_name = rcgen::DistinguishedName::new();
    params.distinguished_name.push(rcgen::DnType::CommonName, NAME);
    Ok(CertifiedIssuer::self_signed(params, key)?)
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    const SECRET: &str = "0123456789abcdef";

    fn tls(secret: &str) -> Tls {
        Tls::new(&[secret.parse().unwrap()]).unwrap()
    }

    /// Whether the client, and whether the server, accepted the other.
    async fn handshake(client: &Tls, server: &Tls) -> (bool, bool) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (accepted, _) = listener.accept().await.unwrap();
        let (connected, accepted) = tokio::join!(client.connect(socket), server.accept(accepted));
        (connected.is_ok(), accepted.is_ok())
    }

    #[tokio::test]
    async fn only_holders_of_one_secret_accept_each_other() {
        assert_eq!(handshake(&tls(SECRET), &tls(&format!("{SECRET}\r\n"))).await, (true, true));
        assert_eq!(handshake(&tls(SECRET), &tls("another 16 chars")).await, (false, false));
    }

    #[tokio::test]
    async fn a_client_that_trusts_the_server_must_still_prove_itself() {
        let mut roots = RootCertStore::empty();
        roots.add(authority(&SECRET.parse().unwrap()).unwrap().der().clone()).unwrap();
        let config = ClientConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let anonymous = Tls { connector: Arc::new(config).into(), ..tls(SECRET) };
        assert!(!handshake(&anonymous, &tls(SECRET)).await.1);
    }

    #[test]
    fn a_secret_always_gives_the_same_authority() {
        let authority = authority(&SECRET.parse().unwrap()).unwrap();
        crate::store::codec::assert_golden(
            &authority.key().public_key_raw().to_vec(),
            "01 20 645d0916f998fb0326e3e218c21e4ab14d72aac0fd405a1a68b9c2f96e6558b3",
        );
    }
}
