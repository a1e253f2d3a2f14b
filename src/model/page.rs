use std::ops::Range;

/// Some of the results of a query, and how many there are in all.
pub struct Page<T> {
    pub items: Vec<T>,
    pub total: usize,
}

impl<T> Page<T> {
    pub fn empty() -> Self {
        Self { items: Vec::new(), total: 0 }
    }

    /// Counts the next result, and keeps it if its position is among the `wanted`.
    pub fn offer(&mut self, wanted: &Range<usize>, item: T) {
        if wanted.contains(&self.total) {
            self.items.push(item);
        }
        self.total += 1;
    }
}
