//! Decides what becomes of each constant of a graph.

use super::packing::{Form, Packing};
use crate::base::{ErrorKind, Result, element_count};
use crate::recipe::{Choice, Rules};
use crate::scheme::{BLOCK_SIZES, checked_row_length, row_length, usual_block_size};
use crate::source::onnx::{Constant, Graph, Role, Use};

/// A weight that gains less is not worth its nodes.
const MIN_SAVED_BYTES: u64 = 1024;
/// The few rows of token types are added to every token.
const MIN_TABLE_ROWS: u64 = 16;
/// A table gets 4 bits if it has at least one in so many of the graph's weights.
const LARGE_TABLE_SHARE: u64 = 10;
/// Longer columns would be read in strips of a few values.
const MAX_COLUMN_LENGTH: u64 = 1 << 18;

pub(super) const AS_ASKED: &str = "as asked";

pub(super) enum Decision<'a> {
    Pack(Packed<'a>),
    /// Its nodes use the constant with this index.
    Share(usize),
    Keep(String),
}

pub(super) struct Packed<'a> {
    pub packing: Packing,
    /// Its own, and those of its copies.
    pub uses: Vec<&'a Use>,
    pub fallback: Option<&'static str>,
}

pub(crate) fn check(rules: &Rules) -> Result<()> {
    for choice in [&rules.default].into_iter().chain(&rules.overrides) {
        let cause = match block_size_of(choice) {
            _ if choice.method.parameters().get("group_size").is_some() => {
                "\"nested\": ONNX has no nested scales"
            }
            Some(size) if !BLOCK_SIZES.contains(&size) => {
                "\"block-size\": in ONNX it is 16, 32, 64, 128 or 256"
            }
            _ => continue,
        };
        return Err(ErrorKind::InvalidOption.because(format!("invalid option {cause}")));
    }
    Ok(())
}

fn block_size_of(choice: &Choice) -> Option<u64> {
    choice.method.parameters()["block_size"].as_u64()
}

fn bits_of(choice: &Choice) -> u32 {
    if matches!(choice.scheme.name(), "nbits4" | "nf4") { 4 } else { 8 }
}

/// One for each constant.
pub(super) fn decide<'a>(graph: &'a Graph, rules: &Rules) -> Result<Vec<Decision<'a>>> {
    let constants = &graph.constants;
    let names: Vec<Vec<&str>> = constants.iter().map(|constant| constant.names().collect()).collect();
    let scheme_set_for = |index: usize| rules.override_for(&names[index]).map(|choice| choice.scheme.name());
    // A copy that the user wants otherwise is stored apart.
    let original_of = |index: usize| {
        let original = constants[index].twin?.constant;
        let is_alike = scheme_set_for(index).is_none_or(|scheme| Some(scheme) == scheme_set_for(original));
        (is_alike && !rules.keeps(&names[index])).then_some(original)
    };
    let mut copies = vec![Vec::new(); constants.len()];
    for index in 0..constants.len() {
        if let Some(original) = original_of(index) {
            copies[original].push(index);
        }
    }

    let count_of = |constant: &Constant| element_count(&constant.tensor.shape).unwrap_or_default();
    let all_weights = constants
        .iter()
        .filter(|constant| constant.twin.is_none())
        .map(count_of)
        .fold(0, u64::saturating_add);
    let alone = |index: usize, copies: &[usize]| {
        let constant = &constants[index];
        let candidate = Candidate {
            constant,
            uses: [index].iter().chain(copies).flat_map(|&each| &constants[each].uses).collect(),
            asked: rules.override_for(&names[index]),
            default: &rules.default,
            is_large: count_of(constant) >= all_weights / LARGE_TABLE_SHARE,
        };
        if rules.keeps(&names[index]) { Ok(Decision::Keep(AS_ASKED.to_owned())) } else { candidate.decide() }
    };
    let mut decisions =
        (0..constants.len()).map(|index| alone(index, &copies[index])).collect::<Result<Vec<_>>>()?;
    for (original, copies) in copies.iter().enumerate() {
        if matches!(decisions[original], Decision::Pack(_)) {
            copies.iter().for_each(|&copy| decisions[copy] = Decision::Share(original));
        }
    }
    Ok(decisions)
}

struct Candidate<'a, 'r> {
    constant: &'a Constant,
    uses: Vec<&'a Use>,
    /// By a pattern.
    asked: Option<&'r Choice>,
    default: &'r Choice,
    is_large: bool,
}

