use std::path::PathBuf;

use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct Migrate {
    /// The server to copy from, such as http://nacos:8848. Without a path, /nacos is meant
    #[arg(long, value_name = "URL")]
    pub from: String,
    /// An admin of that server
    #[arg(long, env = "QUORATE_FROM_USERNAME", value_name = "NAME", default_value = "nacos")]
    pub from_username: String,
    /// Its password. Prefer the variable, since other users can see a flag
    #[arg(long, env = "QUORATE_FROM_PASSWORD", value_name = "PASSWORD", hide_env_values = true)]
    pub from_password: Option<String>,
    /// The authorities to trust for that server, in PEM
    #[arg(long, value_name = "FILE")]
    pub from_ca_cert: Option<PathBuf>,
    /// Only these namespaces [default: all]
    #[arg(short, long = "namespace", value_name = "ID[,ID...]", value_delimiter = ',')]
    pub namespaces: Vec<String>,
    /// Say what would be copied, but change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Also undo what was published or deleted here, rather than copied by an earlier run
    #[arg(long)]
    pub overwrite: bool,
    /// Leave out users, roles and grants, as --namespace does too
    #[arg(long)]
    pub no_accounts: bool,
}

#[derive(Args, Default, PartialEq)]
pub struct DumpFlags {
    /// Which database to take, of a dump that has Nacos's tables in several
    #[arg(long, value_name = "NAME")]
    pub database: Option<String>,
    /// Take the whole dump, although a namespace is selected
    #[arg(long)]
    pub all_namespaces: bool,
    /// Leave out a dump's users, roles and grants, as --namespace does too
    #[arg(long)]
    pub no_accounts: bool,
    /// Say what would be imported from a dump, but change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum OnConflict {
    Abort,
    Skip,
    Overwrite,
}

/// How one run treats what is here.
#[derive(Clone, Copy)]
pub struct Rules {
    pub dry_run: bool,
    pub replaces: Replaces,
}

/// Which of the configs that differ here are replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Replaces {
    Nothing,
    /// Those that an earlier run wrote last.
    Copies,
    Everything,
}
