//! Listings and searches.

use serde_json::{Value, json};

use crate::api::nacos::backlog;
use crate::api::nacos::call::Call;
use crate::api::nacos::dialect::Dialect;
use crate::api::nacos::paging::Paging;
use crate::api::nacos::refusal::Answer;
use crate::api::nacos::shapes::{array, merged, names, summary};
use crate::config::{Filter, Found};
use crate::model::{ConfigKey, Error, Invalid, Pattern};

pub async fn search(mut call: Call) -> Answer {
    let (dialect, tenant, params) = (call.dialect, call.tenant()?, &mut call.params);
    let name = match params.take_filled("search")?.as_deref() {
        None | Some("blur") => Pattern::wild,
        Some("accurate") => Pattern::Exact,
        Some(_) => return Err(Invalid::new("search", "it must be accurate or blur").into()),
    };
    let filter = Filter {
        namespace: name(ConfigKey::namespace_spelled(&tenant).into()),
        group: params.take_pattern("group", name)?,
        data_id: params.take_pattern("dataId", name)?,
        app_name: params.take_pattern("appName", name)?,
        tags: params.take_list("config_tags")?.into_iter().map(Pattern::Exact).collect(),
        types: params.take_list("types")?,
        content: params.take_pattern("config_detail", Pattern::wild)?,
        reader: None,
    };
    let paging = Paging::take(params, usize::MAX)?;

    let page = call
        .api
        .node
        .configs
        .search
        .search(&call.caller, filter, paging.positions(), dialect != Dialect::V3)
        .await?;
    backlog::build(&call.api, weight(&page.items), || {
        let page = paging.show(page, |found| item(dialect, &tenant, &found));
        // v2 has no envelope here.
        Ok(if dialect == Dialect::V2 { Dialect::V1 } else { dialect }.bare(page))
    })
}

pub async fn whole_namespace(mut call: Call) -> Answer {
    let (dialect, tenant) = (call.dialect, call.tenant()?);
    let namespace = Pattern::Exact(ConfigKey::namespace_spelled(&tenant).into());
    let filter = Filter { namespace, ..Filter::default() };
    let all =
        match call.api.node.configs.search.search(&call.caller, filter, 0..usize::MAX, false).await
        {
            Err(Error::Invalid(_)) => Err(Invalid::new(
                "tenant",
                "it has too many configs for one answer; search by pages",
            ))?,
            page => page?.items,
        };
    backlog::build(&call.api, weight(&all), || {
        let dated = |found: &Found| {
            merged([
                item(dialect, &tenant, found),
                json!({ "lastModified": found.config.author.at.0 }),
            ])
        };
        Ok(dialect.bare(array(all.iter().map(dated))))
    })
}

/// About how many bytes the items take as JSON.
fn weight(items: &[Found]) -> usize {
    items.iter().map(|found| 512 + found.content.as_ref().map_or(0, |it| it.len())).sum()
}

fn item(dialect: Dialect, tenant: &str, Found { key, config, content }: &Found) -> Value {
    merged([names(dialect, key, tenant), summary(config, content.as_ref())])
}
