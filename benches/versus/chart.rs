//! An SVG of the headline medians: a panel for each measure, and a bar for each system.

use crate::report::{figure, medians};

/// Each measure, and its title.
const PANELS: [(&str, &str); 9] = [
    ("Publishes, 64 at once: a second", "Publishes a second, 64 clients ↑"),
    ("Reads, 64 at once: a second", "Reads a second, 64 clients ↑"),
    ("From SIGKILL of the leader to a publish (ms)", "Failover, ms ↓"),
    ("Publishes, 1 at once: a second", "Publishes a second, 1 client ↑"),
    ("Reads, 1 at once: a second", "Reads a second, 1 client ↑"),
    ("Idle memory, largest node (MiB)", "Idle memory, MiB ↓"),
    ("From a publish to the last of 3 listeners (ms)", "To the last of 3 listeners, ms ↓"),
    ("From a publish to the last of 10000 listeners (ms)", "To the last of 10,000, ms ↓"),
    ("While 10000 listeners wait: memory, largest node (MiB)", "Memory with 10,000, MiB ↓"),
];

const COLUMNS: usize = 3;
const PANEL_WIDTH: usize = 290;
const PANEL_HEIGHT: usize = 132;
const MARGIN: usize = 16;
const LABEL_WIDTH: usize = 62;
const BAR_LENGTH_MAX: f64 = 160.0;
const ROW_HEIGHT: usize = 22;

/// Leaves out the panels of what was not measured.
pub fn draw(tables: &str) -> String {
    let panels: Vec<_> = PANELS
        .iter()
        .filter_map(|(measure, title)| Some((title, medians(tables, measure)?)))
        .collect();
    let width = MARGIN + COLUMNS * PANEL_WIDTH;
    let height = 2 * MARGIN + panels.len().div_ceil(COLUMNS) * PANEL_HEIGHT;
    let body: String = (panels.iter().enumerate())
        .map(|(place, (title, medians))| {
            let (x, y) = (MARGIN + place % COLUMNS * PANEL_WIDTH, place / COLUMNS * PANEL_HEIGHT);
            format!("<g transform='translate({x} {})'>\n{}</g>\n", y + 28, panel(title, medians))
        })
        .collect();
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         font-family='sans-serif' font-size='12' fill='#1f2328'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n{body}\
         <text x='{MARGIN}' y='{}' fill='#59636e'>↑ more is better, ↓ less is better. \
         r-nacos neither waits for a sync nor confirms a read.</text>\n</svg>\n",
        height - 12
    )
}

fn panel(title: &str, medians: &[(&str, f64)]) -> String {
    let most = medians.iter().map(|(_, median)| *median).fold(0.0, f64::max);
    let bar = |(row, (system, median)): (usize, &(&str, f64))| {
        let (top, length) = (10 + row * ROW_HEIGHT, median / most * BAR_LENGTH_MAX);
        let (line, colour) = (top + 12, if row == 0 { "#0969da" } else { "#afb8c1" });
        format!(
            "<text y='{line}'>{system}</text>\
             <rect x='{LABEL_WIDTH}' y='{top}' width='{length:.1}' height='16' fill='{colour}'/>\
             <text x='{:.1}' y='{line}'>{}</text>\n",
            LABEL_WIDTH as f64 + length + 6.0,
            figure(*median)
        )
    };
    let bars: String = medians.iter().enumerate().map(bar).collect();
    format!("<text font-size='13' font-weight='bold'>{title}</text>\n{bars}")
}
