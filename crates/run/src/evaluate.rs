//! Measures how far a GGUF file's answers are from those of its source.
//!
//! As in llama-perplexity, only the second half of each window is scored, where the model has some text to go by.

use std::ops::Range;

use fewbits::Executor;
use fewbits_model::{Effort, ErrorKind, Format, Model, Network, Recipe, Result};
use serde::Serialize;

use crate::cost;
use crate::net::{Activations, Block, Head, Runner};
use crate::session::{Port, Session};
use crate::tally::Tally;
use crate::text::{EVALUATION, Sample, Windows};

/// Converters spell a few padding and added tokens differently, and no two real vocabularies are so alike.
const LEAST_SHARED_TOKENS: f64 = 0.9;

/// How a file's predictions of the next token differ from those of its source.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Loss {
    /// The mean KL divergence, in nats. It is 0 for the same predictions.
    pub kl_divergence: f64,
    /// The standard error of that mean.
    pub kl_divergence_error: f64,
    /// The share of places at which both find the same token likeliest, from 0 to 1.
    pub top_agreement: f64,
    /// The file's, on the text.
    pub perplexity: f64,
    /// The source's.
    pub source_perplexity: f64,
    /// The tokens of the text that were used.
    pub tokens: u64,
    /// Those of them that were predicted.
    pub scored_tokens: u64,
    /// What the figures mean, for people.
    pub verdict: &'static str,
    /// What the user should know, though it stops nothing.
    pub warnings: Vec<String>,
}

/// The plan to compare a GGUF file with its source.
pub struct Evaluation {
    source: Runner,
    file: Runner,
    windows: Windows,
    effort: Effort,
}

impl Evaluation {
    /// Both models were opened for GGUF, and the session numbers the files of `file` after those of `source`. The recipe
    /// may give the source a tokenizer.
    ///
    /// # Errors
    /// If a model is of a family that cannot be run, the two have different vocabularies, or the text is too short.
    pub fn new(source: &Model, recipe: &Recipe, file: &Model, sample: &Sample) -> Result<Self> {
        if file.inspect()?.format != Format::Gguf.name() {
            return Err(ErrorKind::ForeignFile
                .because("what is evaluated must be a GGUF file; give the source first, and then the file"));
        }
        let file = Network::new(file, &Recipe::new().requantize(true))?;
        let recipe = recipe.clone().requantize(true);
        // A rule for splitting text that we do not recognize has been named when the file was made.
        let as_named = |error| match file.text("tokenizer.ggml.pre") {
            Some(name) => Network::new(source, &recipe.clone().pre_tokenizer(name)),
            None => Err(error),
        };
        let source = Runner::new(Network::new(source, &recipe).or_else(as_named)?, 0)?;
        let file = Runner::new(file, source.network.file_count())?;
        check_vocabularies(&source, &file)?;
        let context = source.outline.context.min(file.outline.context);
        let windows = sample.windows(&EVALUATION, &source.network, context, source.outline.vocabulary())?;

        let tokens = windows.tokens.len();
        let blocks = || source.outline.blocks.iter().chain(&file.outline.blocks);
        let operations = blocks().map(|block| cost_of_block(block, tokens)).sum::<u64>()
            + cost_of_heads(&source, &windows);
        let widest = blocks().map(|block| cost::floats_of_block(block, windows.len)).max().unwrap_or(0);
        let states = tokens as u64 * (source.outline.state_width() + source.outline.hidden() / 2) as u64;
        let effort = cost::effort(&source.outline, tokens, widest + states, operations)?;
        Ok(Self { source, file, windows, effort })
    }

    /// What it will take.
    pub fn effort(&self) -> Effort {
        self.effort
    }

    /// Starts it. It writes nothing.
    pub fn start(self, executor: Executor) -> Session<Loss> {
        Session::new(executor, 0, self.effort.operations as u64, |port| async move { self.run(&port).await })
    }

