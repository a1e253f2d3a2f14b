//! Carries persistent instances, and the settings of services and clusters. Ephemeral instances come with
//! their clients.

use std::collections::HashMap;

use reqwest::Method;
use serde_json::{Value, json};

use super::options::Migrate;
use super::source::Source;
use crate::api::shapes::{ServiceDetails, ServiceEvent, ServiceInstance, ServiceName};
use crate::cli::client::nacos;
use crate::cli::exit::Exit;
use crate::cli::remote::Remote;

const INSTANCE_FIELDS: [&str; 8] =
    ["ip", "port", "clusterName", "weight", "enabled", "healthy", "ephemeral", "metadata"];

pub struct ServiceCopier<'a> {
    pub remote: &'a Remote,
    pub source: &'a Source,
    pub options: &'a Migrate,
    pub namespace: &'a str,
}

type Form = Vec<(&'static str, String)>;

/// One request that carries something.
struct Step {
    what: String,
    method: Method,
    route: &'static str,
    form: Form,
    /// It would undo something that is here.
    overwrites: bool,
}

impl ServiceCopier<'_> {
    pub async fn services(&self) -> anyhow::Result<Vec<ServiceName>> {
        let paths = ["v1/ns/catalog/services", "v3/admin/ns/service/list"];
        let query = [("namespaceId", self.namespace), ("hasIpCount", "false")];
        let name = |row: Value| ServiceName {
            namespace: self.namespace.into(),
            group: text(&row["groupName"]),
            service: text(&row["name"]),
        };
        Ok(self.source.pages(paths, &query).await?.into_iter().map(name).collect())
    }

    /// Returns how many instances and settings it has copied, or would copy.
    pub async fn copy(&self, not_carried: &mut Vec<String>) -> anyhow::Result<usize> {
        let mut copied = 0;
        for name in self.services().await? {
            let ServiceName { namespace, group, service } = &name;
            let key =
                [("namespaceId", &**namespace), ("groupName", group), ("serviceName", service)];
            let plan = match self.plan(&name, &key).await {
                Err(error) if Exit::of(&error) == Some(Exit::Invalid) => {
                    not_carried.push(format!("the service {namespace}/{group}/{service}: {error}"));
                    continue;
                }
                plan => plan?,
            };
            for step in plan {
                let what = format!("{} of {namespace}/{group}/{service}", step.what);
                if step.overwrites && !self.options.overwrite {
                    not_carried.push(format!(
                        "{what}: it differs here, or was removed; make the same change on both \
                         sides, or pass --overwrite"
                    ));
                    continue;
                }
                let fields = step.form.iter().map(|(name, value)| (*name, value.as_str()));
                let (route, form) =
                    (format!("admin/ns/{}", step.route), Vec::from_iter(fields.chain(key)));
                let done = match self.options.dry_run {
                    true => Ok(()),
                    false => nacos::change(self.remote, step.method, &route, &form).await,
                };
                match done {
                    Err(error) if Exit::of(&error) == Some(Exit::Invalid) => {
                        not_carried.push(format!("{what}: {error}"));
                    }
                    done => copied += done.map(|()| 1)?,
                }
            }
        }
        Ok(copied)
    }

    /// The service comes first, and a checker before the instances that it is to probe.
    async fn plan(&self, name: &ServiceName, key: &[(&str, &str)]) -> anyhow::Result<Vec<Step>> {
        let path =
            if self.source.is_nacos_3() { "v3/admin/ns/service" } else { "v1/ns/catalog/service" };
        let Some(there) = self.source.read::<Value>(path, key).await? else {
            return Ok(Vec::new());
        };
        let (here, instances) = match self.remote.get::<ServiceDetails>("service", name).await {
            Err(error) if Exit::of(&error) == Some(Exit::NotFound) => (Value::Null, Vec::new()),
            found => {
                let instances = found?.instances;
                let request = nacos::request(self.remote, Method::GET, "admin/ns/service").await?;
                (nacos::data(self.remote, request.query(key)).await?, instances)
            }
        };
        let settings = |what, route, form: fn(&Value) -> Form, there: &Value, here: &Value| {
            let [wanted, found, usual] = [there, here, &Value::Null].map(form);
            let (method, overwrites) = (Method::PUT, found != usual);
            (wanted != found).then_some(Step { what, method, route, form: wanted, overwrites })
        };

        let (mut plan, clusters) = (Vec::new(), clusters_of(&there));
        for (cluster, its_settings) in &clusters {
            let (what, found) = (format!("the cluster {cluster}"), &here["clusterMap"][cluster]);
            if let Some(mut step) = settings(what, "cluster", cluster_form, its_settings, found) {
                step.form.push(("clusterName", cluster.clone()));
                plan.push(step);
            }
        }
        let (what, wanted) = ("the settings".to_owned(), there.get("service").unwrap_or(&there));
        let service = settings(what.clone(), "service", service_form, wanted, &here);
        if !here.is_null() {
            plan.splice(..0, service);
        } else if service.is_some() || !plan.is_empty() {
            let (method, form) = (Method::POST, service_form(wanted));
            plan.insert(0, Step { what, method, route: "service", form, overwrites: false });
        }

        let timeline: Vec<ServiceEvent> = self.remote.get("service/timeline", name).await?;
        let removed = timeline
            .iter()
            .filter(|it| it.event == "removed" && it.reason.starts_with("by its client"));
        let mut known: HashMap<_, _> =
            removed.map(|it| (format!("{}:{}", it.ip, it.port), None)).collect();
        let persistent = instances.iter().filter(|it| it.owner == "persistent");
        known.extend(persistent.map(|it| (format!("{}:{}", it.ip, it.port), Some(it))));
        for (cluster, _) in &clusters {
            let query = [key, &[("clusterName", cluster.as_str())]].concat();
            let paths = ["v1/ns/catalog/instances", "v3/admin/ns/instance/list"];
            for instance in self.source.pages(paths, &query).await? {
                let address = format!("{}:{}", text(&instance["ip"]), instance["port"]);
                let found = known.get(&address);
                let is_here = found.copied().flatten().is_some_and(|it| is_alike(it, &instance));
                if instance["ephemeral"] == false && !is_here {
                    plan.push(Step {
                        what: format!("the instance {address}"),
                        method: Method::POST,
                        route: "instance",
                        form: INSTANCE_FIELDS.map(|field| (field, text(&instance[field]))).into(),
                        overwrites: found.is_some(),
                    });
                }
            }
        }
        Ok(plan)
    }
}

