//! The settings that say who gets in, checked against each other.

use std::convert::Infallible;
use std::io::Write;
use std::sync::Arc;

use anyhow::{bail, ensure};

use super::settings::Settings;
use crate::api::{Origins, Tls, TlsFiles};
use crate::model::FIRST_ADMIN;
use crate::service::Service;

pub fn check(settings: &Settings) -> anyhow::Result<()> {
    ensure!(
        is_loopback(settings) || settings.auth || settings.allow_anonymous,
        "--bind {} would let anybody who can reach it read and change every config; \
         set QUORATE_AUTH=true, pass --allow-anonymous to accept that, or bind to 127.0.0.1",
        settings.bind
    );
    ensure!(
        settings.auth || admin_password(settings).is_none(),
        "QUORATE_ADMIN_PASSWORD is set, but logins are off; set QUORATE_AUTH=true, or unset it"
    );
    Ok(())
}

fn is_loopback(settings: &Settings) -> bool {
    settings.bind.to_canonical().is_loopback()
}

/// Without the line end that easily comes along from a file.
pub fn admin_password(settings: &Settings) -> Option<String> {
    let password = settings.admin_password.as_deref()?.trim_end_matches(['\r', '\n']);
    (!password.trim().is_empty()).then(|| password.into())
}

pub fn origins(settings: &Settings) -> Origins {
    let is_local_only = !(settings.auth || settings.allow_anonymous);
    Origins { allowed: settings.allowed_origins.clone(), is_local_only }
}

pub fn tls(settings: &Settings) -> anyhow::Result<Option<Arc<Tls>>> {
    let (client_authorities, is_optional) = (settings.tls_client_ca.clone(), settings.tls_optional);
    ensure!(
        !(is_optional && client_authorities.is_some()),
        "--tls-client-ca keeps nobody out while --tls-optional lets them in without TLS; drop one"
    );
    match (settings.tls_cert.clone(), settings.tls_key.clone()) {
        (Some(certificate), Some(key)) => {
            Tls::load(TlsFiles { certificate, key, client_authorities }, is_optional).map(Some)
        }
        (None, None) if client_authorities.is_none() && !is_optional => Ok(None),
        _ => bail!("TLS needs both --tls-cert and --tls-key"),
    }
}

/// Sees to it that there is an admin, from the start and after a lost password.
pub async fn keep_an_admin(
    service: Arc<Service>,
    password: Option<String>,
) -> anyhow::Result<Infallible> {
    if let Some(made_up) = service.make_first_admin(password).await? {
        // Not to the log, which is kept and shipped.
        let line = format!(
            "the password of the admin {FIRST_ADMIN}, which is shown only once: {}",
            made_up.0
        );
        writeln!(std::io::stdout(), "{line}").ok();
        tracing::warn!("made the first admin, and wrote its password to standard output");
    }
    service.heed_admin_resets().await
}