    async fn run(&self, port: &Port) -> Result<Loss> {
        let Self { source, file, windows, .. } = self;
        let scored = scored(windows);
        let (source_head, source_ends) = forward(port, source, "the source", windows, scored.clone()).await?;
        let (file_head, file_ends) = forward(port, file, "the file", windows, scored.clone()).await?;

        port.begin("comparing the answers".to_owned(), cost_of_heads(source, windows));
        let mut tallies = vec![Tally::new(scored.len(), 1); windows.count()];
        // The logits of the tokens that really follow, added up.
        let mut hits = [0.0; 2];
        for rows in source.outline.embedding.slabs() {
            let source_slab = source.slab(port, rows.clone()).await?;
            let file_slab = file.slab(port, rows.clone()).await?;
            for (window, tokens) in windows.iter().enumerate() {
                let expected = source_head.logits(&source_slab, &source_ends[window], port.executor);
                let found = file_head.logits(&file_slab, &file_ends[window], port.executor);
                for (sum, logits) in hits.iter_mut().zip([&expected, &found]) {
                    *sum += sum_of_hits(logits, rows.clone(), &tokens[scored.start + 1..]);
                }
                tallies[window].add(rows.start, &expected, [found].into_iter(), port.executor);
                port.spend(2 * cost::logits(rows.len(), source.outline.hidden(), scored.len())).await;
            }
        }
        Loss::new(&tallies, hits, windows)
    }
}

impl Loss {
    fn new(tallies: &[Tally], [source_hits, file_hits]: [f64; 2], windows: &Windows) -> Result<Self> {
        let places = Vec::from_iter(
            tallies.iter().flat_map(|tally| (0..scored(windows).len()).map(move |token| (tally, token))),
        );
        let count = places.len() as f64;
        let mean = |term: &dyn Fn(&Tally, usize) -> f64| {
            places.iter().map(|&(tally, token)| term(tally, token)).sum::<f64>() / count
        };
        let divergences = Vec::from_iter(tallies.iter().flat_map(|tally| tally.divergences(0)));
        let divergence = divergences.iter().sum::<f64>() / count;
        let variance =
            divergences.iter().map(|each| (each - divergence) * (each - divergence)).sum::<f64>() / count;
        if !divergence.is_finite() {
            let message =
                "the source or the file gives logits that are not finite, so it has no answers to compare";
            return Err(ErrorKind::NonFinite.because(message));
        }
        Ok(Self {
            // Rounding can leave it just below.
            kl_divergence: divergence.max(0.0),
            kl_divergence_error: libm::sqrt(variance / count),
            top_agreement: mean(&|tally, token| {
                f64::from(tally.reference.tops[token] == tally.others[0].tops[token])
            }),
            perplexity: libm::exp(mean(&|tally, token| tally.others[0].log_total(token)) - file_hits / count),
            source_perplexity: libm::exp(
                mean(&|tally, token| tally.reference.log_total(token)) - source_hits / count,
            ),
            tokens: windows.tokens.len() as u64,
            scored_tokens: places.len() as u64,
            verdict: verdict(divergence),
            warnings: Vec::from_iter(windows.warning.clone()),
        })
    }
}

/// The bounds are rules of thumb: 8-bit files are below the first, and 4-bit ones of small models near the third.
fn verdict(divergence: f64) -> &'static str {
    match divergence {
        ..0.005 => "It answers almost exactly as its source does.",
        ..0.03 => "It is close to its source: answers will differ in wording now and then.",
        ..0.1 => "It has lost a little: answers will often be worded differently, and a few will be worse.",
        ..0.5 => "It has lost a good deal: expect worse answers, and try a larger size.",
        _ => "It is far from this source: it is much too small, or was made from another model.",
    }
}

