/// A value from a client that cannot be accepted, under the name that the client knows it by.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("invalid {field}: {problem}")]
pub struct Invalid {
    pub field: &'static str,
    pub problem: String,
    pub flaw: Flaw,
}

#[derive(Debug, PartialEq)]
pub enum Flaw {
    Missing,
    /// It has more characters than these.
    TooLong(usize),
    Other,
}

impl Invalid {
    pub fn new(field: &'static str, problem: impl Into<String>) -> Self {
        Self { field, problem: problem.into(), flaw: Flaw::Other }
    }

    pub fn missing(field: &'static str) -> Self {
        Self { flaw: Flaw::Missing, ..Self::new(field, "it is missing or blank") }
    }

    pub fn not_utf8(field: &'static str, error: std::str::Utf8Error) -> Self {
        Self::new(field, format!("it is not UTF-8 from byte {} on", error.valid_up_to()))
    }

    pub fn is_missing(&self) -> bool {
        self.flaw == Flaw::Missing
    }

    pub fn unless_within(field: &'static str, value: &str, chars_max: usize) -> Result<(), Self> {
        match value.chars().nth(chars_max) {
            None => Ok(()),
            Some(_) => Err(Self {
                field,
                problem: format!("it is over {chars_max} characters long"),
                flaw: Flaw::TooLong(chars_max),
            }),
        }
    }
}
