//! The file in a folder that says whose it is: its namespace, what it covers, and the configs that it
//! manages, each with its type. Only those are ever pruned.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use serde::{Deserialize, Serialize};

use super::folder;
use super::options::Space;
use super::read::read_file;
use crate::api::shapes::Name;
use crate::cli::exit::Exit;
use crate::cli::output;
use crate::model::{ConfigKey, ConfigType, Pattern};

pub const FILE: &str = ".quorate.toml";
const HEADING: &str = "# `quorate apply` goes by this file. `quorate pull` \
    rewrites it, and keeps no comments.\n";
/// Dubbo writes these by itself, whenever a service starts.
const WRITTEN_BY_MACHINES: [&str; 3] = ["mapping/*", "*:provider:*", "*:consumer:*"];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub namespace: String,
    /// Patterns of `GROUP/DATA_ID`, or of a data id in any group.
    #[serde(default = "everything")]
    include: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    /// The type of each config, by `GROUP/DATA_ID`.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
}

fn everything() -> Vec<String> {
    vec!["*".into()]
}

impl Manifest {
    pub fn new(namespace: &str) -> Self {
        Self {
            exclude: WRITTEN_BY_MACHINES.map(Into::into).into(),
            ..Self::covering_all(namespace)
        }
    }

    /// For a folder that has none.
    pub fn covering_all(namespace: &str) -> Self {
        Self {
            namespace: namespace.into(),
            include: everything(),
            exclude: Vec::new(),
            files: BTreeMap::new(),
        }
    }

    /// `None` if the folder has none. Fails if it is of another namespace than the one that was given.
    pub fn read(root: &Path, space: &Space) -> anyhow::Result<Option<Self>> {
        let path = root.join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let text = read_file(&path)?;
        let invalid = |problem: String| {
            Exit::Invalid
                .because(format!("nothing was changed, since {} {problem}", path.display()))
        };
        let mut manifest: Self =
            toml::from_str(&text).map_err(|error| invalid(format!("cannot be read: {error}")))?;
        manifest.namespace = ConfigKey::namespace_spelled(manifest.namespace.trim()).into();
        if let Some((name, kind)) =
            manifest.files.iter().find(|(_, kind)| ConfigType::spelled(kind).is_none())
        {
            return Err(invalid(format!(
                "gives {name} the type {kind:?}, which is none of yaml, \
                 json, toml, xml, properties, html and text"
            ))
            .into());
        }
        match space.given() {
            Some(given) if given != manifest.namespace => Err(invalid(format!(
                "says that this folder is of the namespace {}, and not of {given}",
                manifest.namespace
            ))
            .into()),
            _ => Ok(Some(manifest)),
        }
    }

    pub fn write(&self, root: &Path) -> anyhow::Result<()> {
        // Or git would convert line ends on Windows, and the next `apply` would change every config.
        if !root.join(FILE).exists() && !root.join(".gitattributes").exists() {
            fs::write(root.join(".gitattributes"), "* -text\n")?;
        }
        let path = root.join(FILE);
        fs::write(&path, format!("{HEADING}{}", toml::to_string(self)?))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn covers(&self, name: &Name) -> bool {
        let path = output::path(name);
        let is_in = |patterns: &[String]| {
            patterns.iter().any(|it| {
                Pattern::wild(it.trim().into()).matches(if it.contains('/') {
                    &path
                } else {
                    &name.data_id
                })
            })
        };
        is_in(&self.include) && !is_in(&self.exclude)
    }

    pub fn manages(&self, name: &Name) -> bool {
        self.covers(name) && folder::can_hold(name) && self.files.contains_key(&output::path(name))
    }

    pub fn type_of(&self, name: &Name) -> Option<ConfigType> {
        ConfigType::spelled(self.files.get(&output::path(name))?)
    }
}

/// What git's rules in and above a folder keep out of it. A clone lacks such a file although
/// nobody has deleted it.
pub struct KeptOutOfGit {
    root: PathBuf,
    by_folder: BTreeMap<PathBuf, Gitignore>,
}

impl KeptOutOfGit {
    pub fn new(root: &Path) -> io::Result<Self> {
        Ok(Self { root: root.canonicalize()?, by_folder: BTreeMap::new() })
    }

    pub fn has(&mut self, name: &Name) -> bool {
        let file = self.root.join(output::path(name));
        // The nearest rule counts, and none outside the repository does.
        for folder in file.ancestors().skip(1) {
            let rules = self.by_folder.entry(folder.into()).or_insert_with(|| rules_in(folder));
            let verdict = rules.matched_path_or_any_parents(&file, false);
            if !verdict.is_none() || folder.join(".git").exists() {
                return verdict.is_ignore();
            }
        }
        false
    }
}

/// At the top of a repository, also its own and the user's. A later file wins over an earlier one.
fn rules_in(folder: &Path) -> Gitignore {
    let of_repository = [gitconfig_excludes_path(), Some(git_dir(folder).join("info/exclude"))];
    let of_repository =
        of_repository.into_iter().flatten().filter(|_| folder.join(".git").exists());
    let mut rules = GitignoreBuilder::new(folder);
    for file in of_repository.chain([folder.join(".gitignore")]) {
        // Like git, it passes over a file that is missing, and a line that is no pattern.
        rules.add(file);
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

/// In a worktree and in a submodule, `.git` is a file that says where it is.
fn git_dir(top: &Path) -> PathBuf {
    let follow = |from: &Path, file: &str, prefix: &str| {
        let text = fs::read_to_string(from.join(file)).ok()?;
        Some(from.join(text.strip_prefix(prefix)?.trim()))
    };
    let own = follow(top, ".git", "gitdir:").unwrap_or_else(|| top.join(".git"));
    follow(&own, "commondir", "").unwrap_or(own)
}
