//! A running cluster, as the client commands see it.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Context;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use reqwest::{Certificate, Client, Identity, Method, Request, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::connection::{Connection, Target};
use super::contexts::Contexts;
use super::credentials::Credentials;
use super::exit::{Exit, Failure, code_of};
use super::output;
use super::saved_logins::LoginSlot;
use super::servers::{Server, Servers};
use crate::api::read_pem;
use crate::api::shapes::{Code, Released};
use crate::config::Differ;
use crate::model::Address;

const CONNECT_TIME_MAX: Duration = Duration::from_secs(3);

/// For a request that may be repeated, with a second more for each megabyte. A node gives up sooner.
const ANSWER_TIME_MAX: Duration = Duration::from_secs(15);

const IDEMPOTENCY_KEY: &str = "Idempotency-Key";

#[derive(Clone)]
pub struct Remote {
    pub json: bool,
    /// Where `quorate login` saves its token for this cluster.
    pub login_slot: LoginSlot,
    show_secrets: bool,
    context: Option<String>,
    servers: Servers,
    /// The position of the node that answered last.
    current: Cell<usize>,
    credentials: Credentials,
    client: Client,
}

fn is_page(response: &Response) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/html"))
}

/// Trusts nobody. Looking for the system's authorities takes time, and fails where there are none.
pub fn plain_http() -> reqwest::ClientBuilder {
    https().tls_certs_only([])
}

pub fn https() -> reqwest::ClientBuilder {
    crate::runtime::install_crypto();
    reqwest::Client::builder().no_proxy()
}

fn tls_client(target: &Target) -> anyhow::Result<reqwest::ClientBuilder> {
    let mut client = https();
    if let Some(path) = &target.ca_cert {
        let authorities = Certificate::from_pem_bundle(&read_pem(path)?).context("--ca-cert")?;
        client = client.tls_certs_only(authorities);
    }
    if target.client_cert.is_some() {
        let files = target.client_cert.iter().chain(&target.client_key).map(|path| read_pem(path));
        let pem = files.collect::<Result<Vec<_>, _>>()?.join(&b'\n');
        client =
            client.identity(Identity::from_pem(&pem).context("--client-cert and --client-key")?);
    }
    Ok(client)
}

impl Remote {
    pub fn new(given: &Connection) -> anyhow::Result<Self> {
        let named = given.context.as_deref();
        let context = Contexts::load()?.select(named, given.target.servers.as_ref())?;
        let target = match &context {
            Some(context) => given.target.clone().filled_from(context.target.clone()),
            None => given.target.clone(),
        };
        let servers = target.servers.clone().unwrap_or_default();
        let login_slot = match &context {
            Some(context) => context.login_slot(),
            None => LoginSlot::of_servers(&servers),
        };
        let context = context.map(|it| it.name);
        // It may have been chosen long ago, or in another window.
        if let Some(name) = context.as_ref().filter(|_| named.is_none() && output::is_attended()) {
            eprintln!("using the context {}", output::escaped(name, &[]));
        }
        let uses_tls = servers.0.iter().any(|it| it.uses_tls);
        let client = if uses_tls { tls_client(&target)? } else { plain_http() };
        Ok(Self {
            json: given.json,
            show_secrets: given.show_secrets,
            credentials: Credentials::new(given, target.username, &login_slot)?,
            client: client.connect_timeout(CONNECT_TIME_MAX).build()?,
            current: Cell::new(0),
            login_slot,
            context,
            servers,
        })
    }

    pub fn report(&self, value: &impl Serialize, text: &str) -> anyhow::Result<()> {
        Ok(output::report(self.json, value, text)?)
    }

    pub fn report_all<T: Serialize, const N: usize>(
        &self,
        items: &[T],
        heading: &str,
        row: impl Fn(&T) -> [String; N],
    ) -> anyhow::Result<()> {
        Ok(output::report_all(self.json, items, heading, row)?)
    }

    /// The flag that leads another command to this cluster.
    pub fn flag(&self) -> String {
        match &self.context {
            Some(name) => format!("--context {name}"),
            None => format!("--server {}", self.servers),
        }
    }

    /// The node that answered last, or else the first.
    pub fn server(&self) -> &Server {
        &self.servers.0[self.current.get()]
    }

    /// One node of the same cluster, which is sent no credentials.
    pub fn sibling(&self, address: Option<Address>) -> Self {
        let address = address.unwrap_or_else(|| self.server().address.clone());
        let servers = Servers(vec![Server { address, ..*self.server() }]);
        Self { servers, current: 0.into(), ..self.with_token(None) }
    }

    /// The same nodes, with no other credentials than these.
    pub fn with_token(&self, token: Option<String>) -> Self {
        Self { credentials: self.credentials.only(token), ..self.clone() }
    }

    pub fn differ(&self) -> Differ {
        Differ::new(!self.show_secrets)
    }