/// But for its health, which each server finds out for itself, and for what is overridden here.
fn is_alike(here: &ServiceInstance, there: &Value) -> bool {
    let is_overridden = |field: &str| here.overridden.iter().any(|it| it.starts_with(field));
    there["clusterName"] == here.cluster
        && (there["weight"] == here.weight || is_overridden("weight"))
        && (there["enabled"] == here.enabled || is_overridden("enabled"))
        && (there["metadata"] == json!(here.metadata) || is_overridden("metadata"))
}

/// Never blank, which would leave the metadata as it is.
fn metadata(owner: &Value) -> String {
    owner.get("metadata").filter(|it| it.is_object()).unwrap_or(&json!({})).to_string()
}

fn clusters_of(service: &Value) -> Vec<(String, &Value)> {
    let listed =
        service["clusters"].as_array().into_iter().flatten().map(|it| (text(&it["name"]), it));
    listed
        .chain(
            service["clusterMap"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, it)| (name.clone(), it)),
        )
        .collect()
}

/// As a parameter. Nothing is blank.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn service_form(service: &Value) -> Form {
    vec![
        ("protectThreshold", service["protectThreshold"].as_f64().unwrap_or(0.0).to_string()),
        ("metadata", metadata(service)),
    ]
}

/// Without the password that a MySQL checker has.
fn cluster_form(cluster: &Value) -> Form {
    let either = |one: &str, other: &str| cluster.get(one).unwrap_or(&cluster[other]);
    let checker = match (&cluster["healthChecker"], cluster["healthChecker"]["type"].as_str()) {
        (http, Some("HTTP")) => {
            json!({ "type": "HTTP", "path": http["path"], "headers": http["headers"] })
        }
        (_, kind) => json!({ "type": kind.unwrap_or("TCP") }),
    };
    let uses_own_port = *either("useIPPort4Check", "useInstancePortForCheck") != false;
    let port = if uses_own_port {
        String::new()
    } else {
        text(either("defaultCheckPort", "healthyCheckPort"))
    };
    vec![
        ("healthChecker", checker.to_string()),
        ("useInstancePort4Check", uses_own_port.to_string()),
        ("checkPort", port),
        ("metadata", metadata(cluster)),
    ]
}
