"""Draws KL divergence against size, with a panel for each model."""

from math import log

# A model, a size in MB, and the divergence by method.
Point = tuple[str, float, dict[str, float]]

SERIES = {
    "llama.cpp": ("llama.cpp with an importance matrix", "#8a9490"),
    "size": ("fewbits --size", "#d08a1d"),
    "size, calibrated": ("fewbits --size --calibrate", "#14967f"),
}
TICKS = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
LEFT, TOP, BOTTOM, PANEL, MARGIN = 64, 60, 300, 220, 44


def height_of(divergence: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * log(divergence / TICKS[0]) / log(TICKS[-1] / TICKS[0]), 1)


def label(x: float, y: float, text: str, anchor: str = "middle", colour: str = "#58635f") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{text}</text>'


def panel(left: float, points: list[Point]) -> list[str]:
    sizes = [size for _, size, _ in points]
    xs = [
        round(left + MARGIN + (PANEL - 2 * MARGIN) * (size - min(sizes)) / (max(sizes) - min(sizes)), 1)
        for size in sizes
    ]
    marks = [label(left + PANEL / 2, BOTTOM + 40, points[0][0], colour="#1a211f")]
    marks += [label(x, BOTTOM + 18, f"{size:.0f} MB") for x, size in zip(xs, sizes, strict=True)]
    for method, (_, colour) in SERIES.items():
        places = [(x, height_of(losses[method])) for x, (_, _, losses) in zip(xs, points, strict=True)]
        line = " ".join(f"{x},{y}" for x, y in places)
        marks.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        marks += [f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>' for x, y in places]
    return marks


def draw(points: list[Point]) -> str:
    models = list(dict.fromkeys(model for model, _, _ in points))
    width = LEFT + PANEL * len(models) + 10
    marks = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        label(12, 20, "KL divergence; lower is better", "start", "#1a211f"),
    ]
    for tick in TICKS:
        marks.append(f'<path d="M{LEFT} {height_of(tick)}H{width - 10}" stroke="#e2e6e4"/>')
        marks.append(label(LEFT - 8, height_of(tick) + 4, str(tick), "end"))
    for index, (name, colour) in enumerate(SERIES.values()):
        marks.append(label(LEFT + PANEL * (index + 0.5), 44, f"● {name}", colour=colour))
    for index, model in enumerate(models):
        marks += panel(LEFT + PANEL * index, [point for point in points if point[0] == model])
    frame = f'viewBox="0 0 {width} {BOTTOM + 52}" font-family="sans-serif" font-size="13"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>'
    return "\n".join([start, *marks, "</svg>\n"])
