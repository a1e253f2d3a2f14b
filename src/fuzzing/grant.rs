//! Grants, and the patterns of searches, filters and exemptions.

use super::samples::joined;
use super::target::{Target, by_label, texts};
use crate::auth::{Grant, Resource};
use crate::model::{ConfigKey, NamePattern, Pattern, ServiceKey, limits};
use crate::store::codec;

pub const GRANT: Target = Target::new(check, samples);

fn check(bytes: &[u8]) -> bool {
    by_label(bytes, &[("G", grant), ("P", pattern), ("N", name_pattern)])
}

fn grant(bytes: &[u8]) -> bool {
    let Some([text, action, namespace, group, name]) = texts(bytes) else { return false };
    let Ok(grant) = Grant::new(text, action) else { return false };
    assert!(text.trim().chars().count() <= limits::RESOURCE_CHARS_MAX);
    assert_eq!(Resource::typed(&grant.resource.to_string()).as_ref(), Ok(&grant.resource));

    for grant in [grant.for_configs(), grant] {
        assert_eq!(codec::decode::<Grant>(&codec::encode(&grant)).unwrap(), grant);
        let (resource, patterns) = (&grant.resource, grant.resource.parts().unwrap());
        let fits = |parts: [&str; 3]| patterns.iter().zip(parts).all(|(a, b)| matches(a, b));
        if let Ok(key) = ConfigKey::new(namespace, group, name) {
            assert_eq!(resource.has_config(&key), resource.has_configs() && fits(key.parts()));
        }
        if let Ok(key) = ServiceKey::new(namespace, group, name) {
            assert_eq!(resource.has_service(&key), resource.has_services() && fits(key.parts()));
        }
    }
    true
}

fn pattern(bytes: &[u8]) -> bool {
    let Some([pattern, text]) = texts(bytes) else { return false };
    assert_eq!(Pattern::wild(pattern.into()).matches(text), matches(pattern, text));
    let anywhere = format!("*{}*", pattern.trim()).to_uppercase();
    assert_eq!(
        Pattern::containing(pattern).matches(text),
        matches(&anywhere, &text.to_uppercase())
    );
    true
}

fn name_pattern(bytes: &[u8]) -> bool {
    let Some([text, group, name]) = texts(bytes) else { return false };
    let Ok(patterns) = NamePattern::parse_all("pattern", &[text.to_owned()]) else { return false };
    let spelled = NamePattern::spell_all(&patterns);
    assert_eq!(NamePattern::parse_all("pattern", &spelled).as_ref(), Ok(&patterns));
    let (groups, names) = spelled[0].split_once('/').unwrap();
    assert_eq!(patterns[0].matches(group, name), matches(groups, group) && matches(names, name));
    true
}

/// By tracking every length of `text` that the pattern so far can stand for.
fn matches(pattern: &str, text: &str) -> bool {
    let mut ends = vec![0];
    for wanted in pattern.bytes() {
        ends = match ends.first() {
            Some(&first) if wanted == b'*' => (first..=text.len()).collect(),
            _ => {
                let goes_on = |end: &usize| text.as_bytes().get(*end) == Some(&wanted);
                ends.iter().copied().filter(goes_on).map(|end| end + 1).collect()
            }
        };
    }
    ends.contains(&text.len())
}

fn samples() -> Vec<Vec<u8>> {
    vec![
        joined("G", &["*", "backup", "dev", "G", "a"]),
        joined("G", &[" dev:*:*\r\n", "rw", "dev", "G", "a"]),
        joined("G", &[":*", "deny", "", "G", "a"]),
        joined("G", &["dev:G:H:*", "w", "dev", "G:H", "a"]),
        joined("G", &["dev:G:config/app*", "r", "dev", "G", "app.yml"]),
        joined("G", &["dev:*:config/shop.Orders:::provider", "R", "dev", "G", "shop.Orders"]),
        joined("G", &["dev:G:naming/a/*", "r", "dev", "G", "a/b:"]),
        joined("P", &["a*配*.yml", "app-配置.yml"]),
        joined("P", &["STRASSE", "Straße"]),
        joined("N", &["mapping / *", "mapping", "a"]),
    ]
}
