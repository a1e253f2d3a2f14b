//! One probe of one persistent instance.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderName, HeaderValue};
use reqwest::header::HOST;
use serde::{Deserialize, Serialize};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use crate::model::Invalid;
use crate::runtime::crypto;

const PROBE_TIME_MAX: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Checker {
    #[default]
    Tcp,
    Http {
        path: String,
        headers: Vec<(String, String)>,
        expected_status: u16,
    },
    /// Health is set by hand.
    None,
}

impl Checker {
    pub fn check(&self) -> Result<(), Invalid> {
        let Self::Http { path, headers, .. } = self else { return Ok(()) };
        let bytes = path.len()
            + headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
        let is_header = |(name, value): &(String, String)| {
            HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok()
        };
        match bytes <= 4096 && headers.iter().all(is_header) {
            true => Ok(()),
            false => Err(Invalid::new(
                "healthChecker",
                "its headers must be valid, and with its path at most 4096 bytes long",
            )),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Probe {
    pub host: Arc<str>,
    pub port: u16,
    pub checker: Checker,
}

/// Where probes may go. Whoever may register an instance chooses the address.
#[derive(Clone, Copy)]
pub enum ProbePolicy {
    Anywhere,
    /// For a node that is itself bound to loopback.
    NoLinkLocal,
    NoLinkLocalOrLoopback,
}

impl ProbePolicy {
    fn allows(self, address: IpAddr) -> bool {
        // The metadata services of AWS over IPv6 and of Alibaba Cloud are not link-local.
        const METADATA: [IpAddr; 2] = [
            IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
            IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
        ];
        let address = address.to_canonical();
        let is_link_local = METADATA.contains(&address)
            || match address {
                IpAddr::V4(it) => it.is_link_local(),
                IpAddr::V6(it) => it.is_unicast_link_local(),
            };
        match self {
            Self::Anywhere => true,
            Self::NoLinkLocal => !is_link_local,
            Self::NoLinkLocalOrLoopback => {
                !(is_link_local || address.is_loopback() || address.is_unspecified())
            }
        }
    }
}

pub struct ProbeClient {
    policy: ProbePolicy,
    http: reqwest::Client,
}

impl ProbeClient {
    pub fn new(policy: ProbePolicy) -> reqwest::Result<Self> {
        // reqwest wants one even for plain HTTP.
        Arc::unwrap_or_clone(crypto()).install_default().ok();
        let http = reqwest::Client::builder()
            .tls_certs_only([])
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .build()?;
        Ok(Self { policy, http })
    }

    /// Says why it failed, in words that hold nothing of the answer but its status.
    pub async fn run(&self, probe: &Probe) -> Result<(), String> {
        timeout(PROBE_TIME_MAX, self.attempt(probe))
            .await
            .unwrap_or_else(|_| Err("no answer in time".into()))
    }

    /// Connects to the very address that was judged, so that a second lookup cannot lead elsewhere.
    async fn attempt(&self, Probe { host, port, checker }: &Probe) -> Result<(), String> {
        let found = lookup_host((host.trim_matches(['[', ']']), *port))
            .await
            .map_err(|_| "its name does not resolve")?;
        let mut allowed = found.filter(|it| self.policy.allows(it.ip())).peekable();
        allowed.peek().ok_or("its address is link-local or loopback, and may not be probed")?;
        let mut verdict = Ok(());
        for address in allowed {
            verdict = self.attempt_at(address, host, checker).await;
            if verdict.is_ok() {
                break;
            }
        }
        verdict
    }

    async fn attempt_at(
        &self,
        address: SocketAddr,
        host: &str,
        checker: &Checker,
    ) -> Result<(), String> {
        let Checker::Http { path, headers, expected_status } = checker else {
            return TcpStream::connect(address)
                .await
                .map(drop)
                .map_err(|error| error.kind().to_string());
        };
        let mut request =
            self.http.get(format!("http://{address}/{}", path.trim_start_matches('/')));
        if host.parse::<IpAddr>().is_err()
            && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("host"))
        {
            request = request.header(HOST, format!("{host}:{}", address.port()));
        }
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let status = request.send().await.map_err(|_| "no HTTP answer")?.status().as_u16();
        if status == *expected_status { Ok(()) } else { Err(format!("HTTP status {status}")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probes_keep_away_from_the_machine_and_its_metadata_service() {
        let allowed = |address: &str| {
            [ProbePolicy::NoLinkLocalOrLoopback, ProbePolicy::NoLinkLocal, ProbePolicy::Anywhere]
                .map(|it| it.allows(address.parse().unwrap()))
        };
        for address in
            ["169.254.169.254", "::ffff:169.254.0.1", "fe80::1", "fd00:ec2::254", "100.100.100.200"]
        {
            assert_eq!(allowed(address), [false, false, true], "{address}");
        }
        for address in ["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::"] {
            assert_eq!(allowed(address), [false, true, true], "{address}");
        }
        for address in ["10.0.0.1", "203.0.113.7", "fd00::1"] {
            assert_eq!(allowed(address), [true; 3], "{address}");
        }
    }
}
