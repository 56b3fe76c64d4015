//! Drives a job: one thread reads, one writes, and the kernels run in between.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use anyhow::{Context, Result, ensure};
use fewbits::Executor;
use fewbits_model::{Job, Plan, Report, RunOptions, Step, Steps, printable};

use crate::output::{Draft, Output};
use crate::progress;
use crate::source::Source;

/// One for each stage and one to spare. They go round, which bounds the memory.
const STEPS_IN_FLIGHT: usize = 4;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Runs a plan into its output.
pub fn run(
    plan: &Plan,
    source: &mut Source,
    output: Output,
    threads: usize,
    measure: bool,
) -> Result<Report> {
    source.fetch()?;
    // Ending by an error, not by the signal, lets the draft be removed.
    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed)).context("cannot handle Ctrl-C")?;
    let mut draft = output.begin(&plan.report().files)?;
    let report =
        drive(|options| plan.start(options.measure(measure)), source, Some(&mut draft), threads)?.finish()?;
    draft.sync()?;
    check_interrupt()?;
    draft.commit()?;
    Ok(report)
}

/// Starts a job and runs all its steps. One that writes nothing needs no draft.
pub fn drive(
    start: impl FnOnce(RunOptions) -> (Steps, Job),
    source: &mut Source,
    draft: Option<&mut Draft>,
    threads: usize,
) -> Result<Job> {
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().context("cannot start threads")?;
    let executor = if threads > 1 { Executor::new().parallel() } else { Executor::new() };
    let (steps, mut job) = start(RunOptions::new().executor(executor));

    let ((to_reader, empty), (to_kernels, filled), (to_writer, encoded)) = (channel(), channel(), channel());
    for _ in 0..STEPS_IN_FLIGHT {
        to_reader.send(Step::new()).expect("the receiver is still here");
    }
    // A stage that ends drops its channels, which ends the others.
    thread::scope(|scope| {
        let reader = scope.spawn(|| read(steps, source, empty, to_kernels));
        let writer = scope.spawn(|| write(draft, encoded, to_reader));
        let outcome = pool.install(|| encode(&mut job, filled, to_writer));
        [reader, writer]
            .into_iter()
            .try_for_each(|stage| stage.join().expect("stages do not panic"))
            .and(outcome)
    })?;
    Ok(job)
}

fn read(mut steps: Steps, source: &mut Source, empty: Receiver<Step>, next: Sender<Step>) -> Result<()> {
    for mut step in empty {
        if !steps.advance(&mut step) {
            break;
        }
        step.reads().try_for_each(|(extent, buffer)| source.read(extent, buffer))?;
        if next.send(step).is_err() {
            break;
        }
    }
    Ok(())
}

fn encode(job: &mut Job, filled: Receiver<Step>, next: Sender<Step>) -> Result<()> {
    let bar = progress::bar(job.progress().total);
    for mut step in filled {
        check_interrupt()?;
        job.run(&mut step)?;
        bar.set_position(job.progress().done);
        bar.set_message(printable(job.progress().tensor));
        if next.send(step).is_err() {
            break;
        }
    }
    Ok(())
}

fn write(mut draft: Option<&mut Draft>, encoded: Receiver<Step>, next: Sender<Step>) -> Result<()> {
    for step in encoded {
        if let Some(draft) = &mut draft {
            step.writes().try_for_each(|(extent, bytes)| draft.write(extent, bytes))?;
        }
        // The reader ends first, while there are still steps to write.
        let _ = next.send(step);
    }
    Ok(())
}

fn check_interrupt() -> Result<()> {
    ensure!(!INTERRUPTED.load(Ordering::Relaxed), "interrupted; nothing was written");
    Ok(())
}
