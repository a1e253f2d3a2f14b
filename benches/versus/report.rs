//! A Markdown table of medians, with the range of each beside it.

use std::collections::HashMap;

#[derive(Default)]
pub struct Report {
    /// Both in the order in which they were first measured. The first system is held against the rest.
    measures: Vec<String>,
    systems: Vec<&'static str>,
    samples: HashMap<(String, &'static str), Vec<f64>>,
}

impl Report {
    pub fn add(&mut self, measure: &str, system: &'static str, sample: f64) {
        eprintln!("  {system}: {measure}: {}", figure(sample));
        if !self.measures.iter().any(|known| known == measure) {
            self.measures.push(measure.into());
        }
        if !self.systems.contains(&system) {
            self.systems.push(system);
        }
        let samples = self.samples.entry((measure.into(), system)).or_default();
        samples.push(sample);
        samples.sort_by(f64::total_cmp);
    }

    pub fn table(&self) -> String {
        let ratios = self.systems[1..].iter().map(|peer| format!("Ratio to {peer}"));
        let headings: Vec<_> =
            self.systems.iter().map(|name| name.to_string()).chain(ratios).collect();
        let mut table = format!(
            "| Measure | {} |\n|---|{}\n",
            headings.join(" | "),
            "---|".repeat(headings.len())
        );
        for measure in &self.measures {
            let columns: Vec<_> = self
                .systems
                .iter()
                .map(|system| &self.samples[&(measure.clone(), *system)])
                .collect();
            let ratios = columns[1..].iter().map(|peer| ratio(median(columns[0]), median(peer)));
            let cells: Vec<_> =
                columns.iter().map(|column| summary(column)).chain(ratios).collect();
            table += &format!("| {measure} | {} |\n", cells.join(" | "));
        }
        table
    }
}

/// Of each system, from the first of the `tables` that has `measure`.
pub fn medians<'a>(tables: &'a str, measure: &str) -> Option<Vec<(&'a str, f64)>> {
    let mut headings = Vec::new();
    for line in tables.lines() {
        match Vec::from_iter(line.split('|').map(str::trim)).as_slice() {
            ["", "Measure", rest @ .., ""] => headings = rest.to_vec(),
            ["", name, cells @ .., ""] if *name == measure => {
                let columns = headings.into_iter().zip(cells);
                return columns
                    .filter(|(heading, _)| !heading.starts_with("Ratio"))
                    .map(|(system, cell)| Some((system, cell.split(' ').next()?.parse().ok()?)))
                    .collect();
            }
            _ => {}
        }
    }
    None
}

pub fn median(sorted: &[f64]) -> f64 {
    sorted[sorted.len() / 2].midpoint(sorted[(sorted.len() - 1) / 2])
}

fn ratio(ours: f64, theirs: f64) -> String {
    if theirs == 0.0 { "–".into() } else { format!("{:.2}", ours / theirs) }
}

fn summary(sorted: &[f64]) -> String {
    let [median, least, most] = [median(sorted), sorted[0], sorted[sorted.len() - 1]].map(figure);
    if sorted.len() == 1 { median } else { format!("{median} ({least}–{most})") }
}

pub fn figure(value: f64) -> String {
    format!("{value:.0$}", [100.0, 10.0].iter().filter(|bound| value < **bound).count())
}
