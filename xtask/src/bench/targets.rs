//! The speeds that we mean to reach, each a ratio within one run. A row that is missed fails nothing.

use super::jobs::{ADAPTED, Jobs, MIXTURE, PLAIN, SET, SET_APART, USUAL, WITH_ADAPTER, generated};
use super::rates::{FBGEMM_WITHOUT_VNNI, Rates};
use super::real::{COMMAND, FROM_THE_HUB, GRANITE, LIMIT, LLAMA, PAGE, QUICK_SCHEMES, SMOLLM2, job};
use super::{Results, figure};
use crate::harness::Target;

/// Kernels whose time goes into arithmetic, so that a second thread should nearly halve it.
const COMPUTE_BOUND: [&str; 6] =
    ["blockwise8 encode", "iq4_nl encode", "q4_k encode", "q5_k encode", "q6_k encode", "Linear, M = 512"];

/// A multiple of the kernel's peer, or a share of a memory limit.
#[derive(Clone, Copy)]
enum Goal {
    Peer(f64),
    Limit(f64, &'static str),
}

fn goal(kernel: &str) -> Option<Goal> {
    let starts = |names: &[&str]| names.iter().any(|name| kernel.starts_with(name));
    Some(match kernel {
        _ if kernel.ends_with("decode") => Goal::Limit(0.7, "write"),
        _ if kernel.contains("stochastic") => Goal::Limit(0.25, "read"),
        _ if starts(&["blockwise8"]) => Goal::Peer(20.0),
        _ if starts(&["nf4", "fp4"]) => Goal::Peer(100.0),
        _ if starts(&["rowwise"]) => Goal::Limit(0.5, "read"),
        _ if starts(&["feedback"]) => Goal::Limit(0.15, "read"),
        _ if starts(&["fake"]) => Goal::Limit(0.8, "copy"),
        _ if starts(&["affine encode", "embedding", "Linear"]) => Goal::Peer(1.0),
        "f32 product" => Goal::Peer(0.45),
        _ if starts(&["q4_0", "q8_0"]) => Goal::Peer(5.0),
        _ if starts(&["q4_k", "q5_k", "q6_k"]) => Goal::Peer(15.0),
        _ if starts(&["iq4"]) => Goal::Peer(40.0),
        _ if starts(&["q2_k", "q3_k"]) => Goal::Peer(10.0),
        _ => return None,
    })
}

/// A rate to compare with, and its name.
type Base = (&'static str, f64);

impl Goal {
    /// The factor, and what it multiplies.
    fn resolve(self, rates: &Rates, kernel: &str) -> Option<(f64, Base)> {
        match self {
            Self::Limit(share, limit) => Some((share, (limit, rates.limit(limit)?))),
            Self::Peer(factor) => {
                let peer = rates.peer(kernel)?;
                let read = rates.limit("read")?;
                // Memory speeds differ fivefold between machines, and no multiple of a slow peer outruns them.
                let capped = factor > 1.0 && factor * peer.1 > 0.6 * read;
                Some(if capped { (0.6, ("read", read)) } else { (factor, peer) })
            }
        }
    }
}

fn verdict(holds: bool) -> String {
    if holds { "holds" } else { "MISSED" }.to_owned()
}

/// The target, what was measured, and the verdict.
pub fn at_least(rate: Option<f64>, goal: Option<(f64, Base)>) -> [String; 3] {
    let Some((rate, (factor, (name, base)))) = rate.zip(goal) else {
        return ["", "", "skipped"].map(String::from);
    };
    let name =
        if ["read", "write", "copy"].contains(&name) { format!("{name} limit") } else { name.to_owned() };
    [format!("{} × {name}", figure(factor)), figure(rate / base), verdict(rate >= factor * base)]
}

pub fn at_most(measured: Option<f64>, limit: f64, unit: &str) -> [String; 3] {
    let Some(measured) = measured else { return ["", "", "skipped"].map(String::from) };
    [format!("at most {limit} {unit}"), figure(measured), verdict(measured <= limit)]
}

type Rows = Vec<(String, [String; 3])>;

fn native(rates: &Rates, rows: &mut Rows) {
    for (kernel, goal) in rates.kernels().into_iter().filter_map(|kernel| Some((kernel, goal(kernel)?))) {
        let chosen = rates.chosen(kernel);
        let goal = goal.resolve(rates, kernel);
        let is_product = kernel.starts_with("Linear");
        let targets = ["avx512vnni", "avx512", "avx2", "neon"].map(Target::native);
        for (target, rate) in targets.iter().filter_map(|target| Some((target, rates.best(kernel, target)?)))
        {
            let goal = match target.backend.as_str() {
                // Its peer has only the instructions that this CPU has.
                "avx2" if kernel == "f32 product" && chosen.as_ref() == Some(target) => goal,
                "avx2" => goal.map(|(factor, base)| (factor * if is_product { 0.2 } else { 0.4 }, base)),
                "avx512" if is_product => {
                    let peer = rates.best(kernel, &Target::native(FBGEMM_WITHOUT_VNNI));
                    peer.map(|rate| (0.6, (FBGEMM_WITHOUT_VNNI, rate)))
                }
                _ if chosen.as_ref() == Some(target) => goal,
                _ => continue,
            };
            rows.push((format!("{kernel}, {}", target.backend), at_least(Some(rate), goal)));
        }
    }
}

fn threads_and_browser(rates: &Rates, rows: &mut Rows) {
    let simd128 = Target { browser: true, ..Target::native("simd128") };
    for kernel in COMPUTE_BOUND {
        for one in rates.chosen(kernel).into_iter().flat_map(|native| [native, simd128.clone()]) {
            let two = Target { threads: 2, ..one.clone() };
            let goal = rates.best(kernel, &one).map(|rate| (1.7, ("one thread", rate)));
            rows.push((format!("{kernel}, {two}"), at_least(rates.best(kernel, &two), goal)));
        }
    }
    for (kernel, factor) in [("blockwise8 encode", 2.0), ("nf4 encode", 20.0), ("q4_k encode", 4.0)] {
        if let Some(rate) = rates.best(kernel, &simd128) {
            let goal = rates.peer(kernel).map(|peer| (factor, peer));
            rows.push((format!("{kernel}, {simd128}"), at_least(Some(rate), goal)));
        }
    }
}

fn real_jobs(jobs: &Jobs, rows: &mut Rows) {
    let seconds = |model, work: &str| jobs.seconds(&job(model, work));
    let faster = |model, work, factor, peer: &'static str| {
        let goal = seconds(model, peer).map(|seconds| (factor, (peer, seconds.recip())));
        (job(model, work), at_least(seconds(model, work).map(f64::recip), goal))
    };
    for (model, command, page) in [(SMOLLM2, 8.0, 2.0), (GRANITE, 15.0, 4.0)] {
        rows.extend([faster(model, COMMAND, command, LLAMA), faster(model, PAGE, page, LLAMA)]);
        for (scheme, _) in QUICK_SCHEMES {
            let share = seconds(model, scheme)
                .zip(seconds(model, &job(scheme, LIMIT)))
                .map(|(own, limit)| own / limit);
            rows.push((job(model, scheme), at_most(share, 1.25, "× the I/O limit")));
        }
    }
    let [download, ours @ ..] = FROM_THE_HUB;
    rows.extend(ours.map(|work| faster(SMOLLM2, work, 3.0, download)));
}

fn whole_jobs(jobs: &Jobs, rows: &mut Rows) {
    for (kind, usual) in USUAL {
        let [small, large] = [usual, 10 * usual].map(|count| generated(kind, count));
        let growth =
            |figure: fn(&Jobs, &str) -> Option<f64>| Some(figure(jobs, &large)? / figure(jobs, &small)?);
        let memory = if kind == "megabytes" { 1.1 } else { 11.0 };
        rows.push((format!("ten times the {kind}: time"), at_most(growth(Jobs::seconds), 11.0, "×")));
        rows.push((format!("ten times the {kind}: memory"), at_most(growth(Jobs::mebibytes), memory, "×")));
    }
    for ((kind, megabytes), limit) in [(MIXTURE, 1.3), (ADAPTED, 1.5)] {
        let [own, plain] = [kind, "megabytes"].map(|kind| jobs.seconds(&generated(kind, megabytes)));
        let slowdown = own.zip(plain).map(|(own, plain)| own / plain);
        rows.push((format!("{kind}, against a plain model: time"), at_most(slowdown, limit, "×")));
    }
    for (job, other, called, limit) in
        [(WITH_ADAPTER, PLAIN, "the plain job", 1.5), (SET, SET_APART, "three jobs", 1.0)]
    {
        let share = jobs.seconds(job).zip(jobs.seconds(other)).map(|(own, other)| own / other);
        rows.push((format!("{job}, against {called}"), at_most(share, limit, "×")));
    }
    for &(module, kilobytes) in &jobs.modules {
        rows.push((
            format!("the module `{module}`, gzipped"),
            at_most(Some(kilobytes), crate::web::MODULE_LIMIT_KILOBYTES, "kB"),
        ));
    }
}

pub fn table(results: &Results) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    native(&results.kernels, &mut rows);
    threads_and_browser(&results.kernels, &mut rows);
    if results.jobs.seconds(PLAIN).is_some() {
        real_jobs(&results.jobs, &mut rows);
        whole_jobs(&results.jobs, &mut rows);
    }
    titled(rows)
}

pub fn titled(rows: Rows) -> Vec<Vec<String>> {
    let titles = ("work".to_owned(), ["target", "measured", ""].map(String::from));
    [titles].into_iter().chain(rows).map(|(work, cells)| [work].into_iter().chain(cells).collect()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn nf4_row(ours: f64, theirs: f64) -> Vec<String> {
        let rows = [("read", "memory", 20.0), ("nf4 encode", "avx512", ours), ("nf4 encode", "bitsandbytes", theirs)]
            .map(|(kernel, backend, rate)| json!({"kernel": kernel, "backend": backend, "threads": 1, "rates": [rate]}));
        let kernels = Rates(serde_json::from_value(json!(rows)).unwrap());
        table(&Results { kernels, jobs: Jobs::default() }).remove(1).split_off(1)
    }

    #[test]
    fn a_multiple_of_a_peer_is_capped_by_the_read_limit() {
        assert_eq!(nf4_row(9.0, 0.1), ["100 × bitsandbytes", "90.0", "MISSED"]);
        assert_eq!(nf4_row(13.0, 0.2), ["0.60 × read limit", "0.65", "holds"]);
    }
}
