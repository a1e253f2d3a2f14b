//! A request's parameters as a servlet sees them: the query string and the form, merged.

use std::borrow::Cow;
use std::convert::Infallible;
use std::str::FromStr;

use axum::body::Body;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use bytes::Bytes;
use hyper::body::Body as _;

use super::dialect::Dialect;
use super::refusal::Refusal;
use super::upload;
use super::upload::Upload;
use crate::api::body_budget::BodyReservation;
use crate::api::state::Api;
use crate::api::{body, gate};
use crate::auth::{Credentials, Link};
use crate::model::{ChangeId, Invalid, Pattern, limits};
use crate::runtime::sized;

const FORM: &str = "application/x-www-form-urlencoded";

/// Handlers ask by v1's names. The name in the request's dialect is tried first, then v1's.
#[derive(Default)]
pub struct Params {
    dialect: Dialect,
    pairs: Vec<(String, Vec<u8>)>,
    /// A body that is not a form.
    body: Vec<u8>,
    /// The body's share of the memory for requests, kept for as long as its values may be.
    pub reserved: Option<BodyReservation>,
    /// The field `file` of a large import.
    pub upload: Option<Upload>,
}

impl Params {
    pub fn has(&self, name: &str, value: &str) -> bool {
        self.pairs
            .iter()
            .any(|(given, it)| given == name && it.eq_ignore_ascii_case(value.as_bytes()))
    }

    pub fn has_any(&self, name: &str) -> bool {
        self.pairs.iter().any(|(given, _)| given == name)
    }

    /// Removes a parameter. As in Nacos, the values of a repeated one are joined by commas.
    pub fn take_bytes(&mut self, name: &'static str) -> Option<Vec<u8>> {
        [self.dialect.word_for(name), name].into_iter().find_map(|name| {
            let values = self.pairs.extract_if(.., |(given, _)| given == name);
            values.map(|(_, value)| value).reduce(|mut joined, value| {
                joined.push(b',');
                joined.extend(value);
                joined
            })
        })
    }

    pub fn take(&mut self, name: &'static str) -> Result<Option<String>, Invalid> {
        let text = self.take_bytes(name).map(String::from_utf8).transpose();
        text.map_err(|error| Invalid::not_utf8(name, error.utf8_error()))
    }

    /// Like [`Self::take`], for a parameter that means nothing when it is blank.
    pub fn take_filled(&mut self, name: &'static str) -> Result<Option<String>, Invalid> {
        Ok(self.take(name)?.filter(|value| !value.trim_start().is_empty()))
    }

    pub fn take_parsed<T: FromStr>(
        &mut self,
        name: &'static str,
        form: &str,
    ) -> Result<Option<T>, Invalid> {
        let parsed = self.take_filled(name)?.map(|text| text.trim().parse()).transpose();
        parsed.map_err(|_| Invalid::new(name, format!("it must be {form}")))
    }

    /// What to search for. It is compared with every config, so it is short.
    fn take_term(&mut self, name: &'static str) -> Result<Option<String>, Invalid> {
        let term = self.take_filled(name)?;
        Invalid::unless_within(
            name,
            term.as_deref().unwrap_or_default(),
            limits::SEARCH_CHARS_MAX,
        )?;
        Ok(term)
    }

    pub fn take_pattern(
        &mut self,
        name: &'static str,
        read: fn(String) -> Pattern,
    ) -> Result<Pattern, Invalid> {
        Ok(self.take_term(name)?.map(read).unwrap_or_default())
    }

    pub fn take_list(&mut self, name: &'static str) -> Result<Vec<String>, Invalid> {
        Ok(items(&self.take_term(name)?.unwrap_or_default()).map(Into::into).collect())
    }

    pub fn take_ids(&mut self) -> Result<Vec<ChangeId>, Invalid> {
        let list = self.take("ids")?.unwrap_or_default();
        let ids = items(&list).map(|id| id.parse().map(ChangeId)).take(limits::IDS_MAX + 1);
        ids.collect::<Result<_, _>>()
            .map_err(|_| Invalid::new("ids", "it must be a list of numbers"))
    }

    /// Removes only the parameters that it uses: with a token, `username` names the request's
    /// subject. Of a repeated one it takes the first, since Node sends it in query and form.
    pub fn take_credentials(&mut self, headers: &HeaderMap) -> Result<Credentials, Invalid> {
        gate::http_credentials(headers, |name| {
            let Some(position) = self.pairs.iter().position(|(given, _)| given == name) else {
                return Ok(None);
            };
            let text = String::from_utf8(self.pairs.remove(position).1);
            text.map(Some).map_err(|error| Invalid::not_utf8(name, error.utf8_error()))
        })
    }

