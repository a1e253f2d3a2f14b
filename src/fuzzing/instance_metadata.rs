//! The `metadata` parameter of an instance, and the JSON of a heartbeat.

use super::samples::labelled;
use super::target::{Target, by_label};
use crate::api::for_fuzzing::{SentInstance, SentMetadata, ShownInstance, json_in, parse_metadata};
use crate::model::{ServiceKey, limits};
use crate::naming::{Instance, Metadata};
use crate::store::codec;

pub const INSTANCE_METADATA: Target = Target::new(check, samples);

fn check(bytes: &[u8]) -> bool {
    by_label(bytes, &[("M", metadata), ("B", beat)])
}

fn metadata(bytes: &[u8]) -> bool {
    let Ok(Ok(Some(metadata))) = str::from_utf8(bytes).map(parse_metadata) else { return false };
    let shown = serde_json::to_string(&metadata).unwrap();
    assert_eq!(Metadata::from(json_in::<SentMetadata>("metadata", &shown).unwrap()), metadata);
    assert_eq!(codec::decode::<Metadata>(&codec::encode(&metadata)).unwrap(), metadata);
    true
}

fn beat(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| json_in("beat", text).is_ok_and(check_instance))
}

/// An instance that is accepted is within the limits, and is stored and listed as it was sent.
pub fn check_instance(sent: SentInstance) -> bool {
    let Ok(instance) = sent.into_instance(true) else { return false };
    if instance.check().is_err() {
        return false;
    }
    let times = instance.beat_times();
    assert!(!times.interval.is_zero() && times.interval <= times.gone_after);
    assert!((0.0..=limits::WEIGHT_MAX).contains(&instance.weight));
    assert_eq!(codec::decode::<Instance>(&codec::encode(&instance)).unwrap(), instance);

    let service = ServiceKey::new("dev", "G", "shop").unwrap();
    let shown = serde_json::to_string(&ShownInstance::new(&service, &instance)).unwrap();
    let listed = json_in::<SentInstance>("instance", &shown).unwrap().into_instance(true).unwrap();
    // A list gives every instance an id, and serde_json may round the last digit of a weight.
    let (own_id, weight) = (instance.own_id.clone(), instance.weight);
    assert_eq!(Instance { own_id, weight, ..listed }, instance);
    true
}

fn samples() -> Vec<Vec<u8>> {
    vec![
        labelled("M", "zone=a, url=http://h/?a=1,,名=值"),
        labelled("M", r#"{"zone":"a\u00e9\n","port":80,"gone":null,"more":{"list":[1.5,true]}}"#),
        labelled(
            "B",
            r#"{"ip":"10.0.0.1","port":80,"cluster":"C","weight":1.5,"scheduled":false}"#,
        ),
        labelled(
            "B",
            r#"{"ip":"::1","port":1,"enabled":false,"healthy":null,"instanceId":"i","metadata":{"preserved.heart.beat.interval":1000,"preserved.heart.beat.timeout":"3000","preserved.ip.delete.timeout":"6000"}}"#,
        ),
    ]
}
