//! The commands for the naming client.

use std::sync::Arc;

use nacos_sdk::api::naming::{
    NamingChangeEvent, NamingEventListener, NamingService, ServiceInstance,
};
use serde_json::{Value, json};

use crate::Result;

struct Subscriber;

impl NamingEventListener for Subscriber {
    fn event(&self, event: Arc<NamingChangeEvent>) {
        let ports = healthy_ports(event.instances.as_deref().unwrap_or_default());
        let change =
            json!({"dataId": event.service_name, "group": event.group_name, "content": ports});
        println!("{}", json!({"changed": change}));
    }
}

pub async fn execute(client: &NamingService, command: &Value) -> Result<Value> {
    let text = |name: &str| command[name].as_str().map(str::to_owned);
    let (service, group) = (text("dataId").unwrap_or_default(), text("group"));
    let port = command["port"].as_i64().unwrap_or_default().try_into()?;
    let instance = ServiceInstance { ip: "127.0.0.1".into(), port, ..Default::default() };
    match text("op").unwrap_or_default().as_str() {
        "register" => client.register_instance(service, group, instance).await?,
        "deregister" => client.deregister_instance(service, group, instance).await?,
        "instances" => {
            let instances = client.get_all_instances(service, group, Vec::new(), false).await?;
            return Ok(healthy_ports(&instances).into());
        }
        "subscribe" => client.subscribe(service, group, Vec::new(), Arc::new(Subscriber)).await?,
        op => return Err(format!("unknown op: {op}").into()),
    }
    Ok(true.into())
}

fn healthy_ports(instances: &[ServiceInstance]) -> Vec<i32> {
    let mut ports: Vec<_> = instances.iter().filter(|it| it.healthy).map(|it| it.port).collect();
    ports.sort_unstable();
    ports
}