    /// Asks a route that answers with diffs.
    pub async fn get_diffs<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
    ) -> anyhow::Result<T> {
        self.get(&format!("{path}?maskSecrets={}", !self.show_secrets), query).await
    }

    /// A request to `/quorate/v1/` and then `segments`.
    pub fn request(&self, method: Method, segments: &[&str]) -> anyhow::Result<RequestBuilder> {
        let mut url = self.server().url("/quorate/v1")?;
        url.path_segments_mut().ok().context("the URL has no path")?.extend(segments);
        self.request_to(method, url.path())
    }

    pub fn request_to(&self, method: Method, path: &str) -> anyhow::Result<RequestBuilder> {
        Ok(self.credentials.add_to(self.client.request(method, self.server().url(path)?)))
    }

    pub fn username(&self) -> &str {
        self.credentials.username()
    }

    pub fn password(&self) -> Option<&str> {
        self.credentials.password()
    }

    /// If a login is needed and missing, it asks for the password or says how to log in.
    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let request = request.build()?;
        let result = self.send_to_any(&request).await;
        if result.as_ref().err().and_then(code_of) != Some(Code::LoginNeeded) {
            return result;
        }
        let had_credentials = request.headers().contains_key(AUTHORIZATION);
        let trouble = match had_credentials {
            true if self.credentials.is_saved() => "your login has expired or been ended",
            true => return result,
            false if self.credentials.ask_for_password()? => {
                let again = RequestBuilder::from_parts(self.client.clone(), request);
                let again = self.credentials.add_to(again).build()?;
                return self.send_to_any(&again).await;
            }
            false => "you are not logged in",
        };
        let mut failure = Exit::Denied.because(format!(
            "{trouble}; run `quorate login {}`, or set QUORATE_PASSWORD or QUORATE_TOKEN",
            self.flag()
        ));
        failure.problem.code = Some(Code::LoginNeeded);
        Err(failure.into())
    }

    /// Goes on to the next node for as long as that cannot do anything twice. Fails with the last reason
    /// that a node has given, or else with why the last could not be reached.
    async fn send_to_any(&self, request: &Request) -> anyhow::Result<Response> {
        let may_repeat =
            request.method() == Method::GET || request.headers().contains_key(IDEMPOTENCY_KEY);
        let (mut tries_left, mut is_in_doubt) = (self.servers.0.len(), false);
        let mut refusal = None;
        loop {
            let mut failure = match self.try_current(request, may_repeat).await? {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            match failure.exit {
                Exit::Unavailable => {}
                // Each node is then asked once more.
                Exit::Unknown if may_repeat => {
                    tries_left += if is_in_doubt { 0 } else { self.servers.0.len() };
                    is_in_doubt = true;
                }
                Exit::Denied if is_in_doubt => tries_left = 1,
                _ => return Err(failure.into()),
            }
            tries_left -= 1;
            if tries_left == 0 {
                if !failure.is_answer && failure.exit == Exit::Unavailable {
                    failure = refusal.unwrap_or(failure);
                }
                if is_in_doubt && failure.exit != Exit::Unknown {
                    failure = Exit::Unknown
                        .because(format!("the change may or may not have been made: {failure}"));
                }
                return Err(failure.into());
            }
            if failure.is_answer {
                refusal = Some(failure);
            }
            self.move_on();
        }
    }

    pub fn move_on(&self) {
        self.current.set((self.current.get() + 1) % self.servers.0.len());
    }

    async fn try_current(
        &self,
        request: &Request,
        may_repeat: bool,
    ) -> anyhow::Result<Result<Response, Failure>> {
        let (server, url) = (self.server(), request.url());
        let mut copy = request.try_clone().context("the request is a stream")?;
        *copy.url_mut() = server.url(url.path())?;
        copy.url_mut().set_query(url.query());

        let megabytes =
            request.body().and_then(|body| body.as_bytes()).map_or(0, <[u8]>::len) >> 20;
        let patience = if may_repeat {
            ANSWER_TIME_MAX + Duration::from_secs(megabytes as u64)
        } else {
            Duration::MAX
        };
        let (is_unsent, cause) = match timeout(patience, self.client.execute(copy)).await {
            // Such as the login page of a proxy.
            Ok(Ok(response)) if response.status().is_success() && is_page(&response) => {
                let reason = format!(
                    "{server} answered with a web page, and not as quorate does; check --server"
                );
                return Ok(Err(Exit::Unavailable.because(reason)));
            }
            Ok(Ok(response)) if response.status().is_success() => return Ok(Ok(response)),
            Ok(Ok(response)) => {
                let mut failure = Failure::of(response, server).await;
                if failure.exit == Exit::Unknown && request.method() == Method::GET {
                    failure.exit = Exit::Unavailable;
                }
                return Ok(Err(failure));
            }
            Ok(Err(error)) => {
                (error.is_connect(), anyhow::Error::from(error).root_cause().to_string())
            }
            Err(_) => (false, "it does not answer".into()),
        };
        Ok(Err(match is_unsent || request.method() == Method::GET {
            true => Exit::Unavailable
                .because(format!("cannot reach {server}: {cause}; choose a node with --server")),
            false => Exit::Unknown.because(format!(
                "cannot reach {server}: {cause}; the change may or may not have been made"
            )),
        }))
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        let answer = self.send(request).await?.json().await.map_err(reqwest::Error::without_url);
        answer.with_context(|| format!("{} did not answer as quorate does", self.server()))
    }

    /// `path` has no text of the user's.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
    ) -> anyhow::Result<T> {
        self.json(self.request_to(Method::GET, &format!("/quorate/v1/{path}"))?.query(query)).await
    }

    /// For a change that may be sent again. `path` has no text of the user's.
    pub async fn repeatable<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        let request = self.request_to(method, &format!("/quorate/v1/{path}"))?.json(body);
        self.json(request.header(IDEMPOTENCY_KEY, format!("{:032x}", rand::random::<u128>()))).await
    }

    /// Makes a release at most once, through however many nodes. Returns its revision.
    pub async fn release(&self, path: &str, body: &impl Serialize) -> anyhow::Result<u64> {
        let Released { revision, unchecked, .. } =
            self.repeatable(Method::POST, path, body).await?;
        unchecked.iter().for_each(output::warn_of_unchecked);
        Ok(revision)
    }
}
