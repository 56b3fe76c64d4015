//! What the rounding of each matrix has been found to cost.

use serde::{Deserialize, Serialize};

/// For [`Recipe::sensitivities`](crate::Recipe::sensitivities): the KL divergence that each matrix adds in IQ4_NL, by
/// its name in GGUF.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sensitivities(Vec<(String, f64)>);

impl Sensitivities {
    /// The sum of all that is listed for it.
    pub fn of(&self, matrix: &str) -> f64 {
        self.0.iter().filter(|(name, _)| name == matrix).map(|(_, divergence)| divergence).sum()
    }
}

impl FromIterator<(String, f64)> for Sensitivities {
    fn from_iter<I: IntoIterator<Item = (String, f64)>>(matrices: I) -> Self {
        Self(matrices.into_iter().collect())
    }
}
