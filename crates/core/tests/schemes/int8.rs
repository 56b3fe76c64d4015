//! LLM.int8. `tests/interop` compares it with bitsandbytes.

use fewbits::blockwise::Int8;
use fewbits::{Error, Executor, Result};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{NAN_AT_70001, executors, refusal, seeded};

fn round_trip(values: &[f32], columns: usize, executor: Executor) -> Result<Vec<f32>> {
    let scheme = Int8::new(columns)?.with_executor(executor);
    let mut codes = vec![0; values.len()];
    let mut absmax = vec![0.0; values.len() / columns];
    scheme.encode(values, &mut codes, &mut absmax)?;
    let mut decoded = values.to_vec();
    scheme.decode(&codes, &absmax, &mut decoded).map(|()| decoded)
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn the_error_is_half_a_step_and_the_rounding_of_f16(row in vec(-100.0_f32..100.0, 1..100)) {
        let bound = row.iter().fold(0.0, |peak, x| x.abs().max(peak)) * (0.5 / 127.0 + 1.0 / 2000.0);
        for executor in executors() {
            prop_assert!(row.iter().zip(round_trip(&row, row.len(), executor)?).all(|(x, y)| (x - y).abs() <= bound));
        }
    }
}

#[test]
fn a_row_of_zeros_stays_and_bad_input_is_named() {
    for executor in executors() {
        assert_eq!(round_trip(&[1e-10; 20], 20, executor).unwrap(), [0.0; 20]);
        let outcome = round_trip(&[1.0, 1.0, 70_000.0, 1.0], 2, executor);
        assert!(matches!(outcome, Err(Error::Overflow { index: 1, .. })));
    }
    assert_eq!(refusal(70_001, |x, executor| round_trip(x, 500, executor)), NAN_AT_70001);
    assert!(Int8::new(0).is_err() && round_trip(&[0.0; 3], 2, Executor::new()).is_err());
    assert!(matches!(
        Int8::new(1).unwrap().decode(&[0], &[f32::NAN], &mut [0.0]),
        Err(Error::Corrupt { .. })
    ));
}
