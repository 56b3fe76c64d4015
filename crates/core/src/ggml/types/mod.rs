//! The types. Each has a file, a line among the modules and a line at the end of the list. To be read from
//! GGUF files and written to them, it also needs its line in `container/gguf/types.rs` of the model crate.

#![allow(non_camel_case_types, reason = "ggml's own names")]

mod iq4_nl;
mod iq4_xs;
mod q2_k;
mod q3_k;
mod q4_0;
mod q4_1;
mod q4_k;
mod q5_0;
mod q5_1;
mod q5_k;
mod q6_k;
mod q8_0;

use super::block::{Block, Operation, Shape};

/// Makes [`BlockType`] from the list, with all that leads from a variant to its [`Block`].
macro_rules! block_types {
    ($($module:ident::$name:ident: $doc:literal,)*) => {
        /// A type of block, by ggml's name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum BlockType {
            $(#[doc = $doc] $name,)*
        }

        impl BlockType {
            /// Every type.
            pub fn all() -> impl Iterator<Item = Self> {
                [$(Self::$name),*].into_iter()
            }

            const fn shape(self) -> Shape {
                match self {
                    $(Self::$name => const { Shape::of::<$module::$name>() },)*
                }
            }

            /// Runs `operation` with this type's [`Block`].
            pub(super) fn apply<O: Operation>(self, operation: O) -> O::Output {
                match self {
                    $(Self::$name => operation.run::<$module::$name, { $module::$name::GROUP }>(),)*
                }
            }
        }
    };
}

// Programs can see the order, as each variant's discriminant. So a new type goes last.
block_types! {
    q8_0::Q8_0: "32 values in 8.5 bits each, with a scale.",
    q4_0::Q4_0: "32 values in 4.5 bits each, with a scale.",
    q4_1::Q4_1: "32 values in 5 bits each, with a scale and an offset.",
    q5_0::Q5_0: "32 values in 5.5 bits each, with a scale.",
    q5_1::Q5_1: "32 values in 6 bits each, with a scale and an offset.",
    iq4_nl::IQ4_NL: "32 values in 4.5 bits each, with a scale, on levels that are closer near zero.",
    q4_k::Q4_K: "256 values in 4.5 bits each, with a 6-bit scale and offset for every 32.",
    q5_k::Q5_K: "256 values in 5.5 bits each, with a 6-bit scale and offset for every 32.",
    q6_k::Q6_K: "256 values in 6.5625 bits each, with an 8-bit scale for every 16.",
    q3_k::Q3_K: "256 values in 3.4375 bits each, with a 6-bit scale for every 16.",
    q2_k::Q2_K: "256 values in 2.625 bits each, with a 4-bit scale and offset for every 16.",
    iq4_xs::IQ4_XS: "256 values in 4.25 bits each, on the levels of IQ4_NL, with a 6-bit scale for every 32.",
}

impl BlockType {
    /// The number of values in a block.
    pub const fn values(self) -> usize {
        self.shape().values
    }

    /// The number of bytes in a block.
    pub const fn bytes(self) -> usize {
        self.shape().bytes
    }

    /// The number of values in a group, which has one scale.
    pub const fn group(self) -> usize {
        self.shape().group
    }
}