/// With the reason why it has more bits than the scheme.
type Chosen = (Form, Option<&'static str>);

impl<'a> Candidate<'a, '_> {
    fn choice(&self) -> &Choice {
        self.asked.unwrap_or(self.default)
    }

    fn decide(self) -> Result<Decision<'a>> {
        let Constant { tensor, obstacle, .. } = self.constant;
        let keep = |reason: &str| Ok(Decision::Keep(reason.to_owned()));
        if let Some(obstacle) = obstacle {
            return keep(obstacle);
        }
        let [lines, length] = self.constant.lines().unwrap_or_else(|| filter_blocks(&tensor.shape));
        let is_by_columns = self.constant.direction() == Some(true);
        if let Err(cause) = checked_row_length(&[if is_by_columns { lines } else { length }]) {
            return keep(&cause);
        }
        let is_matrix = self.uses.iter().any(|each| matches!(each.role, Role::Matrix { .. }));
        let is_table = self.uses.iter().any(|each| matches!(each.role, Role::Table));

        let (form, fallback) = match (is_matrix, is_table) {
            _ if self.uses.is_empty() => return keep("no node uses it"),
            _ if is_by_columns && length > MAX_COLUMN_LENGTH => return keep("its columns are too long"),
            (false, true) if lines < MIN_TABLE_ROWS => return keep("a table of few rows"),
            (false, true) => self.table(length),
            (true, true) => {
                (self.blocks(length), (self.choice().scheme.name() == "nf4").then_some("a table shares it"))
            }
            (true, false) => self.matrix(length)?,
            (false, false) => {
                (Form::Filter, (bits_of(self.choice()) == 4).then_some("it is decoded at load"))
            }
        };
        let mut packing = Packing { form, lines, length, is_by_columns };
        // One set of factors must serve all outputs, and a table would have to undo them.
        let can_balance = !is_table && packing.strip_width() == lines;
        if let Form::Blocks { bits: 4, is_balanced, .. } = &mut packing.form {
            *is_balanced = can_balance;
        }
        if packing.size().saturating_add(MIN_SAVED_BYTES) > tensor.size {
            return keep("too small to gain");
        }
        Ok(Decision::Pack(Packed { packing, uses: self.uses, fallback }))
    }

    fn matrix(&self, length: u64) -> Result<Chosen> {
        let choice = self.choice();
        Ok(match choice.scheme.name() {
            "int8" => (Form::Bytes, None),
            "nf4" => {
                let most = block_size_of(choice).expect("it has a default");
                match BLOCK_SIZES.into_iter().find(|&size| size <= most && length.is_multiple_of(size)) {
                    Some(block_size) => {
                        (Form::Nf4 { choice: choice.with_block_size(block_size)?, block_size }, None)
                    }
                    None => (self.blocks(length), Some("its inputs are no multiple of 16")),
                }
            }
            _ => (self.blocks(length), None),
        })
    }

    fn blocks(&self, length: u64) -> Form {
        let choice = self.choice();
        let bits = bits_of(choice);
        let given = block_size_of(choice).filter(|_| choice.scheme.name() != "nf4");
        let block_size = given.unwrap_or_else(|| cheapest_block(length, bits, usual_block_size(bits)));
        Form::Blocks { bits, block_size, is_balanced: false }
    }

    /// A table takes 4 bits far better than a matrix does, since its error enters once and not in every layer.
    fn table(&self, length: u64) -> Chosen {
        let bits = self.asked.map_or(if self.is_large { 4 } else { 8 }, bits_of);
        // Beside matrices of 8 bits it is nearly all of the error, and smaller blocks are worth their scales.
        let most = if bits == 4 && bits_of(self.default) == 8 { 64 } else { 128 };
        let form = Form::Blocks { bits, block_size: cheapest_block(length, bits, most), is_balanced: false };
        (form, (bits > bits_of(self.choice())).then_some("a small table"))
    }
}

/// How many blocks a filter has, and how long one is. Its values have heavy tails, so blocks are short. None crosses
/// into the next output channel, whose size can be quite another.
fn filter_blocks(shape: &[u64]) -> [u64; 2] {
    let channel = row_length(shape);
    let size = (32..=256).find(|&size| channel.is_multiple_of(size)).unwrap_or(channel);
    [shape[0] * (channel / size), size]
}

/// The size up to `most` at which a line takes the fewest bits, with its scales and the zeros that fill its last block.
fn cheapest_block(length: u64, bits: u32, most: u64) -> u64 {
    let beside_codes = if bits == 4 { 20 } else { 16 };
    let cost = |size: &u64| length.div_ceil(*size) * (size * u64::from(bits) + beside_codes);
    BLOCK_SIZES.into_iter().filter(|&size| size <= most).min_by_key(cost).expect("16 is never too large")
}
