//! Reads the settings file as if its keys were flags, so that both are checked by the same rules.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use clap::parser::ValueSource;
use clap::{ArgMatches, Parser};
use toml::{Table, Value};

/// Parses the command line and the variables, and fills in from the file what they leave open.
pub fn parse_with_file<Cli: Parser>() -> anyhow::Result<Cli> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let matches = Cli::command().get_matches_from(&words);
    let file = matches
        .subcommand_matches("serve")
        .and_then(|given| Some((given, given.get_one::<PathBuf>("config")?)));
    let Some((given, path)) = file else { return Ok(Cli::parse_from(words)) };

    let in_file = || format!("in the settings file {path:?}");
    words.extend(
        flags(&Cli::command(), &read(path).with_context(in_file)?, given).with_context(in_file)?,
    );
    Cli::try_parse_from(words).map_err(|error| {
        let text = error.to_string();
        let problem = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("{}: {problem}", in_file())
    })
}

fn read(path: &Path) -> anyhow::Result<Table> {
    let text = fs::read_to_string(path)?;
    // The parser's own report would quote the line, which may hold the secret.
    text.parse().map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        anyhow!("line {line}: {}", error.message())
    })
}

fn flags(
    command: &clap::Command,
    file: &Table,
    given: &ArgMatches,
) -> anyhow::Result<Vec<OsString>> {
    let known =
        || command.find_subcommand("serve").into_iter().flat_map(clap::Command::get_arguments);
    let mut flags = Vec::new();
    for (key, value) in file {
        let name = key.to_lowercase().replace('_', "-");
        let Some(flag) = known().find(|flag| flag.get_long() == Some(&name) && name != "config")
        else {
            bail!("{key:?} is not a setting; `quorate serve --help` lists them");
        };
        let value = spell(value).with_context(|| format!("{key:?} must be a value or a list"))?;
        if matches!(
            given.value_source(flag.get_id().as_str()),
            None | Some(ValueSource::DefaultValue)
        ) {
            flags.push(format!("--{name}={value}").into());
        }
    }
    Ok(flags)
}

fn spell(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Integer(number) => Some(number.to_string()),
        Value::Boolean(truth) => Some(truth.to_string()),
        Value::Array(items) => Some(items.iter().map(spell).collect::<Option<Vec<_>>>()?.join(",")),
        Value::Float(_) | Value::Datetime(_) | Value::Table(_) => None,
    }
}

/// A misspelt `QUORATE_AUTH` would otherwise leave a node open without a word.
pub fn warn_of_misspelt_variables(command: &clap::Command) {
    let flags = command.get_subcommands().flat_map(clap::Command::get_arguments);
    let known: Vec<_> = flags.filter_map(|flag| flag.get_env()?.to_str()).collect();
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if !known.contains(&name.as_str())
            && let Some(meant) = super::output::near_miss(&name, known.iter().copied())
        {
            tracing::warn!(variable = ?name, "ignoring a variable that is no setting; did you mean {meant}?");
        }
    }
}
