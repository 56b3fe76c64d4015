//! A GGUF file as a model to run. Whatever opens is evaluated against itself, and calibrated.

use fewbits::Executor;
use fewbits_model::{Model, Opener, OutputName, Plan, Recipe, Request, Result, RunOptions, SourceFile};
use fewbits_run::{Calibration, Evaluation, Sample, Session};
use fewbits_tiny::{Sizes, Tiny};

const TOKENS: u64 = 16;

/// Every file of the session is `file`.
fn drive<T>(mut session: Session<T>, file: &[u8]) -> Result<T> {
    loop {
        if let Some(result) = session.resume()? {
            return Ok(result);
        }
        for (extent, buffer) in session.reads() {
            buffer.copy_from_slice(&file[extent.offset as usize..][..extent.len]);
        }
    }
}

pub fn network(input: &[u8]) -> bool {
    let run = || {
        let model = Model::from_bytes("input", input)?;
        let sample = Sample::from_file("text", "31415926535 8979 ¾\n".repeat(4).as_bytes())?.tokens(TOKENS);
        let request = Request::new(
            &Recipe::new().size(input.len() as u64).requantize(true),
            &[],
            &OutputName::new(""),
        )?;
        let mut calibration = Calibration::new(&model, &request, &sample)?;
        if let Some(survey) = calibration.survey(Executor::new()) {
            calibration.settle(drive(survey, input)?)?;
        }
        drive(calibration.start(Executor::new(), true), input)?;
        drive(Evaluation::new(&model, &Recipe::new(), &model, &sample)?.start(Executor::new()), input)
    };
    run().is_ok()
}

pub fn network_seeds() -> Vec<Vec<u8>> {
    let seed = |family| {
        let mut tiny = Tiny::sized(family, Sizes { hidden: 32, inner: 32, ..Sizes::TINY });
        if family != "gpt2" {
            tiny = tiny.configured("max_position_embeddings", TOKENS);
        }
        let files = tiny.files();
        let listed = files.iter().map(|(name, bytes)| SourceFile::new(name, bytes.len() as u64)).collect();
        let contents = Vec::from_iter(files.iter().map(|(_, bytes)| &bytes[..]));
        let model = Opener::file(listed, 0)?.read_from(&contents)?;
        let recipe = Recipe::new().scheme("q8_0");
        Plan::quantize(&model, &recipe)?.run_in_memory(&contents, RunOptions::new()).map(|(file, _)| file)
    };
    ["llama", "gpt2", "qwen3_5_text", "gemma4_text"].map(|family| seed(family).expect("it converts")).into()
}