/// Runs a model that was opened for GGUF on one window, and gives a row of logits for each token.
///
/// # Errors
/// If it is of a family that cannot be run, or the tokens are none, too many or not in its vocabulary.
pub fn logits(model: &Model, tokens: &[u32], executor: Executor) -> Result<Session<Vec<Vec<f32>>>> {
    let runner = Runner::new(Network::new(model, &Recipe::new().requantize(true))?, 0)?;
    let (context, vocabulary) = (runner.outline.context, runner.outline.vocabulary());
    if !(1..=context).contains(&tokens.len()) || tokens.iter().any(|&token| token as usize >= vocabulary) {
        let message = format!("the model takes from 1 to {context} tokens, each below {vocabulary}");
        return Err(ErrorKind::InvalidOption.because(message));
    }
    let windows = Windows::of_tokens(tokens.to_vec());
    let operations = runner.outline.blocks.iter().map(|block| cost_of_block(block, windows.len)).sum();
    Ok(Session::new(executor, 0, operations, |port| async move {
        let (head, ends) = forward(&port, &runner, "the model", &windows, 0..windows.len).await?;
        let mut of_tokens = vec![Vec::new(); windows.len];
        for rows in runner.outline.embedding.slabs() {
            let logits = head.logits(&runner.slab(&port, rows).await?, &ends[0], executor);
            for row in logits.rows() {
                of_tokens.iter_mut().zip(row).for_each(|(logits, &logit)| logits.push(logit));
            }
        }
        Ok(of_tokens)
    }))
}

/// Gives the head, and its inputs at some `places` of each window.
async fn forward(
    port: &Port,
    runner: &Runner,
    name: &str,
    windows: &Windows,
    places: Range<usize>,
) -> Result<(Head, Vec<Activations>)> {
    let mut states = runner.embed(port, windows, |_, _| {}).await?;
    for block in &runner.outline.blocks {
        port.begin(
            format!("running {name}, {}", runner.place_of(block)),
            cost_of_block(block, windows.tokens.len()),
        );
        let block = runner.load(port, block).await?;
        for state in &mut states {
            block.apply(state, port.executor);
            port.spend(cost::forward(&block, windows.len)).await;
        }
    }
    let head = runner.head(port).await?;
    let ends =
        states.into_iter().map(|state| head.norm.apply(state.residual.of_tokens(places.clone()))).collect();
    Ok((head, ends))
}

/// The places whose next token is predicted.
fn scored(windows: &Windows) -> Range<usize> {
    windows.len / 2..windows.len - 1
}

/// `logits` are those of some `rows` of the vocabulary.
fn sum_of_hits(logits: &Activations, rows: Range<usize>, next_tokens: &[u32]) -> f64 {
    let here =
        next_tokens.iter().map(|&token| token as usize).enumerate().filter(|(_, token)| rows.contains(token));
    here.map(|(place, token)| f64::from(logits.values[(token - rows.start) * logits.tokens + place])).sum()
}

fn check_vocabularies(source: &Runner, file: &Runner) -> Result<()> {
    let [expected, found] = [source, file].map(|runner| runner.outline.vocabulary());
    let [source_tokens, file_tokens] =
        [source, file].map(|runner| runner.network.texts("tokenizer.ggml.tokens"));
    let shared = source_tokens.iter().zip(&file_tokens).filter(|(a, b)| a == b).count();
    if expected == found && shared as f64 >= LEAST_SHARED_TOKENS * source_tokens.len() as f64 {
        return Ok(());
    }
    Err(ErrorKind::InvalidConfig.because(format!(
        "the file was not made from this source: of its {found} tokens, {shared} are the same as among the source's \
         {expected}; give the model that it was made from"
    )))
}

fn cost_of_block(block: &Block, tokens: usize) -> u64 {
    cost::loading(block) + cost::forward(block, tokens)
}

fn cost_of_heads(source: &Runner, windows: &Windows) -> u64 {
    2 * cost::logits(
        source.outline.vocabulary(),
        source.outline.hidden(),
        scored(windows).len() * windows.count(),
    )
}
