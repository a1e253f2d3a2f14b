//! Checks the settings against each other, and works out which of the members this node is.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};

use super::member_list::{MemberList, peer_port};
use super::settings::{DataDir, Settings};
use super::wrong_setting::WrongSetting;
use crate::cluster::Secret;
use crate::model::Address;
use crate::store;
use crate::store::{Note, OpenError, Store};

/// This node's place in a cluster of several.
pub struct Placement {
    pub address: Address,
    pub members: Vec<Address>,
    /// Where `members` came from. `None` with `--join`.
    pub list: Option<MemberList>,
    pub peer_port: u16,
    pub secrets: Vec<Secret>,
}

/// `None` for a cluster of one.
pub async fn place(settings: &Settings) -> anyhow::Result<Option<Placement>> {
    ensure!(
        !settings.learner || settings.join.is_some(),
        WrongSetting::because("--learner needs --join")
    );

    let list = MemberList::of(settings)?;
    if list.is_none() && settings.join.is_none() {
        return Ok(None);
    }
    let peer_port = peer_port(settings.port).map_err(WrongSetting)?;
    let secrets = secrets(settings).map_err(WrongSetting)?;
    let (address, members) = match &list {
        Some(list) => first_reading(settings, list).await?,
        None => (own_address(settings).map_err(WrongSetting)?, Vec::new()),
    };
    ensure!(
        settings.join.as_ref() != Some(&address),
        WrongSetting::because("--join must name another node")
    );
    Ok(Some(Placement { address, members, list, peer_port, secrets }))
}

fn secrets(settings: &Settings) -> anyhow::Result<Vec<Secret>> {
    let own = settings.cluster_secret.as_deref().context(
        "a cluster needs a secret; set QUORATE_CLUSTER_SECRET to the same 16 or more characters \
         on every node, such as the output of `openssl rand -hex 16`",
    )?;
    let second = settings.second_cluster_secret.as_deref().filter(|text| !text.trim().is_empty());
    [("QUORATE_CLUSTER_SECRET", Some(own)), ("QUORATE_SECOND_CLUSTER_SECRET", second)]
        .into_iter()
        .filter_map(|(name, text)| Some(text?.parse().map_err(|why| anyhow!("{name}: {why}"))))
        .collect()
}

/// A node that has run before does not depend on a file or a server for starting again. A new one
/// waits for its address server, which may be down, or not know of it yet.
async fn first_reading(
    settings: &Settings,
    list: &MemberList,
) -> anyhow::Result<(Address, Vec<Address>)> {
    let with_self = |members: Vec<_>| Ok((find_self(settings, &members)?, members));
    let mut has_failed = false;
    loop {
        let members = list.read().await.map_err(|error| anyhow::Error::new(WrongSetting(error)));
        let error = match (members.and_then(with_self), list) {
            (Err(error), MemberList::File(_) | MemberList::Server(_)) => error,
            (reading, _) => return reading,
        };
        if !std::mem::replace(&mut has_failed, true) {
            let cause = format!("{error:#}");
            if let Ok(reading) = with_self(last_good_list(&settings.data)?) {
                tracing::warn!(cause, "starting with the last good member list");
                return Ok(reading);
            }
            ensure!(matches!(list, MemberList::Server(_)), error);
            tracing::warn!(cause, "waiting for the address server");
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Empty if there has been none.
fn last_good_list(DataDir { data_dir, keys }: &DataDir) -> anyhow::Result<Vec<Address>> {
    if !store::is_data_dir(data_dir) {
        return Ok(Vec::new());
    }
    match Store::open(data_dir, &keys.read()?) {
        Err(OpenError::Damaged(..)) => Ok(Vec::new()),
        store => Ok(store?.note(Note::Listed)?.unwrap_or_default()),
    }
}

fn own_address(settings: &Settings) -> anyhow::Result<Address> {
    let bound = (!settings.bind.is_unspecified())
        .then(|| SocketAddr::new(settings.bind, settings.port).into());
    settings
        .advertise
        .clone()
        .or(bound)
        .context("say with --advertise how the others reach this node")
}

fn find_self(settings: &Settings, members: &[Address]) -> anyhow::Result<Address> {
    let list = members.iter().map(Address::to_string).collect::<Vec<_>>().join(",");
    if let Some(advertised) = &settings.advertise {
        ensure!(
            members.contains(advertised),
            WrongSetting::because(format!(
                "the member list {list} does not include this node, {advertised}; \
                 add it, or correct --advertise"
            ))
        );
        return Ok(advertised.clone());
    }

    // A failure from here on is no `WrongSetting`, since DNS or the network may not be up yet.
    let is_here = |member: &&Address| {
        let ips = || (member.host.as_str(), 0).to_socket_addrs().into_iter().flatten();
        member.port == settings.port && ips().any(|found| listens_on(settings.bind, found.ip()))
    };
    match members.iter().filter(is_here).collect::<Vec<_>>().as_slice() {
        [only] => Ok((*only).clone()),
        [] => bail!(
            "the member list {list} does not include this node, which listens on {} port {}; add it, \
             correct --bind or --port, or say which member it is with --advertise",
            settings.bind,
            settings.port
        ),
        [one, another, ..] => bail!(
            "both {one} and {another} in the member list lead to this node; \
             remove one, or say which member it is with --advertise"
        ),
    }
}

fn listens_on(bind: IpAddr, ip: IpAddr) -> bool {
    // Only this machine's own addresses can be bound to.
    ip == bind || (bind.is_unspecified() && UdpSocket::bind((ip, 0)).is_ok())
}
