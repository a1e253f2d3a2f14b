//! The one way to a handler. A route is a row of a table, and a row cannot be written without
//! saying [`Who`] may call it.

use std::future::ready;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on_service};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::metrics::Timer;
use super::state::Api;
use crate::auth::{Credentials, Who};
use crate::model::{Hidden, Invalid};

/// A handler. It needs a [`Caller`](crate::auth::Caller) for that [`Who`] to reach any data.
type Gated = Arc<dyn Fn(Arc<Api>, Who, Request) -> BoxFuture<'static, Response> + Send + Sync>;

#[derive(Clone)]
pub struct Route {
    pub method: Method,
    pub path: String,
    pub who: Who,
    /// It shows and changes no data, so a link on any site may lead to it.
    is_page: bool,
    /// It is also served with a slash after its path.
    pub allows_final_slash: bool,
    handler: Gated,
}

impl Route {
    /// `line` is a method and a path.
    pub fn new<F>(
        line: &str,
        who: Who,
        handler: impl Fn(Arc<Api>, Who, Request) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let (method, path) = line.split_once(' ').expect("a method and a path");
        let handler: Gated =
            Arc::new(move |api, who, request| Box::pin(handler(api, who, request)));
        let method = method.parse().expect("a method");
        Self { method, path: path.into(), who, is_page: false, allows_final_slash: false, handler }
    }

    /// A static page, whose handler has no access to the node.
    pub fn page<F>(path: &str, handler: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let line = format!("GET {path}");
        Self { is_page: true, ..Self::new(&line, Who::Anyone, move |_, _, it| handler(it)) }
    }
}

/// `otherwise` answers what no route is for.
pub fn router<F>(
    api: &Arc<Api>,
    routes: Vec<Route>,
    otherwise: fn(Arc<Api>, Request) -> F,
) -> Router
where
    F: Future<Output = Response> + Send + 'static,
{
    let add = |router: Router,
               Route { method, path, who, is_page, allows_final_slash, handler }| {
        let method = MethodFilter::try_from(method).expect("a usual method");
        let (api, label) = (api.clone(), Arc::from(path.as_str()));
        let serve = move |request| {
            enter(&api, &label, is_page, request, &|api, request| handler(api, who, request))
                .never_error()
        };
        let service = on_service(method, tower::service_fn(serve));
        let paths = allows_final_slash.then(|| format!("{path}/")).into_iter().chain([path]);
        paths.fold(router, |router, path| router.route(&path, service.clone()))
    };
    let (router, api) = (routes.into_iter().fold(Router::new(), add), api.clone());
    let fallback = move |request| enter(&api, &"UNKNOWN".into(), false, request, &otherwise);
    router.fallback(fallback.clone()).method_not_allowed_fallback(fallback)
}

/// The metrics and the origin check. As router layers, each would cost a box and a copy.
fn enter<F: Future<Output = Response>>(
    api: &Arc<Api>,
    route: &Arc<str>,
    is_page: bool,
    request: Request,
    handler: &dyn Fn(Arc<Api>, Request) -> F,
) -> impl Future<Output = Response> + use<F> {
    let timer = Timer::start(request.method(), route.clone());
    let refusal = if is_page { None } else { api.origins.refusal(request.headers(), &api.node) };
    let answer = match refusal {
        None => handler(api.clone(), request).left_future(),
        Some(reason) => ready((StatusCode::FORBIDDEN, reason).into_response()).right_future(),
    };
    answer.inspect(|response| timer.stop(response.status()))
}

/// The first of: an `Authorization` header, an `accessToken`, and a `username` with a `password`.
pub fn credentials(
    authorization: Option<&str>,
    mut parameter: impl FnMut(&'static str) -> Result<Option<String>, Invalid>,
) -> Result<Credentials, Invalid> {
    let password = |user: &str, password: &str| Credentials::Password {
        user: user.into(),
        password: Hidden(password.into()),
    };
    match authorization.and_then(|header| header.trim().split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
            return Ok(Credentials::Token(Hidden(token.trim().into())));
        }
        Some((scheme, pair)) if scheme.eq_ignore_ascii_case("basic") => {
            let pair =
                BASE64.decode(pair.trim()).ok().and_then(|pair| String::from_utf8(pair).ok());
            let pair = pair.as_ref().and_then(|pair| pair.split_once(':'));
            let wrong = || Invalid::new("Authorization", "it is not name:password in Base64");
            return pair.map(|(user, secret)| password(user, secret)).ok_or_else(wrong);
        }
        _ => {}
    }
    if let Some(token) = parameter("accessToken")?.filter(|token| !token.trim().is_empty()) {
        return Ok(Credentials::Token(Hidden(token.trim().into())));
    }
    let given =
        parameter("username")?.zip(parameter("password")?).filter(|(user, _)| !user.is_empty());
    Ok(given.map_or(Credentials::None, |(user, secret)| password(&user, &secret)))
}

/// The credentials of an HTTP request. The maintainer client sends `accessToken` as a header.
pub fn http_credentials(
    headers: &HeaderMap,
    mut parameter: impl FnMut(&'static str) -> Result<Option<String>, Invalid>,
) -> Result<Credentials, Invalid> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    credentials(header(AUTHORIZATION.as_str()), |name| {
        match header(name).filter(|_| name == "accessToken") {
            Some(token) => Ok(Some(token.into())),
            None => parameter(name),
        }
    })
}

/// The first value of the parameter `name` that is not blank.
pub fn query_parameter(head: &Parts, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(head.uri.query()?.as_bytes());
    pairs
        .find(|(given, value)| given == name && !value.trim().is_empty())
        .map(|(_, value)| value.into())
}

/// The credentials in the headers or the query string, which are known before the body is read.
pub fn head_credentials(head: &Parts) -> Credentials {
    http_credentials(&head.headers, |name| Ok(query_parameter(head, name))).unwrap_or_default()
}
