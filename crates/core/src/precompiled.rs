//! Has this crate compile the generic kernels, so that they are fast in a module that is otherwise built for size.
//! Nothing calls it, and the linker drops the kernels that no one else uses.

use core::hint::black_box;

use crate::affine::{Affine, Code, Packing};
use crate::blockwise::{Blockwise, Int8};
use crate::embedding::Embedding;
use crate::fake::Grids;
use crate::feedback::{Compressor, Feedback};
use crate::gemm::Linear;
use crate::ggml::Ggml;
use crate::nbits::{Columns, NBits};
use crate::rowwise::Rowwise;
use crate::{Distortion, Element, bf16, f16, min_max};

macro_rules! compile {
    ($($function:expr),* $(,)?) => { $(black_box($function as *const ());)* };
}

#[inline(never)]
pub fn kernels() {
    compile!(
        of::<f32>,
        of::<f16>,
        of::<bf16>,
        Feedback::<f32>::decode,
        Affine::<u8>::decode,
        Affine::<i8>::decode
    );
}

fn of<T: Element>() {
    compile!(Blockwise::encode::<T>, Blockwise::absmax::<T>, Int8::encode::<T>, Ggml::encode::<T>);
    compile!(
        Rowwise::encode::<T>,
        Embedding::encode::<T>,
        Feedback::<f32>::encode::<T>,
        Compressor::<f32>::compress::<T>
    );
    compile!(Grids::<f32>::apply::<T>, Grids::<f32>::forward::<T>, Packing::pack::<T>, Linear::forward::<T>);
    compile!(NBits::encode::<T>, Columns::add_squares::<T>, Columns::raise_peaks::<T>, Columns::encode::<T>);
    compile!(affine::<T, u8>, affine::<T, i8>, Distortion::between::<T>, min_max::<T>);
}

fn affine<T: Element, Q: Code>() {
    compile!(Affine::<Q>::encode::<T>, Affine::<Q>::encode_rows::<T>);
}
