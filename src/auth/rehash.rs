//! Replacing the hash that a user brought from Nacos, once its password is known.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::sleep;

use super::access::User;
use super::change::AccessChange;
use super::imported_hash;
use super::state::ChangeAccess;
use crate::context::Context;
use crate::model::{Author, Error, PasswordHash};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Runs beside the login, which must not wait for a quorum. It is declined if the user has gone or
/// has got another password meanwhile.
pub async fn rehash(context: Arc<Context>, user: Arc<User>, hash: PasswordHash, address: IpAddr) {
    let change = AccessChange::SetPassword {
        name: user.name.clone(),
        password: imported_hash::replace(&user.password, &hash),
        replacing: Some(user.password.clone()),
    };
    let author = Author { user: Some(user.name.clone()), address, at: SystemTime::now().into() };
    let command = ChangeAccess(change, author);
    let commit = async {
        while matches!(context.commit(command.clone()).await, Err(Error::Write(_))) {
            sleep(RETRY_PAUSE).await;
        }
    };
    context.stopping.run_until_cancelled(commit).await;
}
