//! The console's files, as `build.rs` made them. They hold no data, so they need no login.

use std::future::ready;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    REFERRER_POLICY, VARY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{Html, IntoResponse, Redirect, Response};
use include_dir::{Dir, File, include_dir};

use super::ContextPath;
use super::gate::Route;

static BUNDLE: Dir = include_dir!("$OUT_DIR/console");

/// Replaced in the page by the nonce of its content security policy.
const PLACEHOLDER: &str = "QUORATE_NONCE";

const WITHOUT_CONSOLE: &str = r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><title>quorate</title>
<h1>This quorate was built without its console</h1>
<p>The server and its API work as usual. To get the console, install npm and Node 20.19 or later, and
build again with <code>scripts/run</code> or <code>cargo install --force</code>. If those were there, add
<code>-vv</code> to see what went wrong.</p>
"#;

pub fn routes(context_path: &ContextPath) -> Vec<Route> {
    let home = context_path.join("/");
    let mut detours = vec!["/".into(), context_path.join(""), context_path.join("/index.html")];
    detours.retain(|path| !["", "/metrics", &home].contains(&path.as_str()));
    let detour = |path: String| {
        let home = home.clone();
        Route::page(&path, move |_| ready(Redirect::temporary(&home).into_response()))
    };
    let files = [
        Route::page(&home, |_| ready(page(&BUNDLE))),
        Route::page(&context_path.join("/assets/{name}"), |request| ready(asset(&request))),
    ];
    detours.into_iter().map(detour).chain(files).collect()
}

fn page(bundle: &Dir) -> Response {
    // The editor and the components make their style sheets as they go.
    let nonce = format!("{:032x}", rand::random::<u128>());
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; \
         img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'"
    );
    let html = bundle.get_file("index.html").and_then(File::contents_utf8);
    let headers = [
        (CONTENT_SECURITY_POLICY, &*policy),
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, Html(html.unwrap_or(WITHOUT_CONSOLE).replace(PLACEHOLDER, &nonce))).into_response()
}

fn asset(request: &Request) -> Response {
    let name = request.uri().path().rsplit('/').next().unwrap_or_default();
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let accepted = request.headers().get(ACCEPT_ENCODING).and_then(|it| it.to_str().ok());
    let is_packed = accepted.is_some_and(|it| it.split(',').any(|it| it.trim() == "gzip"));
    let suffix = if is_packed { ".gz" } else { "" };
    let Some(file) = BUNDLE.get_file(format!("assets/{name}{suffix}")) else {
        return (StatusCode::NOT_FOUND, "this version's console has no such file\n")
            .into_response();
    };
    let headers = [
        (CONTENT_TYPE, media_type),
        // Its name has a hash of its content.
        (CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (VARY, "Accept-Encoding"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, is_packed.then_some([(CONTENT_ENCODING, "gzip")]), file.contents()).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn without_a_bundle_the_page_says_how_to_get_one() {
        let body = axum::body::to_bytes(page(&Dir::new("", &[])).into_body(), 4096).await.unwrap();
        assert!(str::from_utf8(&body).unwrap().contains("install npm and Node"));
    }
}
