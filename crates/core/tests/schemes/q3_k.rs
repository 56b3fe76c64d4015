//! Q3_K against what libggml gave, which `tests/peers/q3_k.py` recorded.

use fewbits::f16;
use fewbits::ggml::{BlockType, Ggml};
use safetensors::SafeTensors;

use crate::executors;

fn recorded<T: bytemuck::Pod>(name: &str) -> Vec<T> {
    let file = SafeTensors::deserialize(include_bytes!("q3_k.safetensors")).unwrap();
    file.tensor(name).unwrap().data().chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}

/// The squared error of blocks for the recorded values, with a weight for each column.
fn error(blocks: &[u8], weights: &[f32]) -> f32 {
    let decoded = Ggml::new(BlockType::Q3_K).dequantize(blocks).unwrap();
    let errors = recorded::<f16>("values").into_iter().zip(decoded).map(|(x, y)| x.to_f32() - y);
    errors.zip(weights.iter().cycle()).map(|(error, weight)| weight * error * error).sum()
}

#[test]
fn blocks_decode_to_the_very_values_of_libggml() {
    for executor in executors() {
        let decoded =
            Ggml::new(BlockType::Q3_K).with_executor(executor).dequantize(&recorded("blocks")).unwrap();
        let bits: Vec<u32> = decoded.into_iter().map(f32::to_bits).collect();
        assert!(bits == recorded::<u32>("decoded"), "{executor:?}");
    }
}

#[test]
fn the_search_leaves_less_error_than_libggml() {
    let ours = Ggml::new(BlockType::Q3_K).quantize(&recorded::<f16>("values")).unwrap();
    let ratio = error(&ours, &[1.0]) / error(&recorded("plain"), &[1.0]);
    assert!(ratio < 0.96, "{ratio}");
}

#[test]
fn with_importance_the_search_leaves_less_error_than_libggml() {
    let importance = recorded("importance");
    let scheme = Ggml::new(BlockType::Q3_K).with_importance(&importance).unwrap();
    let ours = scheme.quantize(&recorded::<f16>("values")).unwrap();
    let ratio = error(&ours, &importance) / error(&recorded("weighted"), &importance);
    assert!(ratio < 1.0, "{ratio}");
}
