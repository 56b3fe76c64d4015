//! Values in any combination, and schedules that no format makes.

use std::sync::Arc;

use fewbits::blockwise::{Blockwise, Codebook, Nested};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::plan::Plan;
use super::step::Step;
use crate::base::{Dtype, Extent, Float, OutputFile, Place, RunOptions, TensorReport};
use crate::scheme::Scheme;
use crate::source::{Model, Weights};
use crate::task::{NonFinite, Output, Schedule, Task, Treatment};
use crate::values::{
    Decoded, Doubles, Fp8, HeadGroups, Input, Mapped, Needs, Reorder, Room, Scales, SharedValues, Slice,
    Stored, Transpose,
};

/// Values, beside a plain account of what they should be.
struct Matrix {
    values: SharedValues,
    rows: Vec<Vec<f32>>,
}

impl Matrix {
    fn transposed(self) -> Self {
        let column = |index: usize| self.rows.iter().map(|row| row[index]).collect();
        Self {
            rows: (0..self.rows[0].len()).map(column).collect(),
            values: Transpose::of(self.values).unwrap(),
        }
    }

    fn interleaved(self, head_rows: usize) -> Self {
        let mut rows = Vec::new();
        for head in self.rows.chunks(head_rows) {
            let (first, second) = head.split_at(head_rows / 2);
            rows.extend(first.iter().zip(second).flat_map(|(a, b)| [a.clone(), b.clone()]));
        }
        Self { rows, values: Reorder::interleave_halves(self.values, head_rows as u64).unwrap() }
    }

    /// Its last eight rows are two groups of two heads.
    fn with_rows_dealt(self) -> Self {
        let first = self.rows.len() - 8;
        let moved = [0, 1, 4, 5, 2, 3, 6, 7].map(|row| first + row);
        let rows = (0..first).chain(moved).map(|row| self.rows[row].clone()).collect();
        let heads = HeadGroups { groups: 2, heads_per_group: 2, width: 2 };
        Self { rows, values: Reorder::deal_last_rows(self.values, heads).unwrap() }
    }

    /// Each row is two groups of two heads.
    fn with_columns_dealt(self) -> Self {
        let width = self.rows[0].len() / 4;
        let dealt = |row: &Vec<f32>| [0, 2, 1, 3].map(|head| &row[head * width..][..width]).concat();
        let heads = HeadGroups { groups: 2, heads_per_group: 2, width: width as u64 };
        Self {
            rows: self.rows.iter().map(dealt).collect(),
            values: Reorder::deal_columns(self.values, heads).unwrap(),
        }
    }

    fn plus_one(self) -> Self {
        let rows = self.rows.iter().map(|row| row.iter().map(|value| value + 1.0).collect()).collect();
        Self { rows, values: Mapped::by(self.values, |value| value + 1.0) }
    }

    /// Without its first four rows, if that leaves eight.
    fn cut(self) -> Self {
        let rows = 4.min(self.rows.len() - 8)..self.rows.len();
        let values = Slice::rows(self.values, rows.start as u64..rows.end as u64);
        Self { rows: self.rows[rows].to_vec(), values }
    }
}

#[derive(Clone, Copy, Debug)]
enum Form {
    F32,
    F16,
    F64,
    Fp8,
    NestedNf4,
}

const ROWS: usize = 12;
const COLUMNS: usize = 20;
const COUNT: usize = ROWS * COLUMNS;

/// The one source file.
#[derive(Default)]
struct File(Vec<u8>);

impl File {
    fn push<T: bytemuck::Pod>(&mut self, array: &[T]) -> Place {
        // No file promises any alignment.
        self.0.push(0);
        let place = Place { file: 0, offset: self.0.len() as u64 };
        self.0.extend(bytemuck::cast_slice(array));
        place
    }

