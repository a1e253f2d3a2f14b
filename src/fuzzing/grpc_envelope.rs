//! The gRPC envelope, and the JSON of the requests in it.

use prost::Message;
use serde_json::Value;

use super::instance_metadata::check_instance;
use super::samples::labelled;
use super::target::{Target, by_label};
use crate::api::for_fuzzing::{
    Client, FuzzyKey, FuzzyRequest, GrpcRequest, ListenRequest, Named, NamingRequest, Payload,
    Publication, parse_pattern,
};
use crate::model::{ConfigKey, ServiceKey, Variant, limits};

pub const GRPC_ENVELOPE: Target = Target::new(check, samples);

fn check(bytes: &[u8]) -> bool {
    by_label(bytes, &[("E", envelope), ("J", json)])
}

fn envelope(bytes: &[u8]) -> bool {
    open(bytes).is_some_and(|request| read(&request))
}

fn json(bytes: &[u8]) -> bool {
    let request = open(&seal(bytes)).expect("the envelope must open whatever its content is");
    assert_eq!((request.size(), request.header("ACCESSTOKEN")), (bytes.len(), Some("t")));
    read(&request)
}

fn open(bytes: &[u8]) -> Option<GrpcRequest> {
    GrpcRequest::open(Payload::decode(bytes).ok()?).ok()
}

/// As every kind of request.
fn read(request: &GrpcRequest) -> bool {
    if let Ok(json) = request.read::<Value>() {
        check_texts(&json);
    }
    let verdicts = [
        Client::from_setup(request, [127, 0, 0, 1].into()).is_ok(),
        request.read::<Named>().is_ok(),
        request.read::<Publication>().is_ok(),
        request.read::<ListenRequest>().is_ok(),
        request.read::<FuzzyRequest>().is_ok(),
        request.read::<NamingRequest>().map(check_naming).is_ok(),
    ];
    !verdicts.contains(&false)
}

fn check_naming(request: NamingRequest) {
    if let Ok(key) = request.key() {
        assert_eq!(ServiceKey::new(key.parts()[0], "", &key.grouped_name()).as_ref(), Ok(&key));
    }
    let batch = request.instances.map(|all| all.0).unwrap_or_default();
    assert!(batch.len() <= limits::POLL_KEYS_MAX + 1);
    for instance in batch.into_iter().chain(request.instance) {
        check_instance(instance);
    }
}

/// The fields that have a syntax of their own.
fn check_texts(json: &Value) {
    if let Some(text) = json["groupKeyPattern"].as_str().filter(|it| parse_pattern(it).is_ok()) {
        assert!(text.chars().count() <= limits::SEARCH_CHARS_MAX);
    }
    if let Some(Ok(all)) = json["additionMap"]["betaIps"].as_str().map(Variant::beta_addresses) {
        let spelled = Vec::from_iter(all.iter().map(ToString::to_string)).join(",");
        assert_eq!(Variant::beta_addresses(&spelled), Ok(all));
    }
    for text in json["receivedGroupKeys"].as_array().into_iter().flatten().filter_map(Value::as_str)
    {
        check_key::<ConfigKey>(text, "groupKey");
        check_key::<ServiceKey>(text, "serviceKey");
    }
}

/// Clients send back the keys that were pushed to them.
fn check_key<K: FuzzyKey>(text: &str, field: &str) {
    if let Ok(key) = K::parse(text) {
        let pushed = key.to_json(true, true);
        assert!(K::parse(pushed[field].as_str().unwrap()) == Ok(key), "{pushed}");
    }
}

fn seal(json: &[u8]) -> Vec<u8> {
    let header = [field(1, b"accessToken"), field(2, b"t")].concat();
    let metadata = [field(3, b"ConfigQueryRequest"), field(7, &header), field(8, b"10.0.0.1")];
    [field(2, &metadata.concat()), field(3, &field(2, json))].concat()
}

/// In protobuf.
fn field(tag: u8, bytes: &[u8]) -> Vec<u8> {
    let mut head = vec![(tag << 3) | 2];
    prost::encode_length_delimiter(bytes.len(), &mut head).unwrap();
    labelled(head, bytes)
}

fn samples() -> Vec<Vec<u8>> {
    let requests = [
        r#"{"clientVersion":"Nacos-Java-Client:v2.4.3","tenant":"","labels":{"module":"config","AppName":null},"abilityTable":{}}"#,
        r#"{"dataId":"a.yml","group":"G","tenant":null,"tag":"t","headers":{}}"#,
        r#"{"dataId":"a","group":"G","content":"名: \u503c\n","casMd5":"","additionMap":{"type":"yaml","betaIps":"10.0.0.1, ::1","src_user":"ci"}}"#,
        r#"{"listen":true,"configListenContexts":[{"dataId":"a","group":"G","tenant":"dev","md5":""}]}"#,
        r#"{"groupKeyPattern":"dev>>G*>>*.yml","watchType":"WATCH","receivedGroupKeys":["a.yml+G+dev","dev@@G@@shop"],"initializing":true}"#,
        r#"{"namespace":"dev","serviceName":"G@@shop","type":"registerInstance","instance":{"ip":"10.0.0.1","port":80,"weight":1.0,"metadata":{"k":"v"}}}"#,
        r#"{"serviceName":"shop","groupName":"G","instances":[{"ip":"a","port":1,"clusterName":"C"}]}"#,
        r#"{"serviceName":"shop","cluster":"A,B","healthOnly":true,"subscribe":true,"pageNo":1,"pageSize":20}"#,
    ];
    let forms = |json: &str| [labelled("J", json), labelled("E", seal(json.as_bytes()))];
    requests.into_iter().flat_map(forms).collect()
}
