//! A namespace as files: `GROUP/DATA_ID`, with whatever else gathers in a repository around them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use walkdir::WalkDir;

use crate::api::shapes::Name;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::model::{ConfigKey, Pattern};

/// What editors, merges and systems leave behind, in lower case.
const LITTER: [&str; 22] = [
    ".git",
    ".gitignore",
    ".gitattributes",
    ".gitkeep",
    ".keep",
    ".editorconfig",
    ".idea",
    ".vscode",
    ".ds_store",
    "._*",
    "__macosx",
    "thumbs.db",
    "desktop.ini",
    "*:zone.identifier",
    "*~",
    "#*#",
    ".#*",
    "~$*",
    "*.swp",
    "*.swo",
    "*.orig",
    "*.bak",
];

fn is_litter(name: &str) -> bool {
    let name = name.to_lowercase();
    LITTER.iter().any(|&litter| Pattern::wild(litter.into()).matches(&name))
}

/// A hidden folder, such as `.github`, is no group.
fn is_group(name: &str) -> bool {
    !name.starts_with('.') && !is_litter(name)
}

/// If not, the config is neither pulled nor pruned.
pub fn can_hold(Name { group, data_id, .. }: &Name) -> bool {
    let is_plain =
        |name: &str| name.len() <= 255 && Path::new(name).file_name() == Some(name.as_ref());
    is_group(group) && !is_litter(data_id) && is_plain(group) && is_plain(data_id)
}

/// The file of each config. Fails if there is one that looks meant as a config, and cannot be.
pub fn files(root: &Path, namespace: &str) -> anyhow::Result<BTreeMap<Name, PathBuf>> {
    let cannot = || format!("cannot read {}", root.display());
    let real_root = root.canonicalize().with_context(cannot)?;
    anyhow::ensure!(
        real_root.is_dir(),
        "{} is not a folder; `quorate put` publishes one file",
        root.display()
    );
    let entries =
        WalkDir::new(root).min_depth(1).max_depth(2).follow_links(true).sort_by_file_name();
    let is_litter_at = |depth: usize, path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if depth == 1 { !is_group(&name) } else { is_litter(&name) }
    };

    let (mut files, mut problems) = (BTreeMap::new(), Vec::new());
    for entry in entries.into_iter().filter_entry(|it| !is_litter_at(it.depth(), it.path())) {
        let entry = match entry {
            // The lock of Emacs is a link that leads nowhere.
            Err(error) if error.path().is_some_and(|path| is_litter_at(error.depth(), path)) => {
                continue;
            }
            entry => entry.with_context(cannot)?,
        };
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let mut refuse = |problem: &str| problems.push(format!("{} {problem}", path.display()));
        if entry.depth() == 1 {
            let is_usual =
                ["readme", "license"].iter().any(|it| name.to_lowercase().starts_with(it));
            if !entry.file_type().is_dir() && !is_usual {
                output::warn(&format!(
                    "{} is left out, since it is in no group's folder, such as DEFAULT_GROUP",
                    path.display()
                ));
            }
        } else if !entry.file_type().is_file() {
            refuse("is not a file, and a group's folder holds only files");
        } else if !path.canonicalize().with_context(cannot)?.starts_with(&real_root) {
            refuse("is a link that leads out of the folder");
        } else {
            let group =
                path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
            match ConfigKey::new(namespace, &group, &name) {
                Ok(key) => _ = files.insert(Name::from(&key), path.into()),
                Err(invalid) => refuse(&format!("has an {invalid}")),
            }
        }
    }
    refuse_if_any(&problems).map(|()| files)
}

pub fn refuse_if_any(problems: &[String]) -> anyhow::Result<()> {
    match problems {
        [] => Ok(()),
        _ => Err(Exit::Invalid
            .because(format!("nothing was changed:\n  {}", problems.join("\n  ")))
            .into()),
    }
}
