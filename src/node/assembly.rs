//! Starting a node: its replica, its peer port, and the operations of all domains.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use super::command::Command;
use super::load::LoadBoard;
use super::monitor::Monitor;
use super::operator::Operator;
use super::parts::discard_abandoned;
use super::state::State;
use crate::auth::sso::{DirectoryLogins, Exchanges, ExternalUsers, OidcLogins, SsoOptions};
use crate::auth::{
    AccessLog, Accounts, Authenticator, Caller, FirstAdmin, LogTarget, LoginPolicy, Logins,
};
use crate::cache::keep_files;
use crate::cluster::{
    Connection, Host, Identity, Lane, MemberRequest, PeerServer, Peers, Prober, Secret,
};
use crate::config::{ConfigServices, Retention, expire_regularly};
use crate::context::{AddressPolicy, Context};
use crate::model::{Address, Error, PasswordHash, Unavailable};
use crate::namespace::NamespaceService;
use crate::naming::{Discovery, ServiceCatalog};
use crate::raft::{LogStore, Replica, ReplicaOptions, Tasks};
use crate::runtime::TcpListener;
use crate::store::Note;
use crate::webhook::{Webhooks, deliver_all};
use anyhow::bail;
use futures::TryFutureExt;

pub struct NodeOptions {
    pub address: Address,
    /// `None` for a cluster of one.
    pub cluster: Option<ClusterOptions>,
    /// How much of the applied log to keep for followers that fall behind.
    pub log_bytes_kept: u64,
    pub verify_interval: Duration,
    pub feature_level: u32,
    pub logins: LoginPolicy,
    pub sso: SsoOptions,
    pub access_log: LogTarget,
    pub listeners_max: usize,
    pub stale_reads_without_quorum: bool,
    pub retention: Retention,
    pub expiry_interval: Duration,
    pub discovery_grace: Duration,
    /// For probes, rollout checks and webhooks.
    pub address_policy: AddressPolicy,
}

pub struct ClusterOptions {
    /// Sorted, and including this node. Empty if there is a `seed` instead.
    pub listed: Vec<Address>,
    /// A node of the cluster to join.
    pub seed: Option<Address>,
    /// `false` to join as a learner and stay one.
    pub may_vote: bool,
    /// The first is this node's own. Any of them is accepted from others.
    pub secrets: Vec<Secret>,
    pub listener: TcpListener,
}

/// All that a protocol can ask for.
pub struct Node {
    pub replica: Arc<Replica<Command>>,
    pub context: Arc<Context>,
    pub auth: Arc<Authenticator>,
    pub accounts: Arc<Accounts>,
    pub logins: Logins,
    pub sso: Sso,
    pub namespaces: NamespaceService,
    pub configs: ConfigServices,
    pub discovery: Arc<Discovery>,
    pub catalog: ServiceCatalog,
    pub webhooks: Webhooks,
    pub operator: Operator,
    pub load: Arc<LoadBoard>,
    pub monitor: Arc<Monitor>,
    _handlers: Handlers,
}

/// The ways in through identity providers.
pub struct Sso {
    pub oidc: Option<OidcLogins>,
    pub has_ldap: bool,
    pub exchanges: Exchanges,
}

/// Drops the handlers of peer calls with the node. They would keep the database open.
struct Handlers(Arc<Peers>);

impl Drop for Handlers {
    fn drop(&mut self) {
        self.0.unregister_all();
    }
}

impl Node {
    pub async fn start(
        options: NodeOptions,
        state: Arc<State>,
        tasks: &mut Tasks,
    ) -> anyhow::Result<Arc<Self>> {
        let store = || state.store.clone();
        if let Some(reason) = store().note::<Option<String>>(Note::Unfit)?.flatten() {
            bail!("this data directory cannot be used: {reason}");
        }
        let identity = Arc::new(Identity::load(store(), options.address, options.feature_level)?);
        let peers = Arc::new(match &options.cluster {
            Some(it) => Peers::new(identity, &it.secrets, it.listed.clone(), it.seed.clone())?,
            None => Peers::new(identity, &[Secret::random()], Vec::new(), None)?,
        });
        let log = LogStore::open(store(), options.log_bytes_kept)?;
        let (turnovers, may_vote) =
            (log.turnovers(), options.cluster.as_ref().map(|it| it.may_vote));
        let raft_options = ReplicaOptions { may_vote, verify_interval: options.verify_interval };
        let replica =
            Replica::new(raft_options, state.clone(), log, peers.clone(), store()).await?;

        let context = Arc::new(Context::new(
            replica.clone(),
            store(),
            options.stale_reads_without_quorum,
            options.address_policy,
        ));
        let log = AccessLog::start(options.access_log)?;
        let (auth, sso) = start_auth(&context, &state, options.logins, options.sso, log, tasks);
        let discovery =
            Discovery::start(auth.clone(), state.registry.clone(), options.discovery_grace, tasks)?;
        let node = Arc::new(Self::assemble(
            replica.clone(),
            auth.clone(),
            sso,
            discovery,
            &state,
            options.listeners_max,
        ));

        let mut listed = None;
        if let Some(cluster) = options.cluster {
            let (prober, host) = (
                Arc::new(Prober { peers: peers.clone() }),
                PeerHost {
                    replica: replica.clone(),
                    first_admin: FirstAdmin { auth: auth.clone() },
                },
            );
            let server = Arc::new(PeerServer { peers, prober: prober.clone(), host });
            tasks.spawn(server.serve_peers(cluster.listener));
            tasks.spawn(prober.clone().run_probes());
            prober.first_probe().await;
            listed = Some(cluster.listed);
        }
        replica.start(listed, tasks).await?;
        tasks.spawn(keep_files(state.cache.clone()).err_into());
        tasks.spawn(node.configs.usage.clone().save_regularly());
        tasks.spawn(node.configs.driver.clone().drive_all());
        tasks.spawn(deliver_all(context.clone(), state.webhooks.clone()));
        tasks.spawn(discard_abandoned(context.clone(), state.uploads.clone()));
        tasks.spawn(expire_regularly(
            context,
            turnovers,
            options.retention,
            options.expiry_interval,
        ));
        tasks.spawn(FirstAdmin { auth }.apply_admin_resets());
        tasks.spawn(async move { Err(state.store.wait_for_damage().await.into()) });
        Ok(node)
    }

