//! Releases whose contents the server has already: a rollback, an old version, a beta. Going back has to
//! work whatever else does, so only a beta has its syntax checked.

use std::sync::Arc;

use super::history::kept_version;
use super::journal::{changes_of, lost_after, summary_of};
use super::releases::check_size;
use super::{Caller, Error, Intent, Service};
use crate::model::{
    Action, Author, Change, Config, ConfigKey, Details, Edit, Expected, Format, Inherit, Invalid,
    Md5, Pick, Publish, Variant, Version,
};

impl Service {
    /// Puts back what `revision` replaced. Unless `is_forced`, all that it left must still be there.
    pub async fn roll_back(
        &self,
        caller: &Caller,
        revision: u64,
        is_forced: bool,
        intent: Intent,
    ) -> Result<u64, Error> {
        let (permit, mut release) = (self.catch_up_for(caller).await?, intent.begin(caller)?);
        if let Some(revision) = self.repeated(&release)? {
            return Ok(revision);
        }
        release.note.undoes = Some(revision);
        let judge = permit.clone();
        let release = self.query(&self.scans, move |view| {
            let mentions = summary_of(view, revision, |_| true)?.changes;
            if lost_after(view, revision - 1)?.is_some() {
                return Err(Error::Forgotten(format!("revision {revision} is too old: only a part of it is kept")));
            }
            // By its revision, since the caller may have no right to know the names.
            if !mentions
                .iter()
                .all(|it| judge.rights().allow(Action::Write, &it.key) && judge.may_read(&it.key))
            {
                return Err(judge
                    .denial("read and write", format_args!("every config of release {revision}"))
                    .into());
            }
            let mut bytes = 0;
            for change in changes_of(view, &mentions)? {
                let (variant, md5) =
                    (change.subject().variant.clone(), change.after().map(|it| it.md5));
                let Change { key, .. } = &change;
                release.conditions.extend((!is_forced).then(|| Expected {
                    key: key.clone(),
                    variant: variant.clone(),
                    md5,
                }));
                let edit = match change.before() {
                    Some(config) => put_back(
                        key,
                        Version { content: view.content(config)?, config: config.clone() },
                        &release.note.author,
                    ),
                    None => Edit::Remove(key.clone(), variant),
                };
                bytes += edit.weight();
                check_size(bytes).map_err(|_| {
                    let problem = "what it replaced is too much for one release; restore its configs one by one";
                    Error::TooLarge(Invalid::new("rollback", problem))
                })?;
                release.edits.push(edit);
            }
            Ok(release)
        });
        self.commit_release(release.await?, &permit).await
    }

    /// Makes one config what `revision` made it.
    pub async fn restore(
        &self,
        caller: &Caller,
        key: ConfigKey,
        revision: u64,
        if_md5: Option<Option<Md5>>,
        intent: Intent,
    ) -> Result<u64, Error> {
        let (permit, mut release) = (self.catch_up_for(caller).await?, intent.begin(caller)?);
        [Action::Write, Action::Read].into_iter().try_for_each(|it| permit.check(it, &key))?;
        if let Some(revision) = self.repeated(&release)? {
            return Ok(revision);
        }
        let wanted = key.clone();
        let version = self
            .query(&self.lookups, move |view| kept_version(view, &wanted, &Variant::Main, revision))
            .await?;
        release.edits.push(put_back(&key, version, &release.note.author));
        release.conditions.extend(if_md5.map(|md5| Expected { key, variant: Variant::Main, md5 }));
        self.commit_release(release, &permit).await
    }

    /// Gives everybody the beta's content and ends the beta, so that its clients notice nothing.
    pub async fn promote(
        &self,
        caller: &Caller,
        key: ConfigKey,
        if_md5: Option<Option<Md5>>,
        checks_syntax: bool,
        intent: Intent,
    ) -> Result<u64, Error> {
        let (permit, mut release) = (self.catch_up_for(caller).await?, intent.begin(caller)?);
        [Action::Write, Action::Read].into_iter().try_for_each(|it| permit.check(it, &key))?;
        // The beta first: if an earlier try has taken it, the receipt is there by now.
        let beta = self.cache.version(&key, &Pick::Exactly(Variant::Beta)).await?;
        if let Some(revision) = self.repeated(&release)? {
            return Ok(revision);
        }
        let Version { config, content } =
            beta.ok_or_else(|| Error::NotFound(format!("{key} has no beta")))?;
        let format = Format::of(key.parts()[2], &config.details, false).filter(|_| checks_syntax);
        self.check_syntax(Vec::from_iter(format.map(|it| (key.clone(), it, content.clone()))))
            .await?;

        let Details { config_type, encrypted_data_key, .. } = config.details.clone();
        let details = Details { config_type, encrypted_data_key, ..Details::default() };
        let main = Config {
            variant: Variant::Main,
            beta_addresses: Vec::new(),
            details,
            ..Config::clone(&config)
        };
        let publish =
            publish_again(&key, Version { config: main.into(), content }, &release.note.author);
        release.edits = vec![
            Edit::Put(publish, Inherit::DetailsAndType),
            Edit::Remove(key.clone(), Variant::Beta),
        ];
        let md5s =
            [Some(config.md5)].into_iter().chain(if_md5.filter(|it| *it != Some(config.md5)));
        release.conditions.extend(md5s.map(|md5| Expected {
            key: key.clone(),
            variant: Variant::Beta,
            md5,
        }));
        self.commit_release(release, &permit).await
    }
}

fn put_back(key: &ConfigKey, version: Version, author: &Author) -> Edit {
    Edit::Put(publish_again(key, version, author), Inherit::Nothing)
}

fn publish_again(
    key: &ConfigKey,
    Version { config, content }: Version,
    author: &Author,
) -> Box<Publish> {
    let Config { md5, variant, beta_addresses, details, .. } = Arc::unwrap_or_clone(config);
    let (key, author) = (key.clone(), author.clone());
    Box::new(Publish { key, variant, beta_addresses, content, md5, details, if_md5: None, author })
}