    fn matrix(&mut self, form: Form) -> Matrix {
        let shape = vec![ROWS as u64, COLUMNS as u64];
        let first = self.0.len() % 1000;
        let mut floats: Vec<f32> = (first..first + COUNT).map(|number| number as f32).collect();
        let values: SharedValues = match form {
            Form::F32 => Arc::new(Stored { array: self.push(&floats), float: Float::F32, shape }),
            Form::F16 => {
                let halves: Vec<_> = floats.iter().copied().map(half::f16::from_f32).collect();
                Arc::new(Stored { array: self.push(&halves), float: Float::F16, shape })
            }
            Form::F64 => {
                let doubles: Vec<_> = floats.iter().copied().map(f64::from).collect();
                Arc::new(Doubles { array: self.push(&doubles), shape })
            }
            Form::Fp8 => {
                // In E4M3 the codes from 0x50 on are 8, 9, 10 and so on. A cell is 3 × 5.
                let codes: Vec<u8> = (0..COUNT).map(|index| 0x50 + (index % 7) as u8).collect();
                let scales = floats[..16].to_vec();
                let scale_of = |index: usize| scales[index / COLUMNS / 3 * 4 + index % COLUMNS / 5];
                floats = (0..COUNT).map(|index| (8 + index % 7) as f32 * scale_of(index)).collect();
                let scales = Scales::new(self.push(&scales), Dtype::F32, &[4, 4], &shape).unwrap();
                Arc::new(Fp8 { array: self.push(&codes), dtype: Dtype::F8_E4M3, shape, scales })
            }
            Form::NestedNf4 => self.nested(&mut floats, shape),
        };
        Matrix { values, rows: floats.chunks(COLUMNS).map(<[f32]>::to_vec).collect() }
    }

    /// Replaces `floats` by what they decode to. Neither the last block nor the last group is whole.
    fn nested(&mut self, floats: &mut [f32], shape: Vec<u64>) -> SharedValues {
        let codebook = Codebook::nf4();
        let blockwise = Blockwise::new(&codebook, 14).unwrap();
        let nested = Nested::new(4).unwrap();
        let offset = 100.0_f32;
        let mut codes = [0; COUNT / 2];
        let mut absmax = [0.0; COUNT.div_ceil(14)];
        let mut absmax_codes = [0; COUNT.div_ceil(14)];
        let mut group_absmax = [0.0; COUNT.div_ceil(14 * 4)];
        blockwise.encode(&*floats, &mut codes, &mut absmax).unwrap();
        nested.encode(&mut absmax, offset, &mut absmax_codes, &mut group_absmax).unwrap();
        nested.decode(&absmax_codes, &group_absmax, offset, &mut absmax).unwrap();
        blockwise.decode(&codes, &absmax, floats).unwrap();

        let parameters = json!({"block_size": 14, "group_size": 4});
        let codec = Scheme::named("nf4").unwrap().definition.codec(&parameters, &shape).unwrap();
        let arrays =
            vec![self.push(&codes), self.push(&absmax_codes), self.push(&group_absmax), self.push(&[offset])];
        Arc::new(Decoded { codec, arrays, shape })
    }
}

/// Writes each of `tensors`, in this order, to a file of its own.
fn schedule(tensors: &[&SharedValues]) -> Schedule {
    let mut treatments = Vec::new();
    let mut output = Output::default();
    for (file, &values) in tensors.iter().enumerate() {
        let mut needs = Needs::default();
        values.needs(&(0..1), &mut needs);
        let (source, _) = needs.iter().next().unwrap();
        let size = 4 * values.count();
        let report = TensorReport::new(&file.to_string(), Dtype::F32, values.shape(), 0, size);
        treatments.push(Treatment::new(
            report,
            source,
            Task::convert(values.clone(), Float::F32, Place::start_of(file), NonFinite::Tolerated),
        ));
        output.files.push(OutputFile { name: file.to_string(), size });
    }
    let model = Model::of_tensor(Dtype::U8, &[]).unwrap();
    Schedule::new(&Weights::as_stored(&model), treatments, output, Vec::new())
}

#[derive(Default)]
struct Run {
    files: Vec<Vec<f32>>,
    reads: Vec<Extent>,
    /// The files in the order in which they were written to.
    written: Vec<usize>,
    largest_window: u64,
}

