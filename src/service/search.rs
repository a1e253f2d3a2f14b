//! Listings and searches, in the order of the keys.

use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use bytes::Bytes;

use super::{Caller, Error, Service};
use crate::model::{Config, ConfigKey, Family, Filter, Invalid, Page, limits};
use crate::store::View;

/// What an item counts towards the size of a page, besides its content.
const ITEM_BYTES: usize = 256;

pub struct Found {
    pub key: ConfigKey,
    pub config: Arc<Config>,
    pub content: Option<Bytes>,
}

type Matches = Page<(ConfigKey, Arc<Config>)>;

impl Service {
    /// The main variants at the `wanted` positions among those that match. A listing of a
    /// namespace or a group costs only its page; any other search reads the whole namespace,
    /// and so does a listing for a caller who may read only a part of it.
    pub async fn search(
        &self,
        caller: &Caller,
        mut filter: Filter,
        wanted: Range<usize>,
        with_contents: bool,
    ) -> Result<Page<Found>, Error> {
        filter.reader = Some(self.catch_up_for(caller).await?.rights().clone());
        let most = 1 + limits::PAGE_BYTES_MAX / ITEM_BYTES;
        let wanted = wanted.start..wanted.end.min(wanted.start.saturating_add(most));
        if !filter.is_listing() {
            let search =
                move |view: &View| fill(view, scan(view, &filter, &wanted)?, with_contents);
            return self.query(&self.scans, search).await;
        }

        let (cache, store) = (self.cache.clone(), self.store.clone());
        let list = move || {
            let matches = cache.catalog().list(&filter.prefix(), &wanted);
            // Second, because the store is written first: it then has all that the catalog names.
            fill(&store.view()?, matches, with_contents)
        };
        self.lookups.run(list).await?
    }
}

fn scan(view: &View, filter: &Filter, wanted: &Range<usize>) -> io::Result<Matches> {
    let mut matches = Page::empty();
    view.scan_configs(&filter.prefix(), None, |key, family| {
        if let Some(config) = matching(view, filter, &key, &family)? {
            matches.offer(wanted, (key, config));
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(matches)
}

pub(super) fn matching(
    view: &View,
    filter: &Filter,
    key: &ConfigKey,
    family: &Family,
) -> io::Result<Option<Arc<Config>>> {
    let Some(config) = family.main().filter(|config| filter.admits(key, config)) else {
        return Ok(None);
    };
    let has_text =
        |content: Bytes| str::from_utf8(&content).is_ok_and(|it| filter.content.matches(it));
    Ok((filter.content.is_any() || has_text(view.content(config)?)).then(|| config.clone()))
}

fn fill(view: &View, matches: Matches, with_contents: bool) -> Result<Page<Found>, Error> {
    let mut bytes = 0;
    let items = matches.items.into_iter().map(|(key, config)| {
        let content = with_contents.then(|| view.content(&config)).transpose()?;
        bytes += ITEM_BYTES + content.as_ref().map_or(0, Bytes::len);
        if bytes > limits::PAGE_BYTES_MAX {
            let problem = format!("the page would be over {} bytes long", limits::PAGE_BYTES_MAX);
            return Err(Invalid::new("pageSize", problem).into());
        }
        Ok(Found { key, config, content })
    });
    Ok(Page { items: items.collect::<Result<_, Error>>()?, total: matches.total })
}
