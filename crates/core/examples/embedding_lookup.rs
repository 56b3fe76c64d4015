//! An embedding table in 4 bits: rows are decoded one by one, and the rest stays packed.

mod support;

use fewbits::embedding::Embedding;
use support::{dot, normal};

const ROWS: usize = 2000;
const COLUMNS: usize = 128;

fn main() -> fewbits::Result<()> {
    let table = normal(1, ROWS * COLUMNS);
    let scheme = Embedding::new(4, COLUMNS)?;
    let packed = scheme.quantize(&table)?;
    println!("the table takes {} bytes in place of {}", packed.len(), 4 * table.len());

    let tokens = [1999, 7, 512, 7];
    let mut vectors = vec![0.0; tokens.len() * COLUMNS];
    scheme.look_up(&packed, &tokens, &mut vectors)?;

    for (token, vector) in tokens.into_iter().zip(vectors.chunks(COLUMNS)) {
        let original = &table[token * COLUMNS..][..COLUMNS];
        let cosine = dot(vector, original) / (dot(vector, vector) * dot(original, original)).sqrt();
        println!("token {token:4}: cosine with its f32 row {cosine:.4}");
        assert!(cosine > 0.99);
    }
    Ok(())
}
