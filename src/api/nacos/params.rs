//! A request's parameters as a servlet sees them: the query string and the form, merged.

use std::borrow::Cow;
use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, Request};
use axum::http::header::{CONTENT_TYPE, EXPECT};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;

use super::refusal::Refusal;
use crate::model::{ConfigKey, Invalid, limits};
use crate::runtime::sized;

const FORM: &str = "application/x-www-form-urlencoded";

/// A client that stops sending its body is given up on after this long.
const BODY_PAUSE_MAX: Duration = Duration::from_secs(30);

/// How long the rest of a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Params(Vec<(String, Vec<u8>)>);

impl Params {
    /// Removes a parameter. As in Nacos, the values of a repeated one are joined by commas.
    pub fn take(&mut self, name: &'static str) -> Result<Option<String>, Invalid> {
        let values = self.0.extract_if(.., |(given, _)| given == name).map(|(_, value)| value);
        let joined = values.reduce(|mut joined, value| {
            joined.push(b',');
            joined.extend(value);
            joined
        });
        joined.map(String::from_utf8).transpose().map_err(|error| {
            let offset = error.utf8_error().valid_up_to();
            Invalid::new(name, format!("it is not UTF-8 from byte {offset} on"))
        })
    }

    /// Like [`Self::take`], for a parameter that means nothing when it is blank.
    pub fn take_filled(&mut self, name: &'static str) -> Result<Option<String>, Invalid> {
        Ok(self.take(name)?.filter(|value| !value.trim_start().is_empty()))
    }

    /// The config that the request is about, and the client's spelling of its namespace.
    pub fn take_key(&mut self) -> Result<(ConfigKey, String), Invalid> {
        let tenant = self.take_filled("tenant")?.unwrap_or_default();
        let group = self.take("group")?.unwrap_or_default();
        let data_id = self.take("dataId")?.unwrap_or_default();
        Ok((ConfigKey::new(&tenant, &group, &data_id)?, tenant))
    }

    fn add(&mut self, name: String, value: Vec<u8>) -> Result<(), Invalid> {
        if self.0.len() == limits::PARAMETERS_MAX {
            let problem = format!("it has more than {} parameters", limits::PARAMETERS_MAX);
            return Err(Invalid::new("request", problem));
        }
        self.0.push((name, value));
        Ok(())
    }

    fn add_form(&mut self, form: &[u8]) -> Result<(), Invalid> {
        for pair in form.split(|&byte| byte == b'&').filter(|pair| !pair.is_empty()) {
            let mut halves = pair.splitn(2, |&byte| byte == b'=').map(form_decode);
            let name = String::from_utf8_lossy(&halves.next().unwrap_or_default()).into_owned();
            self.add(name, halves.next().unwrap_or_default())?;
        }
        Ok(())
    }

    async fn add_multipart(&mut self, body: Bytes, boundary: String) -> Result<(), Invalid> {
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

impl<S: Sync> FromRequest<S> for Params {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let (head, mut body) = request.into_parts();
        let mut params = Self::default();
        params.add_form(head.uri.query().unwrap_or_default().as_bytes())?;
        if body.is_end_stream() {
            return Ok(params);
        }

        let Some(bytes) = read_within_limit(&mut body).await? else {
            // A client that waits for permission to send will not be sending.
            if !head.headers.contains_key(EXPECT) {
                tokio::spawn(linger(body));
            }
            return Err(Refusal::BodyTooLarge);
        };
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or(FORM);
        if content_type.get(..FORM.len()).is_some_and(|start| start.eq_ignore_ascii_case(FORM)) {
            sized(bytes.len(), || params.add_form(&bytes))?;
        } else if let Ok(boundary) = multer::parse_boundary(content_type) {
            params.add_multipart(bytes.into(), boundary).await?;
        } else if !bytes.is_empty() && params.0.is_empty() {
            let problem = format!("parameters are read from {FORM} and multipart/form-data only");
            return Err(Invalid::new("Content-Type", problem).into());
        }
        Ok(params)
    }
}

/// `None` as soon as the body is known to be too large.
async fn read_within_limit(body: &mut Body) -> Result<Option<Vec<u8>>, Invalid> {
    let unfinished = || Invalid::new("request body", "it did not arrive whole");
    let mut bytes = Vec::new();
    while body.size_hint().lower().saturating_add(bytes.len() as u64)
        <= limits::BODY_BYTES_MAX as u64
    {
        if body.is_end_stream() {
            return Ok(Some(bytes));
        }
        match tokio::time::timeout(BODY_PAUSE_MAX, body.frame()).await.map_err(|_| unfinished())? {
            Some(frame) => {
                let frame = frame.map_err(|_| unfinished())?;
                bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            }
            None => return Ok(Some(bytes)),
        }
    }
    Ok(None)
}

/// Most clients send the whole body before they read. Closing on them would hide the answer.
async fn linger(mut body: Body) {
    let discard = async { while let Some(Ok(_)) = body.frame().await {} };
    tokio::time::timeout(LINGER, discard).await.ok();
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
