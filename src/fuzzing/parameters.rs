//! The parameters of a request: its query string or form, or its multipart body.

use axum::http::HeaderMap;
use bytes::Bytes;
use futures::FutureExt;

use super::samples::labelled;
use super::target::{Target, by_label};
use crate::api::for_fuzzing::{Params, form_decode};
use crate::model::{Pattern, limits};

pub const PARAMETERS: Target = Target::new(check, samples);

fn check(bytes: &[u8]) -> bool {
    by_label(bytes, &[("F", form), ("M", multipart)])
}

/// We read what `form_urlencoded` does, except that we keep the bytes that are not UTF-8.
fn form(bytes: &[u8]) -> bool {
    let encoded = String::from_iter(form_urlencoded::byte_serialize(bytes));
    assert_eq!(form_decode(encoded.as_bytes()), bytes);

    let (mut params, pairs) = (Params::default(), Vec::from_iter(form_urlencoded::parse(bytes)));
    let is_accepted = params.add_form(bytes).is_ok();
    assert_eq!(is_accepted, pairs.len() <= limits::PARAMETERS_MAX);
    if is_accepted {
        assert!(pairs.iter().all(|(name, _)| params.has_any(name)));
        let values = pairs.iter().filter(|(name, _)| name == "content").map(|(_, value)| &**value);
        let content = params.take_bytes("content").unwrap_or_default();
        assert_eq!(String::from_utf8_lossy(&content), Vec::from_iter(values).join(","));
        take_each_kind(params);
    }
    is_accepted
}

fn multipart(bytes: &[u8]) -> bool {
    let mut params = Params::default();
    let added = params.add_multipart(Bytes::copy_from_slice(bytes), "b".into()).now_or_never();
    let is_accepted = added.expect("the parser waits for more, though the body has ended").is_ok();
    take_each_kind(params);
    is_accepted
}

fn take_each_kind(mut params: Params) {
    params.take_credentials(&HeaderMap::new()).ok();
    params.take_parsed::<u16>("port", "a number").ok();
    params.take_pattern("dataId", Pattern::wild).ok();
    assert!(params.take_ids().unwrap_or_default().len() <= limits::IDS_MAX + 1);
    for item in params.take_list("types").unwrap_or_default() {
        assert!((1..=limits::SEARCH_CHARS_MAX).contains(&item.chars().count()));
    }
    assert!(["port", "dataId", "ids", "types"].iter().all(|name| !params.has_any(name)));
}

fn samples() -> Vec<Vec<u8>> {
    vec![
        labelled("F", "a=100%&b=x=y&c&&content=1&content=2"),
        labelled("F", "dataId=*.yml&content=%E5%90%8D%3A+1%0D%0A%FF&accessToken=t"),
        labelled("F", "ids=1,+2,&types=yaml,json&port=80&username=u&password=p"),
        labelled(
            "M",
            "--b\r\nContent-Disposition: form-data; name=\"ids\"\r\n\r\n1,2\r\n\
             --b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.zip\"\r\n\
             Content-Type: application/zip\r\n\r\nPK\r\n--b--\r\n",
        ),
    ]
}
