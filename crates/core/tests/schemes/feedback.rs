use fewbits::Error;
use fewbits::feedback::{Compressor, Feedback, Rule, SumOrder, Threshold};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{NAN_AT_70001, executors, large, refusal, seeded};

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn what_was_decoded_and_the_residual_add_up_to_the_inputs(steps in vec(vec(-10.0..10.0_f64, 120), 1..12), length in 1..=60_usize, power in 0..7_u32, options: [bool; 3]) {
        for executor in executors() {
            let scheme = Feedback::<f64>::new(1 << power, length)?
                .with_threshold([Threshold::Mean, Threshold::Zero][usize::from(options[0])])
                .with_rule([Rule::Mean5, Rule::Rms4][usize::from(options[1])])
                .with_sum_order([SumOrder::Lane16, SumOrder::Sequential][usize::from(options[2])]);
            let mut compressor = Compressor::new(scheme.with_executor(executor), 2)?;
            let mut received = vec![0.0; 2 * length];
            for input in &steps {
                scheme.with_executor(executor).decode_add(compressor.compress(&input[..2 * length])?, &mut received)?;
            }
            for (index, (received, residual)) in received.iter().zip(compressor.residual()).enumerate() {
                prop_assert!((received + residual - steps.iter().map(|input| input[index]).sum::<f64>()).abs() < 1e-11);
            }
        }
    }

    #[test]
    fn a_value_inside_the_range_is_within_half_a_step(input in vec(-1.0..1.0_f32, 1..200), power in 1..5_u32) {
        for executor in executors() {
            let scheme = Feedback::new(1 << power, input.len())?.with_executor(executor);
            let mut packed = vec![0; scheme.column_len()];
            let mut residual = vec![0.0; input.len()];
            scheme.encode_in_ranges(&input, &[[-1.0, 1.0]], Some(&mut residual), &mut packed)?;
            prop_assert!(residual.iter().all(|error| error.abs() <= 0.5_f32.powi(1 << power) + 3e-7));
        }
    }

    #[test]
    fn any_bytes_are_refused_or_decode_alike_everywhere(bytes in vec(any::<u8>(), 600), length in 1..70_usize, power in 0..7_u32) {
        let outcomes: Vec<String> = executors().map(|executor| {
            let narrow = Feedback::new(1 << power.min(5), length).unwrap().with_executor(executor);
            let wide = Feedback::new(1 << power, length).unwrap().with_executor(executor);
            let mut singles = vec![1.0_f32; length];
            let mut doubles = vec![1.0_f64; length];
            let results = [narrow.decode(&bytes[..narrow.column_len()], &mut singles), wide.decode_add(&bytes[..wide.column_len()], &mut doubles), wide.decode(&bytes, &mut doubles)];
            format!("{results:?} {singles:?} {doubles:?}")
        }).collect();
        prop_assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
    }
}

#[test]
fn a_compressor_equals_the_kernel_on_any_threads_and_survives_a_bad_step() {
    let input = large();
    let scheme = Feedback::<f32>::new(2, 500).unwrap();
    let mut compressor =
        Compressor::new(scheme.with_executor(fewbits::Executor::new().parallel()), 400).unwrap();
    let mut packed = vec![0; 400 * scheme.column_len()];
    let mut residual = vec![0.0; input.len()];
    for _ in 0..2 {
        scheme.encode(&input, Some(&mut residual), &mut packed).unwrap();
        assert!(compressor.compress(&input).unwrap() == packed);
        assert!(compressor.compress(&[&input[1..], &[f32::NAN]].concat()).is_err());
        assert!(compressor.residual() == residual);
    }
}

#[test]
fn bad_input_is_named() {
    for (bits, threshold) in
        [(1, Threshold::Mean), (1, Threshold::Zero), (8, Threshold::Mean), (32, Threshold::Mean)]
    {
        let scheme = Feedback::<f32>::new(bits, 500).unwrap().with_threshold(threshold);
        let packed = || vec![0; 400 * scheme.column_len()];
        assert_eq!(
            refusal(70_001, |x, executor| scheme.with_executor(executor).encode(x, None, &mut packed())),
            NAN_AT_70001
        );
        let in_ranges = |x: &[f32], executor| {
            scheme.with_executor(executor).encode_in_ranges(x, &[[0.0, 1.0]; 400], None, &mut packed())
        };
        assert_eq!(refusal(70_001, in_ranges), NAN_AT_70001);
    }
    let scheme = Feedback::<f32>::new(4, 2).unwrap();
    assert!(matches!(
        scheme.encode(&[0.0_f32, 0.0, 1e30, -1e30], None, &mut [0; 24]),
        Err(Error::Overflow { index: 1, .. })
    ));
    assert_eq!(scheme.encode_in_ranges(&[f32::MAX; 2], &[[0.0, 1.0]], None, &mut [0; 12]), Ok(()));
    assert!(scheme.encode(&[0.0_f32; 2], Some(&mut []), &mut [0; 12]).is_err());
    assert!(
        [0, 3, 64].iter().all(|&bits| Feedback::<f32>::new(bits, 8).is_err())
            && Feedback::<f64>::new(1, 0).is_err()
    );

    let mut values = [7.0; 4];
    assert!(matches!(
        scheme.decode(&[[0; 12], [0xff; 12]].concat(), &mut values),
        Err(Error::Corrupt { index: 1, .. })
    ));
    assert_eq!(values, [7.0; 4]);
}
