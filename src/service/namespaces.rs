use super::{Error, Service};
use crate::model::{Command, ConfigKey, Declined, Namespace};

impl Service {
    /// Each with its number of configs: the default one, then the others by id.
    pub async fn namespaces(&self) -> Result<Vec<(Namespace, usize)>, Error> {
        self.replica.catch_up().await?;
        let catalog = self.cache.catalog();
        let all = [Namespace::public()].into_iter().chain(catalog.namespaces().values().cloned());
        let counted = |namespace: Namespace| {
            let count = catalog.count_in(&namespace.id);
            (namespace, count)
        };
        Ok(all.map(counted).collect())
    }

    pub async fn namespace(&self, spelling: &str) -> Result<(Namespace, usize), Error> {
        self.replica.catch_up().await?;
        let (catalog, id) = (self.cache.catalog(), ConfigKey::namespace_spelled(spelling));
        let found = match id {
            ConfigKey::DEFAULT_NAMESPACE => Some(Namespace::public()),
            _ => catalog.namespaces().get(id).cloned(),
        };
        Ok((found.ok_or_else(|| Declined::NoSuchNamespace(id.into()))?, catalog.count_in(id)))
    }

    /// Without an `id`, it gets a random one.
    pub async fn create_namespace(
        &self,
        id: Option<&str>,
        name: String,
        description: Option<String>,
    ) -> Result<(), Error> {
        let random = || uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string();
        let namespace = Namespace::new(&id.map_or_else(random, Into::into), name, description)?;
        self.commit(Command::CreateNamespace(namespace)).await.map(drop)
    }

    pub async fn edit_namespace(
        &self,
        id: &str,
        name: String,
        description: Option<String>,
    ) -> Result<(), Error> {
        self.commit(Command::EditNamespace(Namespace::new(id, name, description)?)).await.map(drop)
    }

    /// Succeeds whether or not it exists. As in Nacos, its configs stay and are still served.
    pub async fn delete_namespace(&self, id: &str) -> Result<(), Error> {
        Namespace::check_id(id)?;
        self.commit(Command::DeleteNamespace(id.into())).await.map(drop)
    }
}
