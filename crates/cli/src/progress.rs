//! Progress bars, which only a terminal sees.

use fewbits_files::{Phase, Progress, printable};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

const FOR_BYTES: &str = "{bar:30} {percent:>3}%  {decimal_bytes_per_sec}  {eta} left  {wide_msg}";
const FOR_OPERATIONS: &str = "{bar:30} {percent:>3}%  {eta} left  {wide_msg}";

/// A bar for each download, and one for the conversion. Each is cleared when it is full or dropped.
#[derive(Default)]
pub struct Bars {
    screen: MultiProgress,
    current: Option<ProgressBar>,
}

impl Bars {
    /// What takes the bar away while a line is printed.
    pub fn screen(&self) -> MultiProgress {
        self.screen.clone()
    }

    pub fn show(&mut self, progress: Progress<'_>) {
        if progress.done == progress.total {
            self.current = None;
            return;
        }
        let bar = self.current.get_or_insert_with(|| self.screen.add(new_bar(progress)));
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
