//! The settings that say who gets in, checked against each other.

use std::convert::Infallible;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileTypeExt;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use super::settings::Settings;
use super::wrong_setting::WrongSetting;
use crate::api::{Origins, Tls, TlsFiles};
use crate::auth::{FIRST_ADMIN, FirstAdmin, LogTarget, LoginPolicy};
use crate::node::Node;
use crate::store;

/// Before anything is written. Where there is data, or a cluster to join, logins may be on there.
pub fn check(settings: &Settings, is_alone: bool) -> anyhow::Result<()> {
    if is_alone && !store::is_data_dir(&settings.data.data_dir) {
        check_exposure(settings)?;
    }
    ensure!(
        settings.auth || admin_password(settings).is_none(),
        WrongSetting::because(
            "QUORATE_ADMIN_PASSWORD is set, but logins are off; set QUORATE_AUTH=true, or unset it"
        )
    );
    Ok(())
}

/// For a cluster of one that has logins off.
pub fn check_exposure(settings: &Settings) -> anyhow::Result<()> {
    ensure!(
        !logins(settings).is_exposed || settings.auth || settings.allow_anonymous,
        WrongSetting::because(format!(
            "--bind {} would let anybody who can reach it read and change every config; \
             set QUORATE_AUTH=true, pass --allow-anonymous to accept that, or bind to 127.0.0.1",
            settings.bind
        ))
    );
    Ok(())
}

pub fn logins(settings: &Settings) -> LoginPolicy {
    LoginPolicy {
        turns_on: settings.auth,
        allows_anonymous: settings.allow_anonymous,
        token_lifetime: settings.token_ttl,
        is_exposed: !settings.bind.to_canonical().is_loopback(),
    }
}

/// Without the line end that easily comes along from a file.
pub fn admin_password(settings: &Settings) -> Option<String> {
    let password = settings.admin_password.as_deref()?.trim_end_matches(['\r', '\n']);
    (!password.trim().is_empty()).then(|| password.into())
}

pub fn access_log(settings: &Settings) -> anyhow::Result<LogTarget> {
    let path = match &settings.access_log {
        None => settings.data.data_dir.join("access.log"),
        Some(path) if path.as_os_str() == "-" => return Ok(LogTarget::Stdout),
        // Opening a pipe would wait for its reader.
        Some(path) if path.metadata().is_ok_and(|it| it.file_type().is_fifo()) => path.clone(),
        Some(path) => {
            let opened = File::options().append(true).create(true).open(path);
            opened
                .with_context(|| format!("cannot write the --access-log {path:?}"))
                .map_err(WrongSetting)?;
            path.clone()
        }
    };
    Ok(LogTarget::File { path, bytes_max: settings.access_log_size.as_u64() })
}

pub fn origins(settings: &Settings) -> Origins {
    Origins { allowed: settings.allowed_origins.clone(), hosts: settings.allowed_hosts.clone() }
}

pub fn tls(settings: &Settings) -> Result<Option<Arc<Tls>>, WrongSetting> {
    load_tls(settings).map_err(WrongSetting)
}

fn load_tls(settings: &Settings) -> anyhow::Result<Option<Arc<Tls>>> {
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

/// For a node that is started with logins on.
pub async fn turn_logins_on(
    node: Arc<Node>,
    password: Option<String>,
) -> anyhow::Result<Infallible> {
    let first_admin = FirstAdmin { auth: node.auth.clone() };
    if let Some(made_up) = first_admin.make_first_admin(password).await? {
        // Not to the log, which is kept and shipped.
        let line = format!(
            "the password of the admin {FIRST_ADMIN}, which is shown only once: {}",
            made_up.0
        );
        writeln!(std::io::stdout(), "{line}").ok();
        tracing::warn!("made the first admin, and wrote its password to standard output");
    }
    node.logins.record_logins_on().await;
    std::future::pending().await
}

/// Configs hold passwords, so no other user may read what this process writes.
pub fn keep_files_private() {
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
}
