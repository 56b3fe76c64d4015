//! The schemes. Each gives a [`Codec`], which says how a tensor is stored and decodes it, and a [`Method`], which
//! encodes it. To add some, write their module and name it in `list.rs`.

mod affine;
mod blockwise;
mod channels;
mod codec;
mod definition;
mod embedding;
mod fake;
mod feedback;
mod ggml;
mod int8;
mod list;
mod method;
mod nbits;
mod preset;
mod presets;
mod records;
mod rowwise;
mod setting;

pub(crate) use codec::{
    Codec, Part, Parts, checked_row_length, decode_finite, distortion_of, row_length, whole_units,
};
pub use definition::Scheme;
pub(crate) use embedding::FOR_VECTORS;
pub(crate) use ggml::Storage;
pub(crate) use list::{check_settings, check_settings_apply};
pub(crate) use method::{Encoder, Method};
pub(crate) use nbits::{BLOCK_SIZES, Balance, Blocks, ByteColumns, usual_block_size};
pub(crate) use preset::{Mix, Preset};
pub(crate) use presets::FOR_ENCODERS;
pub use setting::{Setting, SettingKind};
