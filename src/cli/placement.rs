//! Checks the settings against each other, and works out which of the members this node is.

use std::net::{IpAddr, ToSocketAddrs, UdpSocket};

use anyhow::{Context, anyhow, bail, ensure};

use super::settings::Settings;
use crate::model::Address;
use crate::raft::Secret;

/// This node's place in a cluster of several.
pub struct Placement {
    pub address: Address,
    pub members: Vec<Address>,
    pub peer_port: u16,
    pub secret: Secret,
}

/// `None` for a cluster of one.
pub fn place(settings: &Settings) -> anyhow::Result<Option<Placement>> {
    ensure!(
        !settings.auth,
        "QUORATE_AUTH is on, but this version has no logins; \
         turn it off, and keep strangers out with a firewall or a proxy"
    );
    ensure!(
        settings.bind.to_canonical().is_loopback() || settings.allow_anonymous,
        "--bind {} would let anybody who can reach it read and change every config; \
         pass --allow-anonymous to accept that, or bind to 127.0.0.1",
        settings.bind
    );

    let given = settings.members.iter().filter(|member| !member.trim().is_empty());
    let mut members = given
        .map(|member| member.parse().map_err(|problem| anyhow!("in --members, {problem}")))
        .collect::<anyhow::Result<Vec<Address>>>()?;
    if members.is_empty() {
        return Ok(None);
    }
    members.sort();
    members.dedup();
    ensure!(
        members.len() >= 2,
        "--members must name at least two nodes; leave it out to run a cluster of one"
    );
    for member in &members {
        peer_port(member.port).with_context(|| format!("in --members, {member}"))?;
    }

    let address = find_self(settings, &members)?;
    let secret = settings.cluster_secret.as_deref().context(
        "a cluster needs a secret; set QUORATE_CLUSTER_SECRET to the same 16 or more characters \
         on every node, such as the output of `openssl rand -hex 16`",
    )?;
    let secret = secret.parse().map_err(|problem| anyhow!("QUORATE_CLUSTER_SECRET: {problem}"))?;
    Ok(Some(Placement { address, members, peer_port: peer_port(settings.port)?, secret }))
}

fn peer_port(port: u16) -> anyhow::Result<u16> {
    Address::peer_port(port).with_context(|| {
        format!("port {port} must be above 1000, since nodes talk on that port minus 1000")
    })
}

fn find_self(settings: &Settings, members: &[Address]) -> anyhow::Result<Address> {
    let list = members.iter().map(Address::to_string).collect::<Vec<_>>().join(",");
    if let Some(advertised) = &settings.advertise {
        ensure!(
            members.contains(advertised),
            "--members {list} does not include this node, {advertised}; \
             add it, or correct --advertise"
        );
        return Ok(advertised.clone());
    }

    let is_here = |member: &&Address| {
        let ips = || (member.host.as_str(), 0).to_socket_addrs().into_iter().flatten();
        member.port == settings.port && ips().any(|found| listens_on(settings.bind, found.ip()))
    };
    match members.iter().filter(is_here).collect::<Vec<_>>().as_slice() {
        [only] => Ok((*only).clone()),
        [] => bail!(
            "--members {list} does not include this node, which listens on {} port {}; add it, \
             correct --bind or --port, or say which member it is with --advertise",
            settings.bind,
            settings.port
        ),
        [one, another, ..] => bail!(
            "both {one} and {another} in --members lead to this node; \
             remove one, or say which member it is with --advertise"
        ),
    }
}

fn listens_on(bind: IpAddr, ip: IpAddr) -> bool {
    // Only this machine's own addresses can be bound to.
    ip == bind || (bind.is_unspecified() && UdpSocket::bind((ip, 0)).is_ok())
}
