use std::time::{Duration, Instant};

use similar::TextDiff;

use crate::model::limits::DIFF_LINES_MAX;

/// Makes unified diffs by line. After its deadline they are still correct, but not the shortest.
pub struct Differ(Instant);

impl Differ {
    pub fn new() -> Self {
        Self(Instant::now() + Duration::from_secs(1))
    }

    /// Without a header. Empty if they are the same.
    pub fn diff(&self, old: &str, new: &str) -> String {
        if old == new {
            return String::new();
        } else if [old, new].iter().any(|it| lines(it) > DIFF_LINES_MAX) {
            return "\\ Too many lines to compare\n".into();
        }
        TextDiff::configure().deadline(self.0).diff_lines(old, new).unified_diff().to_string()
    }
}

fn lines(text: &str) -> usize {
    text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_of_too_many_lines_is_only_said_to_differ() {
        let long = "\n".repeat(DIFF_LINES_MAX + 1);
        assert_eq!(Differ::new().diff(&long, "a\n"), "\\ Too many lines to compare\n");
        assert_eq!(Differ::new().diff(&long, &long), "");
    }
}
