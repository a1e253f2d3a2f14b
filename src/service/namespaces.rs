use super::{Caller, Error, Permit, Service};
use crate::cache::Catalog;
use crate::model::{Command, ConfigKey, Declined, Namespace};

impl Service {
    /// Those that the caller's grants reach into: the default one, then the others by id. Each has
    /// its number of configs, or 0 unless the caller may read all of them.
    pub async fn namespaces(&self, caller: &Caller) -> Result<Vec<(Namespace, usize)>, Error> {
        let (permit, catalog) = (self.catch_up_for(caller).await?, self.cache.catalog());
        let all = [Namespace::public()].into_iter().chain(catalog.namespaces().values().cloned());
        let visible = all.filter(|namespace| permit.rights().reach_into(&namespace.id));
        Ok(visible.map(|namespace| counted(namespace, &permit, &catalog)).collect())
    }

    pub async fn namespace(
        &self,
        caller: &Caller,
        spelling: &str,
    ) -> Result<(Namespace, usize), Error> {
        let (permit, id) =
            (self.catch_up_for(caller).await?, ConfigKey::namespace_spelled(spelling));
        if !permit.rights().reach_into(id) {
            return Err(permit.denial("see", format_args!("the namespace {id:.128}")).into());
        }
        let catalog = self.cache.catalog();
        let found = match id {
            ConfigKey::DEFAULT_NAMESPACE => Some(Namespace::public()),
            _ => catalog.namespaces().get(id).cloned(),
        };
        Ok(counted(found.ok_or_else(|| Declined::NoSuchNamespace(id.into()))?, &permit, &catalog))
    }

    /// Without an `id`, it gets a random one.
    pub async fn create_namespace(
        &self,
        caller: &Caller,
        id: Option<&str>,
        name: String,
        description: Option<String>,
    ) -> Result<(), Error> {
        let random = || uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string();
        let namespace = Namespace::new(&id.map_or_else(random, Into::into), name, description)?;
        self.commit(Command::CreateNamespace(namespace, caller.author()?)).await.map(drop)
    }

    pub async fn edit_namespace(
        &self,
        caller: &Caller,
        id: &str,
        name: String,
        description: Option<String>,
    ) -> Result<(), Error> {
        self.commit(Command::EditNamespace(
            Namespace::new(id, name, description)?,
            caller.author()?,
        ))
        .await
        .map(drop)
    }

    /// Succeeds whether or not it exists. As in Nacos, its configs stay and are still served.
    pub async fn delete_namespace(&self, caller: &Caller, id: &str) -> Result<(), Error> {
        Namespace::check_id(id)?;
        self.commit(Command::DeleteNamespace(id.into(), caller.author()?)).await.map(drop)
    }
}

fn counted(namespace: Namespace, permit: &Permit, catalog: &Catalog) -> (Namespace, usize) {
    let is_open = permit.rights().may_read_all_of(&namespace.id);
    let count = if is_open { catalog.count_in(&namespace.id) } else { 0 };
    (namespace, count)
}
