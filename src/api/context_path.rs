use std::str::FromStr;

/// What the paths of Nacos's API begin with: nothing, or segments that each follow a slash.
#[derive(Clone, Debug, PartialEq)]
pub struct ContextPath(String);

impl ContextPath {
    pub(super) fn join(&self, path: &str) -> String {
        format!("{}{path}", self.0)
    }
}

impl FromStr for ContextPath {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let segments = || text.trim().split('/').filter(|segment| !segment.is_empty());
        let is_plain = |segment: &str| {
            segment.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b))
                && !matches!(segment, "." | "..")
        };
        if !segments().all(is_plain) {
            return Err("it must be a path of ASCII letters, digits and _ - .");
        }
        if segments().next() == Some("quorate") {
            return Err("/quorate is taken by quorate's own API");
        }
        Ok(Self(segments().flat_map(|segment| ["/", segment]).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_read_as_people_type_them() {
        for (typed, meant) in [("nacos", "/nacos"), (" /a/b/ ", "/a/b"), ("/", ""), ("", "")] {
            assert_eq!(typed.parse(), Ok(ContextPath(meant.into())));
        }
        for wrong in ["/{id}", "/a b", "/a/..", "http://a/nacos", "/quorate/v1"] {
            assert!(wrong.parse::<ContextPath>().is_err(), "{wrong}");
        }
    }
}
