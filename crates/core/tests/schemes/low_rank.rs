use fewbits::low_rank::LowRank;
use proptest::prelude::*;

use crate::{executors, large, seeded};

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_backend_gives_the_plain_sums(rows in 0..70_usize, columns in 1..1100_usize, rank in 1..9_usize) {
        let numbers = large();
        let [left, right, base] = [(1, rows * rank), (7, rank * columns), (13, rows * columns)]
            .map(|(start, count)| &numbers[start..][..count]);
        let expected = Vec::from_iter((0..base.len()).map(|at| {
            let products = (0..rank).map(|k| left[at / columns * rank + k] * right[k * columns + at % columns]);
            base[at] + 0.3 * products.fold(0.0, |sum, product| sum + product)
        }));
        for executor in executors().flat_map(|one| [one, one.parallel()]) {
            let mut values = base.to_vec();
            LowRank::new(right, rank, 0.3).unwrap().with_executor(executor).add_to(left, &mut values).unwrap();
            prop_assert!(values == expected);
        }
    }
}

#[test]
fn lengths_that_do_not_go_together_are_refused() {
    assert!(LowRank::new(&[1.0; 6], 0, 1.0).is_err());
    assert!(LowRank::new(&[1.0; 6], 4, 1.0).is_err());
    assert!(LowRank::new(&[], 2, 1.0).is_err());
    let update = LowRank::new(&[1.0; 6], 2, 1.0).unwrap();
    assert!(update.add_to(&[1.0; 2], &mut [0.0; 4]).is_err());
    assert!(update.add_to(&[1.0; 3], &mut [0.0; 3]).is_err());
}
