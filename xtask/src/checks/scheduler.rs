//! Runs steps side by side, each as soon as its needs are met and its lane is free, and prints each one's output whole.

use std::fs::File;
use std::io::{self, Seek};
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::steps::{Lane, Step};
use crate::shell::{announce, command};
use crate::table;

const POLLING_INTERVAL: Duration = Duration::from_millis(50);

struct Running<'a> {
    step: &'a Step,
    process: Child,
    log: File,
    started: Duration,
}

struct Finished<'a> {
    step: &'a Step,
    passed: bool,
    log: File,
    started: Duration,
    ended: Duration,
    processor_time: Option<Duration>,
}

/// A failure stops only the steps that need the one that failed, so one run shows all that is wrong.
pub fn run(steps: &[&Step], process_of: impl Fn(&Step) -> Command) -> Result<()> {
    let clock = Instant::now();
    let mut waiting = steps.to_vec();
    let mut running: Vec<Running> = Vec::new();
    let mut finished: Vec<Finished> = Vec::new();
    loop {
        while let Some(index) = waiting.iter().position(|step| can_start(step, &running, &finished)) {
            let step = waiting.remove(index);
            running.push(Running::start(step, process_of(step), clock)?);
        }
        if running.is_empty() {
            break;
        }
        let mut next = wait_for_one(&mut running, clock)?;
        next.print()?;
        finished.push(next);
    }

    let mut failures = Vec::new();
    for failed in finished.iter_mut().filter(|each| !each.passed) {
        // Again, so that nobody has to look for it among what has passed since.
        if failed.ended + POLLING_INTERVAL < clock.elapsed() {
            failed.print()?;
        }
        failures.push(failed.step.name);
    }
    table::print(&times(&finished, &waiting, clock.elapsed()));
    ensure!(failures.is_empty(), "these steps failed: {}", failures.join("; "));
    ensure!(waiting.is_empty(), "some steps need one that is not in the list");
    Ok(())
}

fn can_start(step: &Step, running: &[Running], finished: &[Finished]) -> bool {
    let has_passed = |name: &&str| finished.iter().any(|each| each.step.name == *name && each.passed);
    let width = match step.lane {
        Lane::Tests => thread::available_parallelism().map_or(1, usize::from),
        _ => 1,
    };
    let in_lane = running.iter().filter(|each| each.step.lane == step.lane).count();
    step.needs.iter().all(has_passed) && in_lane < width
}

impl<'a> Running<'a> {
    fn start(step: &'a Step, process: Command, clock: Instant) -> Result<Self> {
        let started = clock.elapsed();
        eprintln!("[{:4} s] started: {}", started.as_secs(), step.name);
        let mut process = if step.lane.has_deadlines() { process } else { with_low_priority(process) };
        let log = tempfile::tempfile()?;
        let process = process.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
        Ok(Self { step, process, log, started })
    }
}

/// Builds then take the time that tests leave over, and make none of them miss a deadline.
fn with_low_priority(process: Command) -> Command {
    let Some(nice) = which::which("nice").ok().filter(|_| cfg!(unix)) else { return process };
    let mut lowered = command(nice);
    lowered.args(["-n", "5"]).arg(process.get_program()).args(process.get_args());
    lowered
}

fn wait_for_one<'a>(running: &mut Vec<Running<'a>>, clock: Instant) -> Result<Finished<'a>> {
    // The system adds a child's time to this sum when we learn that it has ended.
    let time_before = processor_time_of_children();
    loop {
        for index in 0..running.len() {
            let Some(status) = running[index].process.try_wait()? else { continue };
            let Running { step, log, started, .. } = running.remove(index);
            let processor_time =
                processor_time_of_children().zip(time_before).map(|(now, before)| now - before);
            let ended = clock.elapsed();
            return Ok(Finished { step, passed: status.success(), log, started, ended, processor_time });
        }
        thread::sleep(POLLING_INTERVAL);
    }
}

#[cfg(unix)]
fn processor_time_of_children() -> Option<Duration> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).ok()?;
    let microseconds = (usage.user_time() + usage.system_time()).num_microseconds();
    Some(Duration::from_micros(microseconds.try_into().ok()?))
}

#[cfg(not(unix))]
fn processor_time_of_children() -> Option<Duration> {
    None
}

impl Finished<'_> {
    fn outcome(&self) -> &'static str {
        if self.passed { "passed" } else { "FAILED" }
    }

    fn print(&mut self) -> Result<()> {
        announce(format_args!("[{:4} s] {}: {}", self.ended.as_secs(), self.outcome(), self.step.name));
        self.log.rewind()?;
        io::copy(&mut self.log, &mut io::stdout())?;
        Ok(())
    }
}

fn times(finished: &[Finished], not_run: &[&Step], total: Duration) -> Vec<Vec<String>> {
    let seconds = |time: Duration| format!("{:.0}", time.as_secs_f64());
    let mut rows = vec![table::row(["step", "", "from, s", "to, s", "processor, s"])];
    for each in finished {
        let processor_time = each.processor_time.map(seconds).unwrap_or_default();
        rows.push(table::row([
            each.step.name,
            each.outcome(),
            &seconds(each.started),
            &seconds(each.ended),
            &processor_time,
        ]));
    }
    for step in not_run {
        rows.push(table::row([step.name, "not run", "", "", ""]));
    }
    let processor_time: Option<Duration> = finished.iter().map(|each| each.processor_time).sum();
    rows.push(table::row([
        "all",
        "",
        "0",
        &seconds(total),
        &processor_time.map(seconds).unwrap_or_default(),
    ]));
    rows
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    fn step(name: &'static str, lane: Lane, needs: &'static [&'static str]) -> Step {
        Step { name, lane, needs, parts: &[], work: |_| Ok(()) }
    }

    /// The outcome, and the order in which steps began and ended. The one called `bad` fails.
    fn trace(steps: &[Step]) -> (Result<()>, String) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let script = r#"printf '<%s' "$0" >> "$1"; sleep 0.1; printf '>' >> "$1"; test "$0" != bad"#;
        let outcome = run(&Vec::from_iter(steps), |step| {
            let mut shell = command("sh");
            shell.args(["-c", script, step.name]).arg(file.path());
            shell
        });
        (outcome, fs::read_to_string(file.path()).unwrap())
    }

    #[test]
    fn a_step_waits_for_its_lane_and_for_what_it_needs() {
        let steps =
            [step("a", Lane::Native, &[]), step("b", Lane::Native, &[]), step("c", Lane::Wasm, &["b"])];
        let (outcome, order) = trace(&steps);
        outcome.unwrap();
        assert_eq!(order, "<a><b><c>");
    }

    #[test]
    fn a_failure_fails_the_run_and_stops_only_what_needs_it() {
        let steps =
            [step("bad", Lane::Native, &[]), step("b", Lane::Wasm, &["bad"]), step("c", Lane::Native, &[])];
        let (outcome, order) = trace(&steps);
        assert_eq!(outcome.unwrap_err().to_string(), "these steps failed: bad");
        assert_eq!(order, "<bad><c>");
    }
}
