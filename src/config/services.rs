//! Puts together the operations on configs.

use std::sync::Arc;

use super::batch::SharedReceipts;
use super::history::History;
use super::import::Imports;
use super::journal::Journal;
use super::listen::Listening;
use super::listener_query::ListenerQueries;
use super::releases::Releases;
use super::rollback::Rollbacks;
use super::search::Search;
use super::service::ConfigService;
use super::syntax_check::SyntaxCheck;
use super::transfer::Transfers;
use super::watch::ReleaseWatches;
use crate::auth::Authenticator;
use crate::cache::Cache;
use crate::namespace::Namespaces;
use crate::store::Mirror;

pub struct ConfigServices {
    pub service: ConfigService,
    pub history: History,
    pub journal: Journal,
    pub search: Search,
    pub releases: Arc<Releases>,
    pub rollbacks: Rollbacks,
    pub imports: Arc<Imports>,
    pub transfers: Transfers,
    pub listening: Listening,
    pub watches: Arc<ReleaseWatches>,
    pub queries: Arc<ListenerQueries>,
    pub syntax: Arc<SyntaxCheck>,
}

impl ConfigServices {
    pub fn new(
        auth: &Arc<Authenticator>,
        cache: &Arc<Cache>,
        receipts: SharedReceipts,
        namespaces: Arc<Mirror<Namespaces>>,
        listeners_max: usize,
    ) -> Self {
        let (context, auth, cache) = (|| auth.context.clone(), || auth.clone(), || cache.clone());
        let queries = ListenerQueries::new(context(), auth(), cache());
        let syntax = Arc::new(SyntaxCheck::new(auth(), namespaces, queries.clone()));
        let releases =
            Arc::new(Releases { auth: auth(), cache: cache(), receipts, syntax: syntax.clone() });
        let imports = Arc::new(Imports {
            context: context(),
            auth: auth(),
            cache: cache(),
            syntax: syntax.clone(),
        });
        Self {
            service: ConfigService { auth: auth(), cache: cache(), syntax: syntax.clone() },
            history: History { context: context(), auth: auth() },
            journal: Journal { context: context(), auth: auth(), queries: queries.clone() },
            search: Search { context: context(), auth: auth(), cache: cache() },
            rollbacks: Rollbacks::new(context(), auth(), releases.clone(), syntax.clone()),
            transfers: Transfers::new(context(), auth(), cache(), imports.clone()),
            listening: Listening::new(context(), auth(), cache(), listeners_max),
            watches: ReleaseWatches::new(context(), auth()).into(),
            releases,
            imports,
            queries,
            syntax,
        }
    }
}
