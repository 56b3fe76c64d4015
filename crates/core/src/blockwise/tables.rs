//! The built-in codebooks, bit for bit as bitsandbytes builds them.

use super::Codebook;
use crate::Result;
use crate::error::{check_finite, check_parameter};

/// Whether a table covers [-1, 1] or [0, 1].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    /// From -1 to 1.
    Signed,
    /// From 0 to 1. Negative values take the lowest code.
    Unsigned,
}

impl Codebook {
    /// An 8-bit table by the name that files record: `dynamic`, `dynamic-unsigned`, `linear`, `linear-unsigned`,
    /// `linear-no-zero`, `linear-2bit` to `linear-7bit`, `fp8-e1m6` to `fp8-e7m0`, or `fp8-ue1m7` to `fp8-ue7m1`.
    pub fn named(name: &str) -> Option<Self> {
        let digit = |character: &u8| u32::from(character.wrapping_sub(b'0'));
        match name.as_bytes() {
            b"dynamic" => Some(Self::dynamic(Sign::Signed)),
            b"dynamic-unsigned" => Some(Self::dynamic(Sign::Unsigned)),
            b"linear" => Self::linear(Sign::Signed, 8).ok(),
            b"linear-unsigned" => Self::linear(Sign::Unsigned, 8).ok(),
            b"linear-no-zero" => Some(Self::linear_without_zero()),
            name => match (name.strip_prefix(b"linear-"), name.strip_prefix(b"fp8-")) {
                (Some([bits, b'b', b'i', b't']), _) => Self::linear(Sign::Signed, digit(bits)).ok(),
                (_, Some([b'e', e, b'm', m])) if digit(e) + digit(m) == 7 => {
                    Self::fp8(Sign::Signed, digit(e)).ok()
                }
                (_, Some([b'u', b'e', e, b'm', m])) if digit(e) + digit(m) == 8 => {
                    Self::fp8(Sign::Unsigned, digit(e)).ok()
                }
                _ => None,
            },
        }
    }

    /// 4-bit NormalFloat: quantiles of the normal distribution.
    pub fn nf4() -> Self {
        #[rustfmt::skip]
        let entries = [
            -1.0, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0.0,
            0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0,
        ];
        Self::from_nibbles(entries, core::array::from_fn(|rank| rank as u8))
    }

    /// The 4-bit float of bitsandbytes, which is not OCP E2M1.
    pub fn fp4() -> Self {
        let twelfths: [f32; 16] =
            [0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0, 0.0, -0.0625, -8.0, -12.0, -4.0, -6.0, -2.0, -3.0];
        let code_of_rank = [11, 10, 13, 12, 15, 14, 9, 0, 8, 1, 6, 7, 4, 5, 2, 3];
        Self::from_nibbles(twelfths.map(|entry| entry / 12.0), code_of_rank)
    }

    /// Seven decades, each with twice the entries of the one below. The signed form is the default 8-bit
    /// table of bitsandbytes; it holds 1 but not -1.
    pub fn dynamic(sign: Sign) -> Self {
        let mut table = Entries::new();
        for (decade, scale) in [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0].into_iter().enumerate() {
            let count = if sign == Sign::Signed { 1 << decade } else { 2 << decade };
            let edge = grid(0.1, 1.0, count + 1);
            for index in 0..count {
                table.push_magnitude((edge(index) + edge(index + 1)) * 0.5 * scale, sign);
            }
        }
        table.push(0.0);
        table.push(1.0);
        table.sort();
        Self::from_ascending(&table.values)
    }

    /// Evenly spaced entries: 2^`bits` - 1 of them if signed, so that one is in the middle, and else
    /// 256. Zeros fill the table up; codes stay one byte wide.
    ///
    /// # Errors
    /// If `bits` is not from 2 to 8, or is not 8 for an unsigned table, which the zeros would leave
    /// unsorted.
    pub fn linear(sign: Sign, bits: u32) -> Result<Self> {
        let name = "the number of bits";
        let value = f64::from(bits);
        check_parameter((2..=8).contains(&bits), name, value, "from 2 to 8")?;
        check_parameter(sign == Sign::Signed || bits == 8, name, value, "8 for an unsigned table")?;
        Ok(match sign {
            Sign::Signed => Self::even(-1.0, (1 << bits) - 1),
            Sign::Unsigned => Self::even(0.0, 256),
        })
    }

