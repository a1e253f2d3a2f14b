//! Drives the official Rust client; `tests/clients/README.md` describes the protocol.

mod discovery;

use std::sync::Arc;

use nacos_sdk::api::config::{
    ConfigChangeListener, ConfigResponse, ConfigService, ConfigServiceBuilder,
};
use nacos_sdk::api::error::Error;
use nacos_sdk::api::naming::{NamingService, NamingServiceBuilder};
use nacos_sdk::api::props::ClientProps;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Listener;

impl ConfigChangeListener for Listener {
    fn notify(&self, new: ConfigResponse) {
        let content = Some(new.content()).filter(|content| !content.is_empty());
        let change = json!({"dataId": new.data_id(), "group": new.group(), "content": content});
        println!("{}", json!({"changed": change}));
    }
}

struct Driver {
    props: ClientProps,
    log_in: bool,
    config: ConfigService,
    naming: Option<NamingService>,
    /// One for all keys, since the client removes a listener by identity.
    listener: Arc<dyn ConfigChangeListener>,
}

impl Driver {
    async fn connect(props: ClientProps, log_in: bool) -> Result<Self> {
        let mut builder = ConfigServiceBuilder::new(props.clone());
        if log_in {
            builder = builder.enable_auth_plugin_http();
        }
        let config = builder.build().await?;
        Ok(Self { props, log_in, config, naming: None, listener: Arc::new(Listener) })
    }

    async fn execute(&mut self, line: &str) -> Result<Value> {
        let command: Value = serde_json::from_str(line)?;
        let optional = |name: &str| command[name].as_str().map(str::to_owned);
        let field = |name: &str| optional(name).unwrap_or_default();
        let (id, group) = (field("dataId"), field("group"));
        let config = &self.config;
        match field("op").as_str() {
            "publish" => {
                let (content, kind) = (field("content"), optional("type"));
                let published = match optional("casMd5") {
                    Some(md5) => config.publish_config_cas(id, group, content, kind, md5).await?,
                    None => config.publish_config(id, group, content, kind).await?,
                };
                return Ok(published.into());
            }
            "get" => {
                return match config.get_config(id, group).await {
                    Ok(found) => Ok(found.content().as_str().into()),
                    Err(Error::ConfigNotFound(_)) => Ok(Value::Null),
                    Err(error) => Err(error.into()),
                };
            }
            "delete" => return Ok(config.remove_config(id, group).await?.into()),
            "listen" => config.add_listener(id, group, self.listener.clone()).await?,
            "unlisten" => config.remove_listener(id, group, self.listener.clone()).await?,
            _ => return discovery::execute(self.naming().await?, &command).await,
        }
        Ok(true.into())
    }

    /// Connects on first use.
    async fn naming(&mut self) -> Result<&NamingService> {
        let naming = match self.naming.take() {
            Some(naming) => naming,
            None => {
                let mut builder = NamingServiceBuilder::new(self.props.clone());
                if self.log_in {
                    builder = builder.enable_auth_plugin_http();
                }
                builder.build().await?
            }
        };
        Ok(self.naming.insert(naming))
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, servers, namespace, username, password] = arguments.as_slice() else {
        return Err("usage: driver <servers> <namespace> <username> <password>".into());
    };
    let props = ClientProps::new()
        .env_first(false)
        .server_addr(servers)
        .namespace(namespace)
        .auth_username(username)
        .auth_password(password)
        .cache_dir("cache");

    // Its workers run the client's tasks while this thread waits for a command.
    let runtime = tokio::runtime::Runtime::new()?;
    let mut driver = runtime.block_on(Driver::connect(props, !username.is_empty()))?;
    for line in std::io::stdin().lines() {
        match runtime.block_on(driver.execute(&line?)) {
            Ok(value) => println!("{}", json!({"ok": value})),
            Err(error) => println!("{}", json!({"error": error.to_string()})),
        }
    }
    // Without waiting for the client's tasks.
    std::process::exit(0)
}
