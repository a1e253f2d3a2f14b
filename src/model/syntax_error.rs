use super::key::ConfigKey;

/// The first syntax error in a content. Lines and columns start at 1; columns count characters.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("invalid {format} at line {line}, column {column}: {problem}")]
pub struct SyntaxError {
    /// Such as `YAML`.
    pub format: &'static str,
    pub line: usize,
    pub column: usize,
    pub problem: String,
}

impl SyntaxError {
    pub fn explain(flaws: &[(ConfigKey, Self)]) -> String {
        let named: Vec<_> =
            flaws.iter().take(5).map(|(key, flaw)| format!("{key} is {flaw}")).collect();
        named.join("; ")
    }
}