    /// 256 evenly spaced entries from -1 to 1, none of them 0: the linear table of bitsandbytes in 2022.
    pub fn linear_without_zero() -> Self {
        Self::even(-1.0, 256)
    }

    fn even(start: f32, count: usize) -> Self {
        let point = grid(start, 1.0, count);
        let zeros = 256 - count;
        let mut entries = [0.0; 256];
        for index in 0..count {
            // The zeros go in the middle.
            let place = if index < count / 2 { index } else { index + zeros };
            entries[place] = point(index);
        }
        Self::from_ascending(&entries)
    }

    /// The 8-bit float of bitsandbytes, divided by its largest value. The bits that the sign and the
    /// exponent leave are the fraction. This is not OCP E4M3 or E5M2.
    ///
    /// # Errors
    /// If `exponent_bits` is not from 1 to 7.
    pub fn fp8(sign: Sign, exponent_bits: u32) -> Result<Self> {
        let in_range = (1..=7).contains(&exponent_bits);
        check_parameter(in_range, "the number of exponent bits", f64::from(exponent_bits), "from 1 to 7")?;
        let fractions: u16 = 1 << (8 - exponent_bits - u32::from(sign == Sign::Signed));
        let bias = 1 << (exponent_bits - 1);
        let mut table = Entries::new();
        for exponent in 0..1 << exponent_bits {
            let (lead, power) = if exponent == 0 { (0.0, -bias) } else { (1.0, bias + 1 - exponent) };
            for fraction in 0..fractions {
                let significand = lead + f32::from(fraction) / f32::from(fractions);
                table.push_magnitude(libm::scalbnf(significand, power), sign);
            }
        }
        table.sort();
        if sign == Sign::Signed {
            // Upstream's sort is stable, which leaves +0 before -0.
            table.values.swap(127, 128);
        }
        Ok(table.normalized())
    }

    /// 255 quantiles of `samples` and 0, divided by the largest magnitude among them. Sorts `samples`.
    ///
    /// # Errors
    /// If there is no sample, one is not finite, or every quantile is 0.
    pub fn quantile(samples: &mut [f32]) -> Result<Self> {
        check_parameter(!samples.is_empty(), "the number of samples", 0.0, "at least 1")?;
        check_finite(samples)?;
        samples.sort_unstable_by(f32::total_cmp);
        let last = samples.len() as u64 - 1;
        let mut table = Entries::new();
        for quantile in 0..255 {
            // The sample nearest to the middle of this one of 255 equal parts.
            let index = ((2 * quantile + 1) * last + 255) / 510;
            // Adding 0 turns -0 into +0.
            table.push(samples[index as usize] + 0.0);
        }
        table.push(0.0);
        table.sort();
        check_parameter(table.largest() > 0.0, "the largest quantile", 0.0, "above 0 in magnitude")?;
        Ok(table.normalized())
    }
}

/// `torch.linspace`, which counts from the nearer end and rounds each point once.
fn grid(start: f32, end: f32, count: usize) -> impl Fn(usize) -> f32 {
    let step = f64::from((end - start) / (count - 1) as f32);
    move |index| {
        let from_start = f64::from(start) + step * index as f64;
        let from_end = f64::from(end) - step * (count - 1 - index) as f64;
        (if index < count / 2 { from_start } else { from_end }) as f32
    }
}

/// An 8-bit table under construction.
struct Entries {
    values: [f32; 256],
    len: usize,
}

impl Entries {
    fn new() -> Self {
        Self { values: [0.0; 256], len: 0 }
    }

    fn push(&mut self, value: f32) {
        self.values[self.len] = value;
        self.len += 1;
    }

    fn push_magnitude(&mut self, magnitude: f32, sign: Sign) {
        self.push(magnitude);
        if sign == Sign::Signed {
            self.push(-magnitude);
        }
    }

    fn sort(&mut self) {
        self.values.sort_unstable_by(f32::total_cmp);
    }

    /// The largest magnitude, once sorted.
    fn largest(&self) -> f32 {
        self.values[255].max(-self.values[0])
    }

    fn normalized(&self) -> Codebook {
        Codebook::from_ascending(&self.values.map(|value| value / self.largest()))
    }
}
