//! Reading a Nacos 1, 2 or 3, or an r-nacos.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, bail};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, Client, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::options::Migrate;
use super::origin::{Accounts, BETA, Item, Origin, Space};
use crate::api::read_pem;
use crate::cli::exit::Exit;
use crate::cli::remote::{https, plain_http};
use crate::model::ConfigKey;

/// Small, since most servers send the contents along.
const PAGE_SIZE: usize = 100;
/// Of services, instances and accounts.
const ROWS_PAGE_SIZE: usize = 500;
const REQUEST_TIME_MAX: Duration = Duration::from_secs(120);

pub struct Source {
    client: Client,
    base: String,
    login: Option<[(&'static str, String); 2]>,
    token: RefCell<Option<String>>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Version 1 or 2.
    Nacos,
    Nacos3,
    RNacos,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    total_count: usize,
    page_items: Vec<Item>,
}

impl Source {
    pub async fn open(options: &Migrate) -> anyhow::Result<Self> {
        let from = options.from.trim();
        let url =
            Url::parse(&if from.contains("://") { from.into() } else { format!("http://{from}") });
        let mut url = url.context("--from is not a URL")?;
        if !url.username().is_empty() || url.password().is_some() {
            bail!("--from has a login in it; use --from-username and QUORATE_FROM_PASSWORD");
        }
        url.set_fragment(None);
        url.set_query(None);
        if url.path() == "/" && !from.ends_with("//") {
            url.set_path("/nacos");
        }
        let mut client = if url.scheme() == "https" { https() } else { plain_http() };
        if let Some(path) = &options.from_ca_cert {
            client = client.tls_certs_only(
                Certificate::from_pem_bundle(&read_pem(path)?).context("--from-ca-cert")?,
            );
        }
        // A password is sent nowhere else.
        let client =
            client.redirect(reqwest::redirect::Policy::none()).timeout(REQUEST_TIME_MAX).build()?;
        let login = options.from_password.as_ref().map(|password| {
            [
                ("username", options.from_username.trim().into()),
                ("password", password.trim_end_matches(['\r', '\n']).into()),
            ]
        });
        let base = url.as_str().trim_end_matches('/').into();
        let mut source = Self { client, base, login, token: None.into(), kind: Kind::RNacos };
        source.log_in().await?;
        for (kind, path) in
            [(Kind::Nacos, "v1/console/server/state"), (Kind::Nacos3, "v3/admin/core/state")]
        {
            let state: Value =
                source.send(source.get(path)).await?.json().await.unwrap_or_default();
            if state["version"].is_string() || state["data"]["version"].is_string() {
                source.kind = kind;
                break;
            }
        }
        Ok(source)
    }

    pub fn is_nacos_3(&self) -> bool {
        self.kind == Kind::Nacos3
    }

    pub fn has_service_catalog(&self) -> bool {
        self.kind != Kind::RNacos
    }

    /// Every version has this route.
    async fn log_in(&self) -> anyhow::Result<()> {
        let Some(form) = &self.login else { return Ok(()) };
        let response =
            self.send(self.client.post(format!("{}/v1/auth/login", self.base)).form(form)).await?;
        let (status, answer) =
            (response.status(), response.json::<Value>().await.unwrap_or_default());
        let refused = || {
            Exit::Denied.because(format!(
                "{} refused the login with {status}; check --from, \
                 --from-username and QUORATE_FROM_PASSWORD",
                self.base
            ))
        };
        self.token.replace(Some(answer["accessToken"].as_str().ok_or_else(refused)?.into()));
        Ok(())
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}/{path}", self.base))
    }

    /// An error has no URL, since that has the token.
    async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let request = request.query(&[("accessToken", self.token.borrow().clone())]);
        request.send().await.map_err(|error| {
            let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
            Exit::Unavailable
                .because(format!("cannot reach {}: {cause}; check --from", self.base))
                .into()
        })
    }