fn run(schedule: Schedule, source: &File, chunk_values: u64) -> Run {
    let files = schedule.report.files.iter().map(|file| vec![f32::NAN; file.size as usize / 4]).collect();
    let mut run = Run { files, ..Run::default() };
    let (mut steps, mut job) = Plan::new(schedule).start(RunOptions::new().chunk_values(chunk_values));
    let mut step = Step::new();
    while steps.advance(&mut step) {
        run.largest_window = run.largest_window.max(step.order.as_ref().unwrap().to_hold.size());
        for (extent, buffer) in step.reads() {
            buffer.copy_from_slice(&source.0[extent.offset as usize..][..extent.len]);
            run.reads.push(extent);
        }
        job.run(&mut step).unwrap();
        for (extent, bytes) in step.writes() {
            let file: &mut [u8] = bytemuck::cast_slice_mut(&mut run.files[extent.file]);
            file[extent.offset as usize..][..extent.len].copy_from_slice(bytes);
            run.written.push(extent.file);
        }
    }
    assert_eq!(job.progress().done, job.progress().total);
    run.written.dedup();
    run
}

/// Each keeps both sizes a multiple of four, and at least eight.
const TRANSFORMS: [fn(Matrix) -> Matrix; 6] = [
    Matrix::with_rows_dealt,
    Matrix::transposed,
    |matrix| matrix.interleaved(4),
    Matrix::with_columns_dealt,
    Matrix::plus_one,
    Matrix::cut,
];

/// That transform jumps about in its source, so as not to hold all of it.
const ROWS_DEALT: usize = 0;

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_values_compose_in_any_chunks_and_no_byte_is_read_twice(
        form in prop::sample::select(&[Form::F32, Form::F16, Form::F64, Form::Fp8, Form::NestedNf4]),
        transforms in prop::collection::vec(0..TRANSFORMS.len(), 0..5),
        chunk_values in 1..400_u64,
    ) {
        let mut file = File::default();
        let matrix = transforms.iter().fold(file.matrix(form), |matrix, &index| TRANSFORMS[index](matrix));

        let run = run(schedule(&[&matrix.values]), &file, chunk_values);
        prop_assert_eq!(&run.files[0], &matrix.rows.concat());
        let mut reads: Vec<_> = run.reads.iter().map(|read| (read.offset, read.offset + read.len as u64)).collect();
        reads.sort_unstable();
        let is_read_once = reads.windows(2).all(|pair| pair[0].1 <= pair[1].0);
        prop_assert!(is_read_once || transforms.contains(&ROWS_DEALT), "{reads:?}");
    }
}

#[test]
fn stored_floats_are_used_where_the_driver_put_them() {
    let mut file = File::default();
    let plain = file.matrix(Form::F32);
    let reordered = file.matrix(Form::F16).interleaved(4);
    assert_eq!(run(schedule(&[&plain.values, &reordered.values]), &file, 100).largest_window, 0);

    let bytes = vec![0_f32; COUNT];
    let mut input = Input::new(fewbits::Executor::new());
    input.insert(Place { file: 0, offset: 1 }, 0, bytemuck::cast_slice(&bytes));
    let mut room = Room::default();
    let floats = plain.values.read(&(3..9), &input, &mut room).unwrap();
    assert_eq!(floats.as_bytes().as_ptr(), bytes[3..].as_ptr().cast());
}

#[test]
fn memory_does_not_grow_with_the_number_of_transposed_experts() {
    let mut file = File::default();
    let experts: Vec<_> = (0..50).map(|_| file.matrix(Form::F32).transposed()).collect();
    let values: Vec<_> = experts.iter().map(|expert| &expert.values).collect();
    let run = run(schedule(&values), &file, 50);
    assert_eq!(run.files[49], experts[49].rows.concat());
    assert_eq!(run.largest_window, 4 * COUNT as u64);
    assert_eq!(run.reads.iter().map(|read| read.len).max(), Some(4 * 50));
}

#[test]
fn a_format_sets_the_order_of_work_and_the_file_of_each_tensor() {
    let mut file = File::default();
    let [first, second] = [Form::F32, Form::F16].map(|form| file.matrix(form));
    let tensors = [&second.values, &first.values];
    for (schedule, order) in [(schedule(&tensors), [0, 1]), (schedule(&tensors).in_source_order(), [1, 0])] {
        let run = run(schedule, &file, 100);
        assert_eq!(run.written, order);
        assert_eq!(run.files, [second.rows.concat(), first.rows.concat()]);
    }
}