    /// Why another node would do more for a gRPC client, if that is known.
    pub fn reason_to_leave(&self, is_for_discovery: bool) -> Option<Unavailable> {
        self.context
            .reason_to_leave()
            .filter(|_| !(is_for_discovery && self.discovery.outlasts_outage()))
    }

    fn assemble(
        replica: Arc<Replica<Command>>,
        auth: Arc<Authenticator>,
        sso: Sso,
        discovery: Arc<Discovery>,
        state: &State,
        listeners_max: usize,
    ) -> Self {
        let (accounts, load) =
            (Arc::new(Accounts { auth: auth.clone() }), LoadBoard::new(auth.context.clone()));
        let State { cache, configs, namespaces, registry, webhooks, .. } = state;
        Self {
            logins: Logins { auth: auth.clone(), accounts: accounts.clone() },
            namespaces: NamespaceService {
                auth: auth.clone(),
                state: namespaces.clone(),
                cache: cache.clone(),
            },
            configs: ConfigServices::new(
                &auth,
                cache,
                configs,
                namespaces,
                registry,
                listeners_max,
            ),
            catalog: ServiceCatalog::new(discovery.clone()),
            discovery,
            webhooks: Webhooks { auth: auth.clone(), queues: webhooks.clone() },
            operator: Operator::new(replica.clone(), auth.clone()),
            monitor: Monitor::new(replica.clone(), auth.clone(), cache.clone(), load.clone()),
            context: auth.context.clone(),
            _handlers: Handlers(replica.core.peers.clone()),
            replica,
            auth,
            accounts,
            load,
            sso,
        }
    }

    /// Turns logins on or off, and waits for every reachable node to apply it. Returns the others.
    pub async fn switch_logins(
        &self,
        caller: &Caller,
        is_on: bool,
        admin_password: Option<String>,
    ) -> Result<Vec<String>, Error> {
        match is_on {
            true => self.logins.enable_logins(caller, admin_password).await?,
            false => self.logins.disable_logins(caller).await?,
        }
        Ok(self.configs.queries.await_members().await)
    }
}

fn start_auth(
    context: &Arc<Context>,
    state: &State,
    policy: LoginPolicy,
    SsoOptions { roles, lifetime, authorities, oidc, ldap }: SsoOptions,
    log: Arc<AccessLog>,
    tasks: &mut Tasks,
) -> (Arc<Authenticator>, Sso) {
    let (context, access, has_ldap) = (context.clone(), state.access.clone(), ldap.is_some());
    let users =
        ExternalUsers { context: context.clone(), access: access.clone(), roles: roles.clone() };
    let directory = ldap.map(|options| DirectoryLogins::new(options, users.clone()));
    tasks.extend(directory.clone().map(DirectoryLogins::follow_directory));
    let auth = Arc::new(Authenticator::new(context, access, policy, log, roles, directory));
    let exchanges = Exchanges::new(auth.clone(), lifetime, authorities.clone());
    let oidc = oidc.map(|it| OidcLogins::new(auth.clone(), users, it, lifetime, authorities));
    (auth, Sso { oidc, has_ldap, exchanges })
}

/// Gives the peer port's connections to the replica, and its resets of the admin to `auth/`.
struct PeerHost {
    replica: Arc<Replica<Command>>,
    first_admin: FirstAdmin,
}

impl Host for PeerHost {
    async fn carry(&self, lane: Lane, connection: Connection) -> io::Result<()> {
        self.replica.inbound.carry(lane, connection).await
    }

    async fn admit(&self, request: MemberRequest) -> anyhow::Result<()> {
        Ok(self.replica.members.take_application(request).await?)
    }

    async fn check_serving(&self) -> anyhow::Result<()> {
        Ok(self.replica.barrier.catch_up().await?)
    }

    async fn reset_admin(&self, hash: PasswordHash, from: IpAddr) -> anyhow::Result<()> {
        self.first_admin.reset(hash, from).await
    }
}
