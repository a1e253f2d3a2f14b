/// A value from a client that cannot be accepted, under the name that the client knows it by.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("invalid {field}: {problem}")]
pub struct Invalid {
    pub field: &'static str,
    pub problem: String,
}

const MISSING: &str = "it is missing or blank";

impl Invalid {
    pub fn new(field: &'static str, problem: impl Into<String>) -> Self {
        Self { field, problem: problem.into() }
    }

    pub fn missing(field: &'static str) -> Self {
        Self::new(field, MISSING)
    }

    pub fn not_utf8(field: &'static str, error: std::str::Utf8Error) -> Self {
        Self::new(field, format!("it is not UTF-8 from byte {} on", error.valid_up_to()))
    }

    pub fn is_missing(&self) -> bool {
        self.problem == MISSING
    }

    pub fn unless_within(field: &'static str, value: &str, chars_max: usize) -> Result<(), Self> {
        match value.chars().nth(chars_max) {
            None => Ok(()),
            Some(_) => Err(Self::new(field, format!("it is over {chars_max} characters long"))),
        }
    }
}
