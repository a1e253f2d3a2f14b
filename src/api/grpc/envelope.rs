//! The one protobuf message of the protocol, and the JSON that every kind of content shares.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tonic::codec::{BufferSettings, Codec};
use tonic_prost::{ProstDecoder, ProstEncoder};

use crate::api::instances::ServiceInfo;
use crate::model::Consistency;
use crate::runtime::sized;

/// Clients send a few hundred bytes. Decoded, a map takes many times its size.
const METADATA_BYTES_MAX: usize = 16 << 10;

#[derive(Clone, Message)]
pub struct Payload {
    /// A [`Metadata`], decoded only once its size is known.
    #[prost(bytes = "bytes", tag = "2")]
    metadata: Bytes,
    #[prost(message, required, tag = "3")]
    body: Any,
}

#[derive(Clone, Message)]
pub struct Metadata {
    /// The name of a Java class, which says what the JSON is.
    #[prost(string, tag = "3")]
    pub kind: String,
    #[prost(map = "string, string", tag = "7")]
    headers: HashMap<String, String>,
    #[prost(string, tag = "8")]
    pub client_ip: String,
}

/// Holds JSON, whatever its name suggests.
#[derive(Clone, Message)]
struct Any {
    #[prost(bytes = "bytes", tag = "2")]
    value: Bytes,
}

/// With small buffers, which grow as needed: each connection keeps two for as long as it lives.
pub struct PayloadCodec;

impl PayloadCodec {
    fn buffers() -> BufferSettings {
        BufferSettings::new(256, 4 << 10)
    }
}

impl Codec for PayloadCodec {
    type Encode = Payload;
    type Decode = Payload;
    type Encoder = ProstEncoder<Payload>;
    type Decoder = ProstDecoder<Payload>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(Self::buffers())
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstDecoder::new(Self::buffers())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("malformed message: {0:.200}")]
pub struct Malformed(String);

/// A message from a client.
pub struct GrpcRequest {
    pub metadata: Metadata,
    json: Bytes,
}

impl GrpcRequest {
    pub fn open(Payload { metadata, body }: Payload) -> Result<Self, Malformed> {
        if metadata.len() > METADATA_BYTES_MAX {
            return Err(Malformed(format!("its metadata is over {METADATA_BYTES_MAX} bytes long")));
        }
        let metadata = Metadata::decode(metadata).map_err(|error| Malformed(error.to_string()))?;
        Ok(Self { metadata, json: body.value })
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Malformed> {
        let parsed = sized(self.json.len(), || serde_json::from_slice(&self.json));
        parsed.map_err(|error| Malformed(error.to_string()))
    }

    pub fn size(&self) -> usize {
        self.json.len()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.metadata.headers.iter();
        headers.find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(value.as_str()))
    }
}

/// A string in a client's JSON. Clients send an unset one as `""`, as `null`, or not at all.
#[derive(Default, Deserialize)]
pub struct Text(Option<String>);

impl Text {
    pub fn as_str(&self) -> &str {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn into_string(self) -> String {
        self.0.unwrap_or_default()
    }

    pub fn filled(self) -> Option<String> {
        self.0.filter(|text| !text.trim().is_empty())
    }
}

/// The answer to a call, all but the name of its type.
pub struct Reply {
    json: Vec<u8>,
    /// 0 for a success.
    pub error_code: u32,
    is_stale: bool,
}

impl Reply {
    pub fn success(fields: impl Serialize) -> Self {
        Self::new(0, None, fields)
    }

    pub fn failure(error_code: u32, message: &str, fields: impl Serialize) -> Self {
        Self::new(error_code, Some(message), fields)
    }

    /// Clients differ in which of the first three fields they check, and some cannot read a `null`.
    fn new(error_code: u32, message: Option<&str>, fields: impl Serialize) -> Self {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Base<'a, T> {
            result_code: u32,
            error_code: u32,
            success: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            message: Option<&'a str>,
            #[serde(flatten)]
            fields: T,
        }
        let success = error_code == 0;
        let result_code = if success { 200 } else { 500 };
        let json = to_json(Base { result_code, error_code, success, message, fields });
        Self { json, error_code, is_stale: false }
    }

    pub fn size(&self) -> usize {
        self.json.len()
    }

    pub fn marked(self, consistency: Consistency) -> Self {
        Self { is_stale: consistency == Consistency::Stale, ..self }
    }

    pub fn seal(self, kind: &str) -> Payload {
        let stale = self.is_stale.then(|| ("Quorate-Consistency".into(), "stale".into()));
        seal(kind, stale.into_iter().collect(), self.json)
    }
}

/// A request from the server to a client.
#[derive(Clone)]
pub struct Push {
    pub kind: &'static str,
    pub module: &'static str,
    /// An object.
    pub fields: Value,
    /// It is shared by many pushes, and encoded already.
    pub service_info: Option<Arc<ServiceInfo>>,
}

impl Push {
    pub fn new(kind: &'static str, module: &'static str, fields: Value) -> Self {
        Self { kind, module, fields, service_info: None }
    }

    pub fn seal(self, request_id: u64) -> Payload {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Whole {
            #[serde(flatten)]
            fields: Value,
            #[serde(skip_serializing_if = "Option::is_none")]
            service_info: Option<Arc<ServiceInfo>>,
        }
        let Self { kind, module, mut fields, service_info } = self;
        fields["module"] = module.into();
        fields["requestId"] = request_id.to_string().into();
        // The Rust client drops a push without it.
        fields["headers"] = Value::Object(Default::default());
        // With room for the list, or growing would copy it again.
        let list_bytes = service_info.as_ref().map_or(0, |it| it.hosts.json.get().len() + 1024);
        let mut json = Vec::with_capacity(128 + list_bytes);
        serde_json::to_writer(&mut json, &Whole { fields, service_info })
            .expect("its keys are text");
        seal(kind, HashMap::new(), json)
    }
}

fn to_json(value: impl Serialize) -> Vec<u8> {
    serde_json::to_vec(&value).expect("every message is an object with text for keys")
}

fn seal(kind: &str, headers: HashMap<String, String>, json: Vec<u8>) -> Payload {
    let metadata = Metadata { kind: kind.into(), headers, client_ip: String::new() };
    Payload { metadata: metadata.encode_to_vec().into(), body: Any { value: json.into() } }
}
