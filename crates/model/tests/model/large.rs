//! Sizes past 32 bits, from headers alone.

use fewbits_model::{Opener, Plan, Recipe, RunOptions, SourceFile, Step};

use crate::support::raw;

#[test]
fn a_tensor_of_100_gigabytes_is_covered_by_small_steps() {
    let rows = 1_000_003_u64;
    let columns = 50_001_u64;
    let count = rows * columns;
    let size = 2 * rows * columns;
    let header = raw(
        &format!(r#"{{"w":{{"dtype":"BF16","shape":[{rows},{columns}],"data_offsets":[0,{size}]}}}}"#),
        &[],
    );
    let start = header.len() as u64;
    let model =
        Opener::file(vec![SourceFile::new("m", start + size)], 0).unwrap().read_from(&[&header]).unwrap();

    let blocks = count.div_ceil(4096);
    let nested = Recipe::new().scheme("blockwise8").setting("nested", true);
    let cases = [
        (Recipe::new(), count.div_ceil(2) + 4 * count.div_ceil(64), 1),
        (nested, count + blocks + 4 * blocks.div_ceil(4096) + 4, 2),
    ];
    for (recipe, output_bytes, passes) in cases {
        let plan = Plan::quantize(&model, &recipe).unwrap();
        assert_eq!(plan.report().tensors[0].output_bytes, output_bytes);
        let mut steps = plan.start(RunOptions::new()).0;
        let mut step = Step::new();
        let mut read = 0;
        while steps.advance(&mut step) {
            for (extent, _) in step.reads() {
                assert!(extent.offset == start + read % size && extent.len <= 2 << 20);
                read += extent.len as u64;
            }
        }
        assert_eq!(read, passes * size);
    }
}
