//! Progress bars, which only a terminal sees.

use fewbits_files::{Phase, Progress, printable};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

const FOR_BYTES: &str = "{bar:30} {percent:>3}%  {decimal_bytes_per_sec}  {eta} left  {wide_msg}";
const FOR_OPERATIONS: &str = "{bar:30} {percent:>3}%  {eta} left  {wide_msg}";

/// A bar for the download at hand, and one for the work. Each is cleared when it is full or dropped.
#[derive(Default)]
pub struct Bars {
    screen: MultiProgress,
    download: Option<ProgressBar>,
    work: Option<ProgressBar>,
}

impl Bars {
    /// What takes the bars away while a line is printed.
    pub fn screen(&self) -> MultiProgress {
        self.screen.clone()
    }

    pub fn show(&mut self, progress: Progress<'_>) {
        let slot = if progress.phase == Phase::Downloading { &mut self.download } else { &mut self.work };
        if progress.done == progress.total {
            *slot = None;
            return;
        }
        let bar = slot.get_or_insert_with(|| self.screen.add(new_bar(progress)));
        bar.set_position(progress.done);
        bar.set_message(printable(progress.name));
    }
}

fn new_bar(start: Progress<'_>) -> ProgressBar {
    let template = if start.phase == Phase::Running { FOR_OPERATIONS } else { FOR_BYTES };
    let bar = ProgressBar::new(start.total)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
        .with_position(start.done);
    // What an earlier run has downloaded must not count towards the rate.
    bar.reset_eta();
    bar
}
