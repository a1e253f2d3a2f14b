/// The byte at which a parser stopped, and why.
pub type Stop = (usize, String);

pub fn stop<T>(at: usize, problem: impl Into<String>) -> Result<T, Stop> {
    Err((at, problem.into()))
}
