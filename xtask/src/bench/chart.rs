//! A picture of the encoders beside their peers, on a logarithmic axis.

use super::figure;
use super::rates::Rates;
use crate::harness::Target;

const SERIES: [(&str, &str); 3] =
    [("the peer, native", "#8b949e"), ("fewbits in Chromium", "#e8850c"), ("fewbits, native", "#2f6fed")];
const DECADES: [f64; 5] = [0.01, 0.1, 1.0, 10.0, 100.0];
const TOP: usize = 56;
const ROW_HEIGHT: usize = 24;

fn x(rate: f64) -> f64 {
    (200.0 + 130.0 * (rate / DECADES[0]).log10()).round()
}

pub fn draw(rates: &Rates) -> String {
    let simd128 = Target { browser: true, ..Target::native("simd128") };
    let rows = rates.kernels().into_iter().filter_map(|kernel| {
        let scheme = kernel.strip_suffix(" encode")?;
        let (peer, theirs) = rates.peer(kernel)?;
        let ours = rates.best(kernel, &rates.chosen(kernel)?)?;
        Some((format!("{scheme} ({peer})"), [theirs, rates.best(kernel, &simd128)?, ours]))
    });
    let rows: Vec<_> = rows.collect();
    let bottom = TOP + ROW_HEIGHT * rows.len();
    let height = bottom + 44;

    let mut parts = vec![format!(r##"<rect width="780" height="{height}" rx="6" fill="#fff"/>"##)];
    let dot =
        |x: f64, y: usize, colour: &str| format!(r#"<circle cx="{x}" cy="{y}" r="5" fill="{colour}"/>"#);
    let text = |x: f64, y: usize, anchor: &str, text: &str| {
        format!(r#"<text x="{x}" y="{y}" dy="4" text-anchor="{anchor}">{text}</text>"#)
    };
    for (left, (name, colour)) in [200.0, 370.0, 560.0].into_iter().zip(SERIES) {
        parts.extend([dot(left, 20, colour), text(left + 12.0, 20, "start", name)]);
    }
    for decade in DECADES {
        parts.push(format!(r##"<path d="M{} {}V{}" stroke="#e3e6ea"/>"##, x(decade), TOP - 14, bottom - 10));
        parts.push(text(x(decade), bottom, "middle", &decade.to_string()));
    }
    parts.push(text(x(1.0), bottom + 22, "middle", "GB/s of f32 encoded on one thread"));
    for (y, (name, rates)) in (TOP..).step_by(ROW_HEIGHT).zip(rows) {
        let [theirs, _, ours] = rates;
        parts.push(text(185.0, y, "end", &name));
        parts.push(format!(r##"<path d="M{} {y}H{}" stroke="#c5cbd3"/>"##, x(theirs), x(ours)));
        parts.extend(rates.into_iter().zip(SERIES).map(|(rate, (_, colour))| dot(x(rate), y, colour)));
        parts.push(text(x(ours.max(theirs)) + 12.0, y, "start", &format!("{} ×", figure(ours / theirs))));
    }
    let size = format!(r#"viewBox="0 0 780 {height}" font-family="sans-serif" font-size="13""#);
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {size}>\n{}\n</svg>\n", parts.join("\n"))
}
