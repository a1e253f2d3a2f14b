//! Reading a config's content, from the cluster or from a file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Context as _;

use crate::api::shapes::{Config, Name};
use crate::cli::exit::{Exit, advise};
use crate::cli::remote::Remote;
use crate::model::limits;

pub async fn fetch(
    remote: &Remote,
    name: &Name,
    variant: Option<&str>,
    revision: Option<u64>,
) -> anyhow::Result<Config> {
    let request = remote
        .request(reqwest::Method::GET, &["config"])?
        .query(name)
        .query(&[("variant", variant)])
        .query(&[("revision", revision)]);
    let advice = if revision.is_some() {
        "`quorate history` lists its versions"
    } else {
        "`quorate list` shows what is there"
    };
    remote.json(request).await.map_err(advise(Exit::NotFound, advice))
}

/// `None` if there is no such config or variant.
pub async fn fetch_if_any(
    remote: &Remote,
    name: &Name,
    variant: Option<&str>,
) -> anyhow::Result<Option<Config>> {
    match fetch(remote, name, variant, None).await {
        Err(error) if Exit::of(&error) == Some(Exit::NotFound) => Ok(None),
        found => found.map(Some),
    }
}

/// For a path from the command line, where `-` is standard input.
pub fn read_input(path: &Path) -> anyhow::Result<String> {
    if path.as_os_str() == "-" { read_text(io::stdin(), "standard input") } else { read_file(path) }
}

pub fn read_file(path: &Path) -> anyhow::Result<String> {
    let name = path.display().to_string();
    read_text(File::open(path).with_context(|| format!("cannot read {name}"))?, &name)
}

pub fn read_text(source: impl Read, name: &str) -> anyhow::Result<String> {
    let (mut bytes, most) = (Vec::new(), limits::CONTENT_BYTES_MAX);
    source
        .take(most as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {name}"))?;
    let problem = match String::from_utf8(bytes) {
        Ok(text) if text.trim().is_empty() => "is empty, and has to hold something".into(),
        Ok(text) if text.len() <= most => return Ok(text),
        Err(error) if error.as_bytes().len() <= most => {
            format!(
                "is not UTF-8 from byte {} on; save it as UTF-8",
                error.utf8_error().valid_up_to()
            )
        }
        _ => format!("is over {most} bytes long"),
    };
    Err(Exit::Invalid.because(format!("{name} {problem}")).into())
}
