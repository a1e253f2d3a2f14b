use std::num::NonZeroUsize;
use std::ops::Range;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::params::Params;
use super::shapes::array;
use crate::model::{Invalid, Page};

/// The page that a client asks for.
pub struct Paging {
    number: usize,
    size: usize,
}

impl Paging {
    pub fn take(params: &mut Params, size_max: usize) -> Result<Self, Invalid> {
        let mut take = |name, default| {
            let given = params.take_parsed(name, "a whole number from 1 up")?;
            Ok(given.map_or(default, NonZeroUsize::get))
        };
        Ok(Self { number: take("pageNo", 1)?, size: take("pageSize", 100)?.min(size_max) })
    }

    pub fn positions(&self) -> Range<usize> {
        self.size.saturating_mul(self.number - 1)..self.size.saturating_mul(self.number)
    }

    pub fn show<T, F: FnMut(T) -> Value>(
        &self,
        page: Page<T>,
        item: F,
    ) -> impl Serialize + use<T, F> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Shown {
            total_count: usize,
            page_number: usize,
            pages_available: usize,
            page_items: Vec<Box<RawValue>>,
        }
        Shown {
            total_count: page.total,
            page_number: self.number,
            pages_available: page.total.div_ceil(self.size),
            page_items: array(page.items.into_iter().map(item)),
        }
    }
}
