//! The kernels' rates, and their table.

use serde::{Deserialize, Serialize};

use super::{Spread, figure};
use crate::harness::{Row, Target};
use crate::table::distinct;

const PEERS: [&str; 4] = ["bitsandbytes", "libggml", "FBGEMM", "OpenBLAS"];
pub const FBGEMM_WITHOUT_VNNI: &str = "FBGEMM without VNNI";
const MEMORY: &str = "memory";
/// The end of the name of a kernel's row with that input.
const BF16: &str = ", bf16";

#[derive(Serialize, Deserialize)]
pub struct Timing {
    kernel: String,
    /// In each call: GB/s of the `f32` side, or for a product GOP/s.
    rates: Vec<f64>,
}

#[derive(Serialize)]
pub struct Rates(pub Vec<Row<Timing>>);

impl Rates {
    fn spread(&self, kernel: &str, target: &Target) -> Option<Spread> {
        let row = self.0.iter().find(|row| row.result.kernel == kernel && row.target == *target)?;
        Some(Spread::of(&row.result.rates))
    }

    /// The rate of the fastest call, which a busy neighbour spoils least.
    pub fn best(&self, kernel: &str, target: &Target) -> Option<f64> {
        self.spread(kernel, target).map(|spread| spread.greatest)
    }

    /// Of one native thread: `read`, `write` or `copy`.
    pub fn limit(&self, name: &str) -> Option<f64> {
        self.best(name, &Target::native(MEMORY))
    }

    /// No kernel has two.
    pub fn peer(&self, kernel: &str) -> Option<(&'static str, f64)> {
        PEERS.into_iter().find_map(|peer| Some((peer, self.best(kernel, &Target::native(peer))?)))
    }

    fn ours(&self) -> impl DoubleEndedIterator<Item = &Row<Timing>> {
        let is_ours =
            |backend: &str| !PEERS.contains(&backend) && ![MEMORY, FBGEMM_WITHOUT_VNNI].contains(&backend);
        self.0.iter().filter(move |row| is_ours(&row.target.backend))
    }

    /// Those with `f32` input.
    pub fn kernels(&self) -> Vec<&str> {
        distinct(self.ours().map(|row| row.result.kernel.as_str()).filter(|kernel| !kernel.ends_with(BF16)))
    }

    /// The backend that this CPU would choose, with one thread. The harness times it last.
    pub fn chosen(&self, kernel: &str) -> Option<Target> {
        let row = self.ours().rfind(|row| row.result.kernel == kernel && !row.target.browser)?;
        Some(Target::native(&row.target.backend))
    }

    pub fn table(&self) -> Vec<Vec<String>> {
        let targets = distinct(self.ours().map(|row| &row.target));
        let titles = targets.iter().map(ToString::to_string).chain(["peer x1".to_owned()]);
        let mut table =
            vec![["GB/s of f32: best (median)".to_owned()].into_iter().chain(titles).collect::<Vec<_>>()];
        for kernel in
            self.kernels().into_iter().flat_map(|kernel| [kernel.to_owned(), format!("{kernel}{BF16}")])
        {
            let peer = self.peer(&kernel).map(|(peer, _)| Target::native(peer));
            let cell = |target: Option<&Target>| {
                let spread = self.spread(&kernel, target?)?;
                Some(format!("{} ({})", figure(spread.greatest), figure(spread.median)))
            };
            let cells: Vec<_> =
                targets.iter().map(|&target| cell(Some(target))).chain([cell(peer.as_ref())]).collect();
            if cells.iter().any(Option::is_some) {
                table.push(
                    [kernel].into_iter().chain(cells.into_iter().map(Option::unwrap_or_default)).collect(),
                );
            }
        }
        table
    }

    pub fn limits_table(&self) -> Vec<Vec<String>> {
        let rows = self.0.iter().filter(|row| row.target.backend == MEMORY).map(|row| {
            let Spread { least, median, greatest } = Spread::of(&row.result.rates);
            let name = format!("{}{}", if row.target.browser { "wasm " } else { "" }, row.result.kernel);
            vec![name, figure(greatest), figure(median), figure(least)]
        });
        [["limit of one thread, GB/s", "best", "median", "worst"].map(String::from).into()]
            .into_iter()
            .chain(rows)
            .collect()
    }
}
