//! The settings that name identity providers.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::Args;
use reqwest::{Certificate, Url};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::durations::{period, seconds};
use super::wrong_setting::WrongSetting;
use crate::api::read_certificates;
use crate::auth::sso::{GroupRole, LdapOptions, OidcOptions, RoleMap, SsoOptions, is_secure};
use crate::model::Hidden;
use crate::runtime::crypto;

#[derive(Args)]
#[command(next_help_heading = "Single sign-on")]
pub struct SsoSettings {
    /// The role that each group of a provider has. The group * is everybody
    #[arg(long, env = "QUORATE_SSO_ROLES", value_name = "GROUP=ROLE,...", value_delimiter = ',')]
    sso_roles: Vec<GroupRole>,

    /// How long an OIDC login lasts, and a token that a pipeline has had for an ID token
    #[arg(long, env = "QUORATE_SSO_TTL", value_name = "TIME", default_value = "1h")]
    #[arg(value_parser = seconds)]
    sso_ttl: Duration,

    /// The OIDC provider that people log in with
    #[arg(long, env = "QUORATE_OIDC_ISSUER", value_name = "URL")]
    oidc_issuer: Option<String>,

    /// What that provider knows quorate as
    #[arg(long, env = "QUORATE_OIDC_CLIENT_ID", value_name = "ID")]
    oidc_client_id: Option<String>,

    /// Its secret, unless it is a public client. Prefer the variable
    #[arg(long, env = "QUORATE_OIDC_CLIENT_SECRET", value_name = "SECRET", hide_env_values = true)]
    oidc_client_secret: Option<String>,

    /// The scopes to ask for beside openid
    #[arg(
        long,
        env = "QUORATE_OIDC_SCOPES",
        value_name = "SCOPE,...",
        default_value = "profile,email"
    )]
    oidc_scopes: String,

    /// The claim that names a person
    #[arg(
        long,
        env = "QUORATE_OIDC_NAME_CLAIM",
        value_name = "CLAIM",
        default_value = "preferred_username"
    )]
    oidc_name_claim: String,

    /// The claim that lists their groups. A nested one is a JSON pointer, such as /realm_access/roles
    #[arg(long, env = "QUORATE_OIDC_GROUPS_CLAIM", value_name = "CLAIM", default_value = "groups")]
    oidc_groups_claim: String,

    /// Authorities to trust for OIDC issuers beside the system's, in PEM
    #[arg(long, env = "QUORATE_OIDC_CA_CERT", value_name = "FILE")]
    oidc_ca_cert: Option<PathBuf>,

    /// The directory that checks the passwords of all but local users: ldaps://, or ldap:// for StartTLS
    #[arg(long, env = "QUORATE_LDAP_URL", value_name = "URL")]
    ldap_url: Option<Url>,

    /// The authorities to trust for it instead of the system's, in PEM
    #[arg(long, env = "QUORATE_LDAP_CA_CERT", value_name = "FILE")]
    ldap_ca_cert: Option<PathBuf>,

    /// The account that searches it [default: anonymous]
    #[arg(long, env = "QUORATE_LDAP_BIND_DN", value_name = "DN")]
    ldap_bind_dn: Option<String>,

    /// That account's password. Prefer the variable
    #[arg(
        long,
        env = "QUORATE_LDAP_BIND_PASSWORD",
        value_name = "PASSWORD",
        hide_env_values = true
    )]
    ldap_bind_password: Option<String>,

    /// Where its users are
    #[arg(long, env = "QUORATE_LDAP_BASE", value_name = "DN")]
    ldap_base: Option<String>,

    /// The attribute that holds a user's name
    #[arg(long, env = "QUORATE_LDAP_NAME_ATTRIBUTE", value_name = "NAME", default_value = "uid")]
    ldap_name_attribute: String,

    /// What else a user's entry must match
    #[arg(
        long,
        env = "QUORATE_LDAP_USER_FILTER",
        value_name = "FILTER",
        default_value = "(objectClass=*)"
    )]
    ldap_user_filter: String,

    /// Where its groups are [default: --ldap-base]
    #[arg(long, env = "QUORATE_LDAP_GROUP_BASE", value_name = "DN")]
    ldap_group_base: Option<String>,

    /// Finds the groups of a user, which are named by their cn
    #[arg(long, env = "QUORATE_LDAP_GROUP_FILTER", value_name = "FILTER")]
    #[arg(default_value = "(|(member={dn})(uniqueMember={dn})(memberUid={name}))")]
    ldap_group_filter: String,

    /// How soon a change in the directory counts here
    #[arg(long, env = "QUORATE_LDAP_INTERVAL", value_name = "TIME", default_value = "1m")]
    #[arg(value_parser = period)]
    ldap_interval: Duration,
}

