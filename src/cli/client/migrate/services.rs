//! Carries persistent instances, and the settings of services and clusters. Ephemeral instances come with
//! their clients.

use std::collections::HashSet;

use reqwest::Method;
use serde_json::{Value, json};

use super::options::Migrate;
use super::source::Source;
use crate::api::shapes::{ServiceDetails, ServiceEvent, ServiceName};
use crate::cli::client::nacos;
use crate::cli::exit::Exit;
use crate::cli::remote::Remote;

const PAGE_SIZE: usize = 500;

pub struct ServiceCopier<'a> {
    pub remote: &'a Remote,
    pub source: &'a Source,
    pub options: &'a Migrate,
    pub namespace: &'a str,
}

type Form = Vec<(&'static str, String)>;

impl ServiceCopier<'_> {
    /// Returns how many instances and settings it has copied, or would copy.
    pub async fn copy(&self, not_carried: &mut Vec<String>) -> anyhow::Result<usize> {
        let (mut copied, paths) = (0, ["v1/ns/catalog/services", "v3/admin/ns/service/list"]);
        for row in
            self.pages(paths, &[("namespaceId", self.namespace), ("hasIpCount", "false")]).await?
        {
            let name = ServiceName {
                namespace: self.namespace.into(),
                group: text(&row["groupName"]),
                service: text(&row["name"]),
            };
            let key = [
                ("namespaceId", &*name.namespace),
                ("groupName", &name.group),
                ("serviceName", &name.service),
            ];
            for (method, route, form) in self.plan(&name, &key).await? {
                let form: Vec<_> = key
                    .into_iter()
                    .chain(form.iter().map(|(name, value)| (*name, value.as_str())))
                    .collect();
                let done = match self.options.dry_run {
                    true => Ok(()),
                    false => {
                        nacos::change(self.remote, method, &format!("admin/ns/{route}"), &form)
                            .await
                    }
                };
                match done {
                    Err(error) if Exit::of(&error) == Some(Exit::Invalid) => {
                        not_carried.push(format!(
                            "one {route} of {}/{}/{}: {error}",
                            name.namespace, name.group, name.service
                        ));
                    }
                    done => copied += done.map(|()| 1)?,
                }
            }
        }
        Ok(copied)
    }

    /// The requests that carry one service. What is here already stays, unless it is to be overwritten.
    async fn plan(
        &self,
        name: &ServiceName,
        key: &[(&str, &str)],
    ) -> anyhow::Result<Vec<(Method, &'static str, Form)>> {
        let path =
            if self.source.is_nacos_3() { "v3/admin/ns/service" } else { "v1/ns/catalog/service" };
        let Some(there) = self.source.read::<Value>(path, key).await? else {
            return Ok(Vec::new());
        };
        let (settings, clusters) = (there.get("service").unwrap_or(&there), clusters_of(&there));
        let request =
            nacos::request(self.remote, Method::GET, "admin/ns/service").await?.query(key);
        let details = match self.remote.get::<ServiceDetails>("service", name).await {
            Err(error) if Exit::of(&error) == Some(Exit::NotFound) => None,
            found => Some(found?),
        };
        let here: Value =
            if details.is_some() { nacos::data(self.remote, request).await? } else { Value::Null };
        let is_due = |wanted: &Form, found: Form, usual: Form| {
            *wanted != found && *wanted != usual && (found == usual || self.options.overwrite)
        };

        let (mut plan, wanted) = (Vec::new(), service_form(settings));
        if is_due(&wanted, service_form(&here), service_form(&Value::Null)) {
            plan.push((
                if details.is_some() { Method::PUT } else { Method::POST },
                "service",
                wanted,
            ));
        }
        // An instance that has been removed here must not come back.
        let timeline: Vec<ServiceEvent> = self.remote.get("service/timeline", name).await?;
        let listed = details
            .iter()
            .flat_map(|it| &it.instances)
            .filter(|it| it.owner == "persistent")
            .map(|it| (&it.ip, it.port));
        let removed = timeline
            .iter()
            .filter(|it| it.event == "removed" && it.reason.starts_with("by its client"));
        let known: HashSet<_> = listed
            .chain(removed.map(|it| (&it.ip, it.port)))
            .map(|(ip, port)| format!("{ip}:{port}"))
            .collect();
        for (cluster, its_settings) in clusters {
            let query = [key, &[("clusterName", cluster.as_str())]].concat();
            for instance in
                self.pages(["v1/ns/catalog/instances", "v3/admin/ns/instance/list"], &query).await?
            {
                if instance["ephemeral"] == false
                    && (self.options.overwrite
                        || !known.contains(&format!(
                            "{}:{}",
                            text(&instance["ip"]),
                            instance["port"]
                        )))
                {
                    let fields = [
                        "ip",
                        "port",
                        "clusterName",
                        "weight",
                        "enabled",
                        "healthy",
                        "ephemeral",
                        "metadata",
                    ];
                    plan.push((
                        Method::POST,
                        "instance",
                        fields.map(|field| (field, text(&instance[field]))).into(),
                    ));
                }
            }
            let mut wanted = cluster_form(its_settings);
            if is_due(
                &wanted,
                cluster_form(&here["clusterMap"][&cluster]),
                cluster_form(&Value::Null),
            ) {
                // A cluster needs its service, and its checker has to be there before its instances are probed.
                if details.is_none() && plan.first().is_none_or(|it| it.1 != "service") {
                    plan.insert(0, (Method::POST, "service", Vec::new()));
                }
                wanted.push(("clusterName", cluster));
                plan.insert(usize::from(details.is_none()), (Method::PUT, "cluster", wanted));
            }
        }
        Ok(plan)
    }

    /// The items of all pages, from the route of Nacos 1 and 2 or that of Nacos 3.
    async fn pages(&self, paths: [&str; 2], query: &[(&str, &str)]) -> anyhow::Result<Vec<Value>> {
        let (mut all, size) = (Vec::new(), PAGE_SIZE.to_string());
        for number in (1..).map(|number: u32| number.to_string()) {
            let query = [query, &[("pageNo", number.as_str()), ("pageSize", &size)]].concat();
            let page: Value = self
                .source
                .read(paths[usize::from(self.source.is_nacos_3())], &query)
                .await?
                .unwrap_or_default();
            let items = ["serviceList", "list", "pageItems"]
                .into_iter()
                .find_map(|field| page.get(field))
                .unwrap_or(&page)
                .as_array()
                .cloned()
                .unwrap_or_default();
            // A route that answers a bare array knows no pages.
            let is_last = items.len() < PAGE_SIZE || page.is_array();
            all.extend(items);
            if is_last {
                break;
            }
        }
        Ok(all)
    }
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
        Value::Object(fields) if fields.is_empty() => String::new(),
        other => other.to_string(),
    }
}

fn service_form(service: &Value) -> Form {
    vec![
        ("protectThreshold", service["protectThreshold"].as_f64().unwrap_or(0.0).to_string()),
        ("metadata", text(&service["metadata"])),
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
        ("metadata", text(&cluster["metadata"])),
    ]
}
