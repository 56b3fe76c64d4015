//! The cases of `blockwise.safetensors`, made by bitsandbytes.

use anyhow::{Result, bail, ensure};
use fewbits::Executor;
use fewbits::blockwise::{Blockwise, Codebook, Mean, Nested, Sign};

use crate::parity::vectors::Vector;

pub fn group(vector: &Vector<'_>) -> &'static str {
    let map = vector.parameter::<String>("map").unwrap_or_default();
    match vector.sibling(&map).parameter::<String>("family").as_deref() {
        Ok("nf4") => "nf4",
        Ok("fp4") => "fp4",
        Ok(_) => "blockwise8",
        Err(_) => "codebook",
    }
}

pub fn check(vector: &Vector<'_>, executor: Executor) -> Result<()> {
    let kind: String = vector.parameter("kind")?;
    let bits = match kind.as_str() {
        "map" => return vector.expect("code", codebook(vector)?.entries()),
        "q4" => 4,
        "q8" => 8,
        "nested" => vector.parameter("bits")?,
        other => bail!("unknown kind \"{other}\""),
    };
    let codebook = codebook(&vector.sibling(&vector.parameter::<String>("map")?))?;
    ensure!(codebook.bits() == bits, "the table does not have {bits} bits");
    let scheme = Blockwise::new(&codebook, vector.parameter("blocksize")?)?.with_executor(executor);
    let mut values = vector.field::<f32>("x")?;
    ensure!(values.len() == vector.parameter::<usize>("n")?, "x does not have n values");

    let packed = scheme.quantize(&values)?;
    vector.expect("codes", packed.codes())?;
    vector.expect("absmax", packed.absmax())?;
    let absmax =
        if kind == "nested" { nested(vector, packed.absmax(), executor)? } else { packed.absmax().to_vec() };
    scheme.decode(packed.codes(), &absmax, &mut values)?;
    vector.expect("y", &values)
}

/// Returns the scales that the decoder gets.
fn nested(vector: &Vector<'_>, absmax: &[f32], executor: Executor) -> Result<Vec<f32>> {
    // Upstream's mean depends on its machine's summation order, so the stored one is passed in.
    let [offset] = vector.field::<f32>("offset")?[..] else { bail!("offset is not one value") };
    let mean = Mean::of(absmax);
    ensure!(mean.to_bits().abs_diff(offset.to_bits()) <= 4, "offset is {offset}, but our mean is {mean}");

    let nested = Nested::new(vector.parameter("blocksize2")?)?.with_executor(executor);
    let mut scales = absmax.to_vec();
    let mut codes = vec![0; absmax.len()];
    let mut group_absmax = vec![0.0; nested.group_absmax_len(absmax.len())];
    nested.encode(&mut scales, offset, &mut codes, &mut group_absmax)?;
    vector.expect("absmax_codes", &codes)?;
    vector.expect("absmax2", &group_absmax)?;
    nested.decode(&codes, &group_absmax, offset, &mut scales)?;
    vector.expect("absmax_decoded", &scales)?;
    Ok(scales)
}

/// Our table for the arguments of a `map` case.
fn codebook(map: &Vector<'_>) -> Result<Codebook> {
    let sign = || map.parameter("signed").map(|signed| if signed { Sign::Signed } else { Sign::Unsigned });
    Ok(match map.parameter::<String>("family")?.as_str() {
        "nf4" => Codebook::nf4(),
        "fp4" => Codebook::fp4(),
        "dynamic" => Codebook::dynamic(sign()?),
        "linear" => match (sign()?, map.parameter("bits")?, map.parameter("add_zero")?) {
            (Sign::Signed, 8, false) => Codebook::linear_without_zero(),
            (sign, bits, _) => Codebook::linear(sign, bits)?,
        },
        "fp8" => {
            let exponent: u32 = map.parameter("exponent_bits")?;
            let fraction: u32 = map.parameter("fraction_bits")?;
            ensure!(
                exponent + fraction + u32::from(sign()? == Sign::Signed) == 8,
                "the bits do not add up to 8"
            );
            Codebook::fp8(sign()?, exponent)?
        }
        "quantile" => Codebook::quantile(&mut map.field("x")?)?,
        other => bail!("unknown family \"{other}\""),
    })
}
