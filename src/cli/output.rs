//! What commands print. Results go to standard output, and all else to standard error. Only a terminal
//! gets colour and progress, and no text from a server can steer it.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tabwriter::TabWriter;

use super::remote::Remote;
use crate::api::shapes::{Name, Subject};

/// Spells out control characters, other than those in `kept`.
pub fn escaped(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match (c.is_control() || c == '\u{feff}') && !kept.contains(&c) {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown
}

pub fn line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", escaped(text, &[]))
}

pub fn json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(value)?)
}

pub fn warn(text: &str) {
    let style = AnsiColor::Yellow.on_default().bold();
    anstream::eprintln!("{style}warning:{style:#} {}", escaped(text, &[]));
}

/// The cells of `heading` are separated by tabs.
pub fn table<const N: usize>(
    heading: &str,
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let row = |cells: [String; N]| cells.map(|cell| escaped(&cell, &[])).join("\t");
    print_table(heading, rows.into_iter().map(row))
}

/// Cells are separated by tabs.
pub fn print_table(heading: &str, rows: impl IntoIterator<Item = String>) -> io::Result<()> {
    let mut table = TabWriter::new(io::stdout());
    writeln!(table, "{heading}")?;
    rows.into_iter().try_for_each(|row| writeln!(table, "{row}"))?;
    table.flush()
}

/// `from` and `to` are `None` for a config that does not exist.
pub fn diff(to_stderr: bool, [from, to]: [Option<&str>; 2], hunks: &str) -> io::Result<()> {
    let mut out: Box<dyn Write> =
        if to_stderr { Box::new(anstream::stderr()) } else { Box::new(anstream::stdout()) };
    let bold = Style::new().bold();
    for (sign, name) in [("---", from), ("+++", to)] {
        writeln!(out, "{bold}{sign} {}{bold:#}", escaped(name.unwrap_or("/dev/null"), &[]))?;
    }
    for line in hunks.split_terminator('\n') {
        let style = match line.chars().next() {
            Some('-') => AnsiColor::Red.on_default(),
            Some('+') => AnsiColor::Green.on_default(),
            Some('@') => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        writeln!(out, "{style}{}{style:#}", escaped(line, &['\t']))?;
    }
    Ok(())
}

/// It is drawn only on a terminal, and goes when it is dropped.
pub fn progress(what: &str, total: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}").expect("it is a template");
    ProgressBar::new(total).with_style(style).with_message(escaped(what, &[]))
}

/// As in a folder that was pulled.
pub fn path(Name { group, data_id, .. }: &Name) -> String {
    format!("{group}/{data_id}")
}

pub fn subject(Subject { name, variant }: &Subject) -> String {
    if variant.is_empty() { path(name) } else { format!("{} ({variant})", path(name)) }
}

impl Remote {
    /// The one result of a command, in the form that was asked for.
    pub fn report(&self, value: &impl Serialize, text: &str) -> anyhow::Result<()> {
        Ok(if self.json { json(value) } else { line(text) }?)
    }

    pub fn report_all<T: Serialize, const N: usize>(
        &self,
        items: &[T],
        heading: &str,
        row: impl Fn(&T) -> [String; N],
    ) -> anyhow::Result<()> {
        Ok(if self.json { json(&items) } else { table(heading, items.iter().map(row)) }?)
    }
}
