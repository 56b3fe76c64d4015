//! Aligned columns of text.

use console::{Alignment, measure_text_width, pad_str};
use fewbits_files::printable;

/// One very long name must not widen every row.
const MAX_WIDTH: usize = 80;

/// Lays out `rows` under the titles of the columns of `text`, which are flush left, and of `figures`, which follow
/// flush right. A row may lack its last cells.
pub fn table(text: &[&str], figures: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let titles: Vec<String> = text.iter().chain(figures).map(|&title| title.to_owned()).collect();
    let mut widths = vec![0; titles.len()];
    let mut lines = vec![titles];
    for row in rows {
        lines.push(row.iter().map(|cell| printable(cell)).collect());
    }
    for line in &lines {
        for (width, cell) in widths.iter_mut().zip(line) {
            *width = measure_text_width(cell).min(MAX_WIDTH).max(*width);
        }
    }

    let mut table = String::new();
    for line in &lines {
        let mut cells = Vec::new();
        for (column, (cell, &width)) in line.iter().zip(&widths).enumerate() {
            let alignment = if column < text.len() { Alignment::Left } else { Alignment::Right };
            cells.push(pad_str(cell, width, alignment, None));
        }
        table += cells.join("  ").trim_end();
        table.push('\n');
    }
    table
}