    pub fn take_body(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.body)
    }

    pub async fn read(
        api: &Api,
        dialect: Dialect,
        head: &Parts,
        link: &Link,
        body: Body,
    ) -> Result<Self, Refusal> {
        let mut params = Self { dialect, ..Self::default() };
        params.add_form(head.uri.query().unwrap_or_default().as_bytes())?;
        if body.is_end_stream() {
            return Ok(params);
        }

        if let Some(boundary) = upload::boundary(head, &body)
            && Box::pin(api.node.auth.recognizes_writer(&gate::head_credentials(head), link)).await
        {
            params.upload = Box::pin(upload::receive(api, body, boundary, |name, value| {
                params.add(name, value)
            }))
            .await?;
            return Ok(params);
        }
        let (bytes, reserved) = body::read(api, head, link, body).await?;
        params.reserved = Some(reserved);
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or(FORM);
        if content_type.get(..FORM.len()).is_some_and(|start| start.eq_ignore_ascii_case(FORM)) {
            sized(bytes.len(), || params.add_form(&bytes))?;
        } else if let Ok(boundary) = multer::parse_boundary(content_type) {
            params.add_multipart(bytes.into(), boundary).await?;
        } else if !bytes.is_empty() && params.pairs.is_empty() {
            let problem = format!("parameters are read from {FORM} and multipart/form-data only");
            return Err(Invalid::new("Content-Type", problem).into());
        } else {
            params.body = bytes;
        }
        Ok(params)
    }

    fn add(&mut self, name: String, value: Vec<u8>) -> Result<(), Invalid> {
        if self.pairs.len() == limits::PARAMETERS_MAX {
            let problem = format!("it has more than {} parameters", limits::PARAMETERS_MAX);
            return Err(Invalid::new("request", problem));
        }
        self.pairs.push((name, value));
        Ok(())
    }

    pub fn add_form(&mut self, form: &[u8]) -> Result<(), Invalid> {
        for pair in form.split(|&byte| byte == b'&').filter(|pair| !pair.is_empty()) {
            let mut halves = pair.splitn(2, |&byte| byte == b'=').map(form_decode);
            let name = String::from_utf8_lossy(&halves.next().unwrap_or_default()).into_owned();
            self.add(name, halves.next().unwrap_or_default())?;
        }
        Ok(())
    }

    pub async fn add_multipart(&mut self, body: Bytes, boundary: String) -> Result<(), Invalid> {
        let malformed = |error: multer::Error| Invalid::new("request body", error.to_string());
        let body = futures::stream::iter([Ok::<_, Infallible>(body)]);
        let mut fields = multer::Multipart::new(body, boundary);
        while let Some(field) = fields.next_field().await.map_err(malformed)? {
            let name = field.name().unwrap_or_default().to_owned();
            self.add(name, field.bytes().await.map_err(malformed)?.to_vec())?;
        }
        Ok(())
    }
}

/// To bytes, because `form_urlencoded` would silently replace those that are not UTF-8.
pub fn form_decode(encoded: &[u8]) -> Vec<u8> {
    let spaced: Vec<_> =
        encoded.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    match percent_encoding::percent_decode(&spaced).into() {
        Cow::Owned(decoded) => decoded,
        Cow::Borrowed(_) => spaced,
    }
}

pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn params(form: &str) -> Params {
        let mut params = Params::default();
        params.add_form(form.as_bytes()).unwrap();
        params
    }

    #[test]
    fn any_text_survives_form_encoding() {
        let pieces =
            ["a", " ", "+", "&", "=", "%", "%25", "%2", "\r\n", "\0", "\u{feff}", "配", "😀"];
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..2000 {
            let length = random.random_range(0..8);
            let text: String = (0..length).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            let encoded: String = form_urlencoded::byte_serialize(text.as_bytes()).collect();
            assert_eq!(params(&format!("x=1&content={encoded}&")).take("content"), Ok(Some(text)));
        }
    }

    #[test]
    fn hand_typed_forms_lose_nothing() {
        let mut params = params("a=100%&b=x=y&c&&d=1&d=2");
        for (name, value) in [("a", "100%"), ("b", "x=y"), ("c", ""), ("d", "1,2")] {
            assert_eq!(params.take(name).unwrap().unwrap(), value);
        }
        assert_eq!(params.take("A"), Ok(None));
    }
}
