//! Random cases of LLM.int8.

use fewbits::Executor;
use fewbits::blockwise::Int8;

use crate::parity::{Case, digested, shapes};
use crate::random::Random;

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(12);
    let case = |(rows, columns): (usize, usize)| {
        let values = random.values(rows * columns);
        let input = random.typed(&values);
        digested("int8 random", format!("{rows} x {columns}"), |digest| {
            let scheme = Int8::new(columns)?.with_executor(executor);
            let mut codes = vec![0; values.len()];
            let mut absmax = vec![0.0; rows];
            let mut decoded = values.clone();
            let outcome = with_input!(&input, values => scheme.encode(values, &mut codes, &mut absmax));
            if digest.unless_refused(outcome).is_some() {
                scheme.decode(&codes, &absmax, &mut decoded)?;
                digest.add(&codes);
                digest.add(&absmax);
                digest.add(&decoded);
            }
            Ok(())
        })
    };
    shapes(4).into_iter().map(case).collect()
}
