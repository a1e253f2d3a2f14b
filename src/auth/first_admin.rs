//! Making the first admin, and making it anew for whoever has the data directory.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::access::FIRST_ADMIN;
use super::authenticator::Authenticator;
use super::passwords::{is_well_formed, random_password};
use super::state::ChangeAccess;
use crate::model::{Error, Hidden, PasswordHash};
use crate::store::admin_reset;

const RETRY_PAUSE: Duration = Duration::from_millis(100);
const RESET_INTERVAL: Duration = Duration::from_secs(1);

/// Lets a node that was given a password go first.
const HEAD_START: Duration = Duration::from_secs(1);

pub struct FirstAdmin {
    pub auth: Arc<Authenticator>,
}

impl FirstAdmin {
    /// Returns once there is a first admin: with its password, if this node has just made that up.
    pub async fn make_first_admin(
        &self,
        given: Option<String>,
    ) -> Result<Option<Hidden<String>>, Error> {
        while self.auth.context.raft.catch_up().await.is_err() {
            sleep(RETRY_PAUSE).await;
        }
        if given.is_none()
            && !self.auth.has_admin()
            && self.auth.context.raft.peers().members().len() > 1
        {
            sleep(HEAD_START).await;
        }
        if self.auth.has_admin() {
            return Ok(None);
        }

        let password = given.clone().unwrap_or_else(random_password);
        let hash = self.auth.passwords.hash("QUORATE_ADMIN_PASSWORD", password.clone()).await?;
        // Another node may win, or a reply be lost, so only the state says whose password counts.
        while !self.auth.has_admin() {
            if self.set_up_admin(hash.clone(), false).await.is_err() {
                sleep(RETRY_PAUSE).await;
            }
        }
        let is_ours =
            self.auth.access.get().users.get(FIRST_ADMIN).is_some_and(|it| it.password == hash);
        Ok((is_ours && given.is_none()).then_some(Hidden(password)))
    }

    /// Carries out what `quorate reset-admin --data-dir` leaves there.
    pub async fn apply_admin_resets(self) -> anyhow::Result<Infallible> {
        let (data_dir, mut has_warned) = (self.auth.context.store.dir().path(), false);
        loop {
            let pending = admin_reset::pending(data_dir).and_then(|hash| match hash {
                Some(hash) if !is_well_formed(&hash) => {
                    Err(io::Error::other("only `quorate reset-admin` can write it"))
                }
                hash => Ok(hash),
            });
            match pending {
                Ok(Some(hash))
                    if self.auth.has_admin()
                        && self.set_up_admin(hash.clone(), true).await.is_ok() =>
                {
                    tracing::warn!(
                        user = FIRST_ADMIN,
                        "reset a password, as asked in the data directory"
                    );
                    admin_reset::settle(data_dir, &hash)?;
                }
                Err(error) if !std::mem::replace(&mut has_warned, true) => {
                    tracing::warn!(%error, "cannot read the request to reset the admin's password");
                }
                _ => {}
            }
            sleep(RESET_INTERVAL).await;
        }
    }

    /// For whoever has proved the cluster secret to the peer port.
    pub async fn reset(&self, hash: PasswordHash, from: IpAddr) -> anyhow::Result<()> {
        self.auth.context.raft.catch_up().await?;
        anyhow::ensure!(
            self.auth.has_admin(),
            "this cluster has no admin; `quorate auth enable` makes one"
        );
        self.auth.context.commit(ChangeAccess::set_up_admin(hash, true, from)).await?;
        Ok(())
    }

    async fn set_up_admin(&self, password: PasswordHash, is_reset: bool) -> Result<(), Error> {
        let command = ChangeAccess::set_up_admin(password, is_reset, Ipv4Addr::LOCALHOST.into());
        self.auth.context.commit(command).await.map(drop)
    }
}
