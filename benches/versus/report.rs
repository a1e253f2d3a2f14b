//! A Markdown table of medians, with the range of each beside it.

use std::collections::HashMap;

#[derive(Default)]
pub struct Report {
    /// In the order in which they were first measured.
    measures: Vec<String>,
    samples: HashMap<(String, &'static str), Vec<f64>>,
}

impl Report {
    pub fn add(&mut self, measure: &str, system: &'static str, sample: f64) {
        eprintln!("  {system}: {measure}: {}", figure(sample));
        if !self.measures.iter().any(|known| known == measure) {
            self.measures.push(measure.into());
        }
        let samples = self.samples.entry((measure.into(), system)).or_default();
        samples.push(sample);
        samples.sort_by(f64::total_cmp);
    }

    pub fn print(&self, ours: &'static str, peer: &'static str) {
        println!("| Measure | {ours} | {peer} | Ratio |\n|---|---|---|---|");
        for measure in &self.measures {
            let [ours, peer] = [ours, peer].map(|system| &self.samples[&(measure.clone(), system)]);
            let ratio = median(ours) / median(peer);
            println!("| {measure} | {} | {} | {ratio:.2} |", summary(ours), summary(peer));
        }
    }
}

fn median(sorted: &[f64]) -> f64 {
    sorted[sorted.len() / 2].midpoint(sorted[(sorted.len() - 1) / 2])
}

fn summary(sorted: &[f64]) -> String {
    let [median, least, most] = [median(sorted), sorted[0], sorted[sorted.len() - 1]].map(figure);
    format!("{median} ({least}–{most})")
}

fn figure(value: f64) -> String {
    if value < 100.0 { format!("{value:.1}") } else { format!("{value:.0}") }
}