impl SsoSettings {
    pub fn options(&self) -> Result<SsoOptions, WrongSetting> {
        self.providers().map_err(WrongSetting)
    }

    fn providers(&self) -> anyhow::Result<SsoOptions> {
        let (oidc, ldap) = (self.oidc()?, self.ldap()?);
        ensure!(
            !self.sso_roles.is_empty() || oidc.is_none() && ldap.is_none(),
            "nobody could log in through the provider; give its groups roles with --sso-roles"
        );
        let authorities = self.oidc_ca_cert.as_deref().map(read_certificates).transpose();
        let authorities = authorities.context("--oidc-ca-cert")?.unwrap_or_default();
        Ok(SsoOptions {
            roles: RoleMap(self.sso_roles.clone().into()),
            lifetime: self.sso_ttl,
            authorities: authorities
                .iter()
                .map(|it| Certificate::from_der(it))
                .collect::<Result<_, _>>()?,
            oidc,
            ldap,
        })
    }

    fn oidc(&self) -> anyhow::Result<Option<OidcOptions>> {
        let (issuer, client_id) = match (filled(&self.oidc_issuer), filled(&self.oidc_client_id)) {
            (None, None) => return Ok(None),
            (issuer, id) => {
                issuer.zip(id).context("OIDC needs both --oidc-issuer and --oidc-client-id")?
            }
        };
        ensure!(
            Url::parse(&issuer).is_ok_and(|it| is_secure(&it)),
            "--oidc-issuer must be an https:// URL"
        );
        let scopes = self.oidc_scopes.split([',', ' ']).filter(|it| !["", "openid"].contains(it));
        Ok(Some(OidcOptions {
            issuer,
            client_id,
            client_secret: filled(&self.oidc_client_secret).map(Hidden),
            scopes: scopes.map(Into::into).collect(),
            name_claim: self.oidc_name_claim.trim().into(),
            groups_claim: self.oidc_groups_claim.trim().into(),
        }))
    }

    fn ldap(&self) -> anyhow::Result<Option<LdapOptions>> {
        let (url, base) = match (self.ldap_url.clone(), filled(&self.ldap_base)) {
            (None, None) => return Ok(None),
            (url, base) => url.zip(base).context("LDAP needs both --ldap-url and --ldap-base")?,
        };
        ensure!(
            ["ldap", "ldaps"].contains(&url.scheme())
                && url.host_str().is_some_and(|it| !it.is_empty()),
            "--ldap-url must be ldaps://HOST or ldap://HOST"
        );
        let password =
            self.ldap_bind_password.as_deref().map(|it| it.trim_end_matches(['\r', '\n']));
        let bind = match (filled(&self.ldap_bind_dn), password.filter(|it| !it.is_empty())) {
            (None, None) => None,
            (dn, password) => Some(
                dn.zip(password.map(|it| Hidden(it.into())))
                    .context("--ldap-bind-dn and QUORATE_LDAP_BIND_PASSWORD go together")?,
            ),
        };
        let tls = self.ldap_ca_cert.as_deref().map(|path| trusting(read_certificates(path)?));
        let options = LdapOptions {
            url,
            tls: tls.transpose().context("--ldap-ca-cert")?,
            bind,
            group_base: filled(&self.ldap_group_base).unwrap_or_else(|| base.clone()),
            base,
            name_attribute: self.ldap_name_attribute.trim().into(),
            user_filter: self.ldap_user_filter.trim().into(),
            group_filter: self.ldap_group_filter.trim().into(),
            interval: self.ldap_interval,
        };
        options.check().map(|()| Some(options))
    }
}

fn filled(setting: &Option<String>) -> Option<String> {
    setting.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(Into::into)
}

fn trusting(authorities: Vec<CertificateDer<'static>>) -> anyhow::Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    authorities.into_iter().try_for_each(|it| roots.add(it))?;
    let builder =
        ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth().into())
}
