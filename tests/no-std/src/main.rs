//! Firmware that uses every kernel. It is linked and never run.

#![no_std]
#![no_main]

use core::hint::black_box;

use fewbits::affine::{Affine, Calibration, Matrix, Packing, TileShape};
use fewbits::blockwise::{Blockwise, Codebook, Int8, Mean, Nested, Sign};
use fewbits::embedding::Embedding;
use fewbits::fake::{Fake, View};
use fewbits::feedback::Feedback;
use fewbits::gemm::{Activations, Gemm, WeightLayout, Weights};
use fewbits::ggml::{BlockType, Ggml};
use fewbits::rowwise::{Noise, Rounding, Rowwise};
use fewbits::{Distortion, Element, Executor, Result, bf16, f16, min_max};

fn round_trip<T: Element>(codebook: &Codebook, values: &[T; 64]) -> Result<f64> {
    let scheme = Blockwise::new(codebook, 32)?;
    let mut codes = [0; 64];
    let mut absmax = [0.0; 2];
    let mut decoded = [0.0; 64];
    let codes = &mut codes[..scheme.codes_len(values.len())];
    scheme.encode(values, codes, &mut absmax)?;

    let nested = Nested::new(256)?;
    let offset = Mean::of(&absmax);
    let mut absmax_codes = [0; 2];
    let mut group_absmax = [0.0; 1];
    nested.encode(&mut absmax, offset, &mut absmax_codes, &mut group_absmax)?;
    nested.decode(&absmax_codes, &group_absmax, offset, &mut absmax)?;

    scheme.decode(codes, &absmax, &mut decoded)?;
    Ok(Distortion::between(values, &decoded, Executor::new())?.snr_db())
}

fn blockwise() -> Result<()> {
    let mut samples = black_box([0.5; 64]);
    let tables = [
        Codebook::nf4(),
        Codebook::dynamic(Sign::Signed),
        Codebook::fp8(Sign::Signed, 4)?,
        Codebook::quantile(&mut samples)?,
    ];
    for codebook in &tables {
        black_box(round_trip(codebook, &samples)?);
        black_box(round_trip(codebook, &samples.map(f16::from_f32))?);
        black_box(round_trip(codebook, &samples.map(bf16::from_f32))?);
    }
    Ok(())
}

fn rows(x: &[f32; 64]) -> Result<()> {
    let mut packed = [0; 80];
    let mut y = [0.0; 64];
    let rowwise = Rowwise::new(2, 32)?;
    rowwise.encode(x, Rounding::Seeded(Noise::new(1, 2)), &mut packed[..36])?;
    rowwise.decode(&packed[..36], &mut y)?;

    let embedding = Embedding::new(8, 32)?;
    embedding.encode(&y, &mut packed)?;
    embedding.look_up(&packed, &[1, 0], &mut y)?;

    let feedback = Feedback::new(4, 64)?;
    feedback.encode(x, Some(&mut y), &mut packed[..40])?;
    feedback.decode_add(&packed[..40], &mut y)?;

    let grids = Fake::new(8)?.per_tensor(-1.0, 1.0)?;
    grids.apply(View::new(&mut y[..], &[64])?)?;
    grids.backward(
        View::new(&x[..], &[64])?,
        View::new(black_box(&mut y[..]), &[64])?,
        &mut [0.0],
        &mut [0.0],
    )
}

fn blocks(x: &[f32; 64]) -> Result<()> {
    let mut packed = [0; 36];
    let mut y = [0.0; 64];
    let ggml = Ggml::new(black_box(BlockType::IQ4_NL)).with_importance(x)?;
    ggml.encode(x, &mut packed)?;
    ggml.decode(&packed, &mut y)?;

    let q3_k = Ggml::new(black_box(BlockType::Q3_K));
    let mut block = [0; BlockType::Q3_K.bytes()];
    q3_k.encode([*x; 4].as_flattened(), &mut block)?;
    q3_k.decode(&block, black_box(&mut [0.0; 256]))?;

    let int8 = Int8::new(32)?;
    let mut codes = [0; 64];
    let mut absmax = [0.0; 2];
    int8.encode(&y, &mut codes, &mut absmax)?;
    int8.decode(&codes, &absmax, black_box(&mut y))
}

fn product(x: &[f32; 64]) -> Result<()> {
    let (min, max) = min_max(x, Executor::new())?;
    let affine = Affine::choose(min, max, Calibration::new())?;
    let packing = Packing::new(8, 8, 1, TileShape::new(8, 8, 4)?)?;
    let mut tiles = [0; 64];
    let mut row_sums = [0; 8];
    packing.pack(&Matrix::new(x, 8, 8)?, affine, &mut tiles, &mut row_sums, Executor::new())?;

    let layout = WeightLayout::new(2, 8, 1)?;
    let mut packed = [0; 192];
    let weight_affine = [Affine::default()];
    layout.pack(&[1; 16], &mut packed)?;
    let weights = Weights::new(layout, &packed, &weight_affine)?;
    Gemm::new(Activations::new(packing, &tiles, &row_sums, affine)?, weights)?
        .to_f32(black_box(&mut [0.0; 16]))
}

fn nearest(x: &[f32; 64]) -> fewbits::Result<()> {
    use fewbits::search::{Hit, Metric, Search};

    let scheme = fewbits::embedding::Embedding::new(8, 16)?;
    let mut packed = [0; 96];
    scheme.encode(x, &mut packed)?;
    let mut room = [Hit::default(); 2];
    black_box(Search::of_embedding(scheme, &packed)?.best(
        &x[..16],
        Metric::Dot,
        &mut [0.0; 48],
        &mut room,
    )?);
    fewbits::nbits::NBits::new(4, 32, 64)?.encode(
        x,
        black_box(&mut [0; 32]),
        &mut [fewbits::f16::ZERO; 2],
        &mut [0],
    )
}

// SAFETY: nothing else in the program has this name.
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    loop {
        let x = black_box([0.5; 64]);
        black_box(blockwise().and(rows(&x)).and(blocks(&x)).and(product(&x)).and(nearest(&x)).is_ok());
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
