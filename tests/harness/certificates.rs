//! A certificate authority that lasts for one test.

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use super::Client;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    dir: TempDir,
}

impl Authority {
    /// Its own certificate is the file `ca.pem`.
    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let authority = Self { issuer, dir: tempfile::tempdir().unwrap() };
        fs::write(authority.path("ca.pem"), authority.issuer.pem()).unwrap();
        authority
    }

    pub fn path(&self, file: &str) -> String {
        self.dir.path().join(file).to_str().unwrap().into()
    }

    /// Writes `NAME.pem` and `NAME.key`, for 127.0.0.1, and returns their paths.
    pub fn issue(&self, name: &str) -> [String; 2] {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["127.0.0.1".into(), "localhost".into()]).unwrap();
        let certificate = params.signed_by(&key, &self.issuer).unwrap();
        [("pem", certificate.pem()), ("key", key.serialize_pem())].map(|(suffix, text)| {
            let path = self.path(&format!("{name}.{suffix}"));
            fs::write(&path, text).unwrap();
            path
        })
    }

    /// The flags of a node that has a certificate of this authority.
    pub fn flags(&self) -> [String; 2] {
        let [certificate, key] = self.issue("server");
        [format!("--tls-cert={certificate}"), format!("--tls-key={key}")]
    }

    /// For a client that trusts it.
    pub fn trusted(&self) -> reqwest::ClientBuilder {
        Client::builder()
            .tls_certs_only([reqwest::Certificate::from_der(self.issuer.der()).unwrap()])
    }
}
