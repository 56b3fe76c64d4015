//! Quantization kernels that give the same bytes on every CPU, target and thread count.
//!
//! ```
//! use fewbits::blockwise::{Blockwise, Codebook};
//!
//! let weights = [0.5_f32, -0.25, 0.0, 1.0];
//! let nf4 = Codebook::nf4();
//! let scheme = Blockwise::new(&nf4, 64)?;
//!
//! let mut codes = [0; 2];
//! let mut absmax = [0.0; 1];
//! scheme.encode(&weights, &mut codes, &mut absmax)?;
//!
//! let mut restored = [0.0; 4];
//! scheme.decode(&codes, &absmax, &mut restored)?;
//! assert_eq!(restored, [0.44070983, -0.28444138, 0.0, 1.0]);
//! # Ok::<(), fewbits::Error>(())
//! ```
//!
//! Kernels take [`f32`], [`f16`](struct@f16) or [`bf16`] slices and write into the caller's buffers. They need
//! neither `std` nor a heap. An [`Executor`] says where they run: by default on the calling thread,
//! with the best [`Backend`] that the CPU has.
//!
//! | module | origin | for |
//! | --- | --- | --- |
//! | [`blockwise`] | bitsandbytes | weights in 4 or 8 bits, from a table |
//! | [`ggml`] | llama.cpp | the blocks of GGUF files |
//! | [`nbits`] | ONNX Runtime | the blocks of `MatMulNBits` |
//! | [`rowwise`] | Caffe2 | rows in 1 to 8 bits, with stochastic rounding |
//! | [`embedding`] | FBGEMM | tables whose rows are looked up one by one |
//! | [`search`] | | the rows nearest to a query, without unpacking them |
//! | [`affine`], [`gemm`] | FBGEMM | matrix products in 8-bit integers |
//! | [`fake`] | TensorFlow, libnd4j | training with quantization in the loop |
//! | [`feedback`] | CNTK | gradients in as little as 1 bit |
//! | [`low_rank`] | LoRA | merging an adapter into weights |
//! | [`dense`] | | products, XᵀX and Cholesky's factor in `f32`, to calibrate ggml's rounding |
//!
//! | feature | adds |
//! | --- | --- |
//! | `alloc` | forms that allocate their result |
//! | `std` | hardware conversions in the re-exported half-precision types |
//! | `parallel` | `Executor::parallel`, on rayon |
//! | `small-wasm`, the only one off by default | with simd128, modules without the scalar kernels: [`Backend::SCALAR`] runs the vector ones |

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

#[macro_use]
mod simd;

pub mod affine;
pub mod blockwise;
pub mod dense;
pub mod embedding;
pub mod fake;
pub mod feedback;
pub mod gemm;
pub mod ggml;
pub mod low_rank;
pub mod nbits;
pub mod rowwise;
pub mod search;

mod distortion;
mod element;
mod elements;
mod error;
mod executor;
mod extremes;
#[cfg(all(feature = "small-wasm", feature = "alloc", target_arch = "wasm32"))]
#[doc(hidden)]
pub mod precompiled;
mod rows;
mod strided;

pub use distortion::Distortion;
pub use element::{Element, Float, Real};
pub use error::{Error, Result};
pub use executor::Executor;
pub use extremes::min_max;
pub use half::{bf16, f16};
pub use simd::Backend;
