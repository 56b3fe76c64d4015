//! A scheme's short name.

use crate::scheme::Scheme;

impl Scheme {
    /// The shorter name by which [`named`](Self::named) also finds it.
    ///
    /// ```
    /// use fewbits_model::Scheme;
    ///
    /// assert_eq!(Scheme::named("q4_k_m").unwrap().alias(), Some("q4_k"));
    /// assert_eq!(Scheme::named("q4_k_s").unwrap().alias(), None);
    /// ```
    pub fn alias(&self) -> Option<&'static str> {
        let (shorter, _) = self.name().rsplit_once('_')?;
        let found = Self::named(shorter)?;
        (found.name() == self.name()).then_some(shorter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_medium_presets_and_no_others_have_an_alias() {
        for scheme in Scheme::all() {
            assert_eq!(scheme.alias(), scheme.name().strip_suffix("_m"));
        }
    }
}
