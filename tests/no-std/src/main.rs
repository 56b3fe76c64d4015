//! Firmware that uses every kernel. It is linked and never run.

#![no_std]
#![no_main]

use core::hint::black_box;

use fewbits::blockwise::{Blockwise, Codebook, Mean, Nested, Sign};
use fewbits::{Distortion, Element, Executor, Result, bf16, f16};

fn round_trip<T: Element>(codebook: &Codebook, values: &[T; 64]) -> Result<f64> {
    let scheme = Blockwise::new(codebook, 32)?;
    let (mut codes, mut absmax, mut decoded) = ([0; 64], [0.0; 2], [0.0; 64]);
    let codes = &mut codes[..scheme.codes_len(values.len())];
    scheme.encode(values, codes, &mut absmax)?;

    let (nested, offset) = (Nested::new(256)?, Mean::of(&absmax));
    let (mut absmax_codes, mut group_absmax) = ([0; 2], [0.0; 1]);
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

// SAFETY: nothing else in the program has this name.
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    loop {
        black_box(blockwise().is_ok());
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
