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

    /// Of each system, if `measure` is one of this report's.
    pub fn medians(&self, measure: &str) -> Option<Vec<(&'static str, f64)>> {
        let of = |&system| Some((system, median(self.samples.get(&(measure.into(), system))?)));
        self.systems.iter().map(of).collect()
    }

    pub fn print(&self) {
        let ratios = self.systems[1..].iter().map(|peer| format!("Ratio to {peer}"));
        let headings: Vec<_> =
            self.systems.iter().map(|name| name.to_string()).chain(ratios).collect();
        println!("| Measure | {} |\n|---|{}", headings.join(" | "), "---|".repeat(headings.len()));
        for measure in &self.measures {
            let columns: Vec<_> = self
                .systems
                .iter()
                .map(|system| &self.samples[&(measure.clone(), *system)])
                .collect();
            let ratios =
                columns[1..].iter().map(|peer| format!("{:.2}", median(columns[0]) / median(peer)));
            let cells: Vec<_> =
                columns.iter().map(|column| summary(column)).chain(ratios).collect();
            println!("| {measure} | {} |", cells.join(" | "));
        }
        println!();
    }
}

pub fn median(sorted: &[f64]) -> f64 {
    sorted[sorted.len() / 2].midpoint(sorted[(sorted.len() - 1) / 2])
}

fn summary(sorted: &[f64]) -> String {
    let [median, least, most] = [median(sorted), sorted[0], sorted[sorted.len() - 1]].map(figure);
    if sorted.len() == 1 { median } else { format!("{median} ({least}–{most})") }
}

pub fn figure(value: f64) -> String {
    format!("{value:.0$}", [100.0, 10.0].iter().filter(|bound| value < **bound).count())
}
