//! Drives a session by hand, and prints the logits of each token as JSON.
//!
//! ```text
//! cargo run --example logits -- MODEL.gguf 1 504 3575
//! ```

use std::error::Error;
use std::{env, fs, io};

use fewbits::Executor;
use fewbits_model::Model;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let path = arguments.next().ok_or("give a GGUF file, and then the tokens")?;
    let tokens: Vec<u32> = arguments.map(|token| token.parse()).collect::<Result<_, _>>()?;
    let file = fs::read(&path)?;

    let mut session = fewbits_run::logits(&Model::from_bytes(&path, &file)?, &tokens, Executor::new())?;
    loop {
        if let Some(logits) = session.resume()? {
            return Ok(serde_json::to_writer(io::BufWriter::new(io::stdout().lock()), &logits)?);
        }
        for (extent, buffer) in session.reads() {
            buffer.copy_from_slice(&file[extent.offset as usize..][..extent.len]);
        }
    }
}
