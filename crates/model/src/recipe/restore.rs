//! The options of the way back.

use crate::base::Dtype;

/// How to decode a `fewbits` or GGUF file.
#[derive(Clone, Debug, Default)]
pub struct Restore {
    pub(crate) dtype: Option<Dtype>,
    pub(crate) skip: Vec<String>,
}

impl Restore {
    /// Every tensor, in its original type. GGUF does not record that, so there it is F32.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives every F32, F16 and BF16 tensor this one of the three types, whether it was quantized or not.
    #[must_use]
    pub fn dtype(self, dtype: Dtype) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Leaves out the tensors that match, such as those whose scheme is unknown. Patterns are as in a
    /// [`Recipe`](crate::Recipe).
    #[must_use]
    pub fn skip(mut self, pattern: impl Into<String>) -> Self {
        self.skip.push(pattern.into());
        self
    }
}