    /// `None` for 404. A token may expire in a long run, so it logs in again once.
    async fn ask(&self, path: &str, query: &[(&str, &str)]) -> anyhow::Result<Option<Response>> {
        let mut response = self.send(self.get(path).query(query)).await?;
        if response.status() == StatusCode::FORBIDDEN && self.login.is_some() {
            self.log_in().await?;
            response = self.send(self.get(path).query(query)).await?;
        }
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::OK => Ok(Some(response)),
            StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => Err(Exit::Denied
                .because(format!(
                    "{} refused to be read; set QUORATE_FROM_PASSWORD to an admin's",
                    self.base
                ))
                .into()),
            status => bail!(
                "{}/{path} answered {status}: {:.200}",
                self.base,
                response.text().await.unwrap_or_default().trim()
            ),
        }
    }

    /// What it answers, out of its envelope if it has one. `None` if that is nothing.
    pub async fn read<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> anyhow::Result<Option<T>> {
        let Some(response) = self.ask(path, query).await? else { return Ok(None) };
        let bytes = response.bytes().await.map_err(reqwest::Error::without_url)?;
        let unlike = || format!("{}/{path} does not answer as Nacos does; check --from", self.base);
        let answer = if bytes.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&bytes).with_context(unlike)?
        };
        match answer["code"].as_u64() {
            None => Option::deserialize(answer).with_context(unlike),
            Some(0 | 200) => Option::deserialize(&answer["data"]).with_context(unlike),
            Some(code) => bail!(
                "{}/{path} failed with code {code}: {:.200}",
                self.base,
                answer["message"].to_string()
            ),
        }
    }

    /// The items of all pages, from the route of Nacos 1 and 2 or that of Nacos 3.
    pub async fn pages(
        &self,
        paths: [&str; 2],
        query: &[(&str, &str)],
    ) -> anyhow::Result<Vec<Value>> {
        let (mut all, size) = (Vec::new(), ROWS_PAGE_SIZE.to_string());
        for number in (1..).map(|number: u32| number.to_string()) {
            let query = [query, &[("pageNo", number.as_str()), ("pageSize", &size)]].concat();
            let page: Value =
                self.read(paths[usize::from(self.is_nacos_3())], &query).await?.unwrap_or_default();
            let items = ["serviceList", "list", "pageItems"]
                .into_iter()
                .find_map(|field| page.get(field))
                .unwrap_or(&page)
                .as_array()
                .cloned()
                .unwrap_or_default();
            // A route that answers a bare array knows no pages.
            let is_last = items.len() < ROWS_PAGE_SIZE || page.is_array();
            all.extend(items);
            if is_last {
                break;
            }
        }
        Ok(all)
    }

    /// `None` from an r-nacos, whose users are those of its console.
    pub async fn accounts(&self) -> anyhow::Result<Option<Accounts>> {
        if self.kind == Kind::RNacos {
            return Ok(None);
        }
        Ok(Some(Accounts {
            users: self.account_rows("user").await?,
            roles: self.account_rows("role").await?,
            permissions: self.account_rows("permission").await?,
            is_nacos_3: self.is_nacos_3(),
        }))
    }

    async fn account_rows<T: DeserializeOwned>(&self, noun: &str) -> anyhow::Result<Vec<T>> {
        let (old, new) = (format!("v1/auth/{noun}s"), format!("v3/auth/{noun}/list"));
        let rows = self.pages([old.as_str(), new.as_str()], &[("search", "accurate")]).await?;
        // The parser's own message could quote a hash.
        let rows = serde_json::from_value::<Vec<T>>(Value::Array(rows)).ok();
        rows.with_context(|| format!("{} does not list its {noun}s as Nacos does", self.base))
    }

    /// Those that were made, and those that only have configs.
    pub async fn namespaces(&self) -> anyhow::Result<Vec<Space>> {
        let path = if self.kind == Kind::Nacos3 {
            "v3/admin/core/namespace/list"
        } else {
            "v1/console/namespaces"
        };
        let missing = || {
            format!(
                "{}/{path} is not there; --from needs the port that \
                 clients use, and their context path",
                self.base
            )
        };
        let mut spaces: Vec<Space> = self.read(path, &[]).await?.with_context(missing)?;
        if self.kind == Kind::RNacos {
            return Ok(spaces);
        }
        for space in spaces.iter_mut().filter(|it| {
            self.kind == Kind::Nacos && it.description.is_none() && !it.tenant.is_empty()
        }) {
            let whole: Option<Space> =
                self.read(path, &[("show", "all"), ("namespaceId", &space.tenant)]).await?;
            space.description = whole.and_then(|it| it.description);
        }
        let mut tenants = BTreeSet::new();
        self.list("blur", "*", |item| _ = tenants.insert(item.tenant.unwrap_or_default())).await?;
        let has_blank = tenants.remove("");
        // To Nacos 1, `public` is another tenant than the blank one. Here they are the same.
        if self.kind == Kind::Nacos && !has_blank && tenants.contains(ConfigKey::DEFAULT_NAMESPACE)
        {
            for blank in spaces.iter_mut().filter(|it| it.tenant.is_empty()) {
                blank.tenant = ConfigKey::DEFAULT_NAMESPACE.into();
            }
        }
        for tenant in tenants {
            if spaces.iter().all(|it| it.tenant != tenant) {
                let is_shadowed = spaces.iter().any(|it| it.id() == tenant);
                spaces.push(Space { tenant, is_shadowed, ..Space::default() });
            }
        }
        Ok(spaces)
    }

    /// Returns how many there should have been.
    async fn list(
        &self,
        search: &str,
        tenant: &str,
        mut visit: impl FnMut(Item),
    ) -> anyhow::Result<usize> {
        let path =
            if self.kind == Kind::Nacos3 { "v3/admin/cs/config/list" } else { "v1/cs/configs" };
        let (size, mut number) = (PAGE_SIZE.to_string(), 0);
        loop {
            number += 1;
            let paging = [("search", search), ("pageSize", &size), ("pageNo", &number.to_string())];
            let page: Page = self
                .read(path, &[self.key(tenant, "", ""), paging].concat())
                .await?
                .context("the source cannot list configs")?;
            let is_last = page.page_items.is_empty() || number * PAGE_SIZE >= page.total_count;
            page.page_items.into_iter().for_each(&mut visit);
            if is_last {
                return Ok(page.total_count);
            }
        }
    }

    fn key<'a>(
        &self,
        tenant: &'a str,
        group: &'a str,
        data_id: &'a str,
    ) -> [(&'a str, &'a str); 3] {
        let [tenant_word, group_word] = if self.kind == Kind::Nacos3 {
            ["namespaceId", "groupName"]
        } else {
            ["tenant", "group"]
        };
        [(tenant_word, tenant), (group_word, group), ("dataId", data_id)]
    }

    /// Afterwards, a detail is `None` only if this kind of server never gives it out.
    fn with_blanks(&self, mut item: Item) -> Item {
        let Item { desc, app_name, config_tags, r#use, effect, schema, .. } = &mut item;
        let given = match self.kind {
            Kind::Nacos => vec![desc, app_name, config_tags, r#use, effect, schema],
            Kind::Nacos3 => vec![desc, app_name, config_tags],
            Kind::RNacos => vec![desc],
        };
        for detail in given {
            detail.get_or_insert_default();
        }
        item
    }

    /// r-nacos gives only the content, whose media type tells some types apart.
    async fn plain_config(
        &self,
        key: &[(&str, &str)],
        listed: &Item,
    ) -> anyhow::Result<Option<Item>> {
        let Some(response) = self.ask("v1/cs/configs", key).await? else { return Ok(None) };
        let header =
            |name| response.headers().get(name).and_then(|it| it.to_str().ok()).map(String::from);
        let (media_type, md5) =
            (header(CONTENT_TYPE.as_str()).unwrap_or_default(), header("content-md5"));
        let r#type =
            ["json", "xml", "html"].into_iter().find(|it| media_type.contains(it)).map(Into::into);
        let content =
            String::from_utf8(response.bytes().await.map_err(reqwest::Error::without_url)?.into())?;
        Ok(Some(Item {
            content: Some(content),
            md5: md5.or(listed.md5.clone()),
            r#type,
            ..listed.clone()
        }))
    }
}

impl Origin for Source {
    fn name(&self) -> &'static str {
        match self.kind {
            Kind::Nacos | Kind::Nacos3 => "Nacos",
            Kind::RNacos => "r-nacos",
        }
    }

    fn never_gives(&self) -> &'static str {
        match self.kind {
            Kind::Nacos => "history, variants for a tag, and betas without a main config",
            Kind::Nacos3 => {
                "history, variants for a tag, betas without a main config, and use, effect and schema"
            }
            Kind::RNacos => {
                "history, users, persistent instances, the settings of services, and the types yaml, toml and properties, \
                 which follow from the extension instead"
            }
        }
    }

    /// Nacos's pages have no order, so they are read again if some config is missing.
    async fn configs(&self, space: &Space) -> anyhow::Result<Vec<Item>> {
        for _ in 0..3 {
            let mut all = BTreeMap::new();
            let add = |item: Item| {
                _ = all.insert(
                    (item.group.clone(), item.data_id.clone()),
                    Item { content: None, ..item },
                );
            };
            if self.list("accurate", &space.tenant, add).await? == all.len() {
                return Ok(all.into_values().collect());
            }
        }
        bail!(
            "the pages of {} do not add up, so configs are coming \
             and going; try again when it is quiet",
            space.id()
        )
    }

    async fn variants(&self, space: &Space, listed: &Item) -> anyhow::Result<Vec<Item>> {
        let key = self.key(&space.tenant, &listed.group, &listed.data_id);
        let with = |more| [&key[..], &[more]].concat();
        let (main, mut beta): (Option<Item>, Option<Item>) = match self.kind {
            Kind::Nacos => (
                self.read("v1/cs/configs", &with(("show", "all"))).await?,
                self.read("v1/cs/configs", &with(("beta", "true"))).await?,
            ),
            Kind::Nacos3 => (
                self.read("v3/admin/cs/config", &key).await?,
                self.read("v3/admin/cs/config/beta", &key).await?,
            ),
            Kind::RNacos => (self.plain_config(&key, listed).await?, None),
        };
        if let Some(Item { beta_ips, gray_rule: Some(rule), .. }) = &mut beta {
            *beta_ips = serde_json::from_str::<Value>(rule)?["expr"].as_str().map(Into::into);
        }
        let Some(main) = main else { return Ok(Vec::new()) };
        let beta = beta.map(|beta| Item { variant: BETA.into(), ..beta });
        Ok([main].into_iter().chain(beta).map(|it| self.with_blanks(it)).collect())
    }
}
