use super::invalid::Invalid;

#[derive(Clone, Copy, PartialEq)]
pub enum Consistency {
    /// Reflects every publish that was acknowledged before the read began.
    Linearizable,
    /// Whatever this node has, with or without a quorum.
    Stale,
}

impl Consistency {
    pub fn if_stale(is_stale: bool) -> Self {
        if is_stale { Self::Stale } else { Self::Linearizable }
    }

    pub fn named(name: Option<&str>) -> Result<Self, Invalid> {
        match name {
            None | Some("linearizable") => Ok(Self::Linearizable),
            Some("stale") => Ok(Self::Stale),
            Some(_) => Err(Invalid::new("consistency", "it must be linearizable or stale")),
        }
    }
}
