//! `import` and `export`.

use std::fs::File;
use std::io;
use std::io::{IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use futures::TryStreamExt;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::migrate::{DumpFlags, OnConflict, import_dump};
use super::options::{Perform, Space};
use super::{nacos, namespaces};
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::cli::output::counted;
use crate::cli::remote::Remote;
use crate::model::limits;

#[derive(Args)]
pub struct Import {
    /// A zip, or a MySQL dump of Nacos's tables. - is standard input
    file: PathBuf,
    /// What to do if a config exists already
    #[arg(long, default_value = "abort", ignore_case = true)]
    on_conflict: OnConflict,
    #[command(flatten)]
    dump: DumpFlags,
    #[command(flatten)]
    space: Space,
}

impl Perform for Import {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let bytes = read(&self.file)?;
        let is_named_zip = self.file.extension().is_some_and(|it| it.eq_ignore_ascii_case("zip"));
        if !is_named_zip && !bytes.starts_with(b"PK") {
            return import_dump(remote, bytes, self.space.given(), self.on_conflict, &self.dump)
                .await;
        }
        if self.dump != DumpFlags::default() {
            let reason = "this is a zip, and --database, --all-namespaces, --no-accounts and \
                          --dry-run are only for a MySQL dump";
            return Err(Exit::Invalid.because(reason).into());
        }
        self.import_zip(remote, bytes).await
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    // Enough to tell that it is too much.
    let (mut bytes, most) = (Vec::new(), limits::UPLOAD_BYTES_MAX as u64);
    let read = match path.as_os_str() == "-" {
        true => io::stdin().take(most).read_to_end(&mut bytes),
        false => File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

impl Import {
    async fn import_zip(&self, remote: &Remote, zip: Vec<u8>) -> anyhow::Result<()> {
        namespaces::require(remote, self.space.id()).await?;
        // In memory, so that it can be sent to another node.
        let form = Form::new().part("file", Part::bytes(zip).file_name("configs.zip"));
        let kind = format!("multipart/form-data; boundary={}", form.boundary());
        let body = form.into_stream().try_collect::<Vec<_>>().await?.concat();
        let query =
            [("namespaceId", self.space.id()), ("policy", &format!("{:?}", self.on_conflict))];
        let request = nacos::request(remote, Method::POST, "admin/cs/config/import").await?;
        let result: Value =
            nacos::data(remote, request.query(&query).header(CONTENT_TYPE, kind).body(body))
                .await?;

        let text = |item: &Value, field: &str| item[field].as_str().unwrap_or_default().to_owned();
        let items = |field: &str| result[field].as_array().into_iter().flatten();
        for item in items("unrecognizedData") {
            output::warn(&format!(
                "{} is left out: {}",
                text(item, "itemName"),
                text(item, "reason")
            ));
        }
        let existing: Vec<_> = items("failData")
            .map(|it| format!("{}/{}", text(it, "group"), text(it, "dataId")))
            .collect();
        if !existing.is_empty() {
            let reason = format!(
                "nothing was imported, since these exist: {}; pass --on-conflict skip or overwrite",
                existing.join(", ")
            );
            return Err(Exit::Conflict.because(reason).into());
        }
        let [imported, skipped] =
            ["succCount", "skipCount"].map(|it| result[it].as_u64().unwrap_or(0) as usize);
        let done = format!(
            "imported {} into {}, and skipped {skipped}",
            counted(imported, "config"),
            self.space.id()
        );
        remote.report(&json!({ "imported": imported, "skipped": skipped }), &done)
    }
}

#[derive(Args)]
pub struct Export {
    /// The zip to write. - is standard output
    file: PathBuf,
    /// Only this group [default: all]
    #[arg(short, long)]
    group: Option<String>,
    #[command(flatten)]
    space: Space,
}

impl Perform for Export {
    async fn perform(self, remote: &Remote) -> anyhow::Result<()> {
        let cannot = || format!("cannot write {}", self.file.display());
        let is_stdout = self.file.as_os_str() == "-";
        if is_stdout && io::stdout().is_terminal() {
            let reason = "a zip is not for a terminal; name a file, or redirect the output";
            return Err(Exit::Invalid.because(reason).into());
        }
        // Also for standard output, which is to get a whole zip or nothing.
        let folder = match is_stdout {
            true => std::env::temp_dir(),
            false => std::path::absolute(&self.file)?.with_file_name(""),
        };
        let mut draft = NamedTempFile::new_in(folder).with_context(cannot)?;
        namespaces::require(remote, self.space.id()).await?;
        let query = [("namespaceId", Some(self.space.id())), ("groupName", self.group.as_deref())];
        let request = nacos::request(remote, Method::GET, "admin/cs/config/export").await?;
        let mut response = remote.send(request.query(&query)).await?;
        let broken = |_| {
            Exit::Unavailable.because(
                "the transfer broke off; try again, and with --group if the \
                 namespace has more than one zip may hold",
            )
        };
        while let Some(bytes) = response.chunk().await.map_err(broken)? {
            draft.write_all(&bytes).with_context(cannot)?;
        }
        let configs = zip::ZipArchive::new(draft.as_file())?.len().saturating_sub(1);
        let done = format!("exported {} of {}", counted(configs, "config"), self.space.id());
        if is_stdout {
            draft.rewind()?;
            io::copy(&mut draft, &mut io::stdout())?;
            io::stdout().flush()?;
            eprintln!("{done}");
            return Ok(());
        }
        draft.persist(&self.file).with_context(cannot)?;
        remote.report(&json!({ "configs": configs }), &format!("{done} to {}", self.file.display()))
    }
}
