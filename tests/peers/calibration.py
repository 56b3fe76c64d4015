"""Compare our files of a size, calibrated or not, with llama-quantize's with an importance matrix.

Prints a Markdown table, and fails if ours are out of bounds. FEWBITS names the command.
"""

import argparse
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import loss_chart
from divergence import default_texts
from llama import divergence_report, run, tool

# For each model: llama.cpp's presets, and the share of their loss that our best file may have.
GOALS = {
    "SmolLM2-135M-Instruct": {"iq4_nl": 0.50, "q4_k_m": 0.60},
    "gpt2": {"q3_k_m": 0.80, "q4_k_m": 0.80},
    "granite-4.0-350m": {"q3_k_m": 0.80, "q4_k_m": 0.65},
}
GOAL_OF_PRESETS = 0.90

# The windows of 512 tokens.
IMPORTANCE_WINDOWS = 16
WINDOWS = {"prose": 8, "code": 2, "German": 2}

GERMAN = Path(__file__).parents[2] / "node_modules/typescript/lib/de/diagnosticMessages.generated.json"
METHODS = ["llama.cpp", "preset", "size", "preset, calibrated", "size, calibrated"]


@dataclass
class Row:
    model: str
    preset: str
    megabytes: float
    # By method, on prose.
    divergences: dict[str, float]
    # Of our best file over theirs, on the other texts.
    ratios: list[float]

    def ratio(self, method: str) -> float:
        return self.divergences[method] / self.divergences["llama.cpp"]

    def holds(self) -> bool:
        return (
            self.ratio("size, calibrated") <= GOALS[self.model][self.preset]
            and self.ratio("preset, calibrated") <= GOAL_OF_PRESETS
            and self.ratio("size") < self.ratio("preset")
            and max(self.ratios) < 1
        )

    def __str__(self) -> str:
        cells = [
            self.model,
            f"`{self.preset}`",
            f"{self.megabytes:.1f}",
            f"{self.divergences['llama.cpp']:.4f}",
        ]
        cells += [f"{ratio:.2f}" for ratio in [*map(self.ratio, METHODS[1:]), *self.ratios]]
        return f"| {' | '.join(cells)} |"


class Experiment:
    """One model. What llama.cpp makes of it is kept in `folder`, and is not made again if it is there."""

    def __init__(self, model: Path, texts: dict[str, Path], for_importance: Path, folder: Path) -> None:
        self.model = model
        self.texts = texts
        self.folder = folder
        folder.mkdir(exist_ok=True)
        for scheme in ("f32", "f16"):
            self.convert(f"{scheme}.gguf", "--scheme", scheme)
        f16 = folder / "f16.gguf"
        for text in texts:
            if not (folder / f"{text}.logits").exists():
                tool("perplexity", "-m", f16, *self.options_for(text))
        if not (folder / "imatrix.gguf").exists():
            tool(
                "imatrix",
                "-m",
                f16,
                "-f",
                for_importance,
                *windows(IMPORTANCE_WINDOWS),
                "-o",
                folder / "imatrix.gguf",
            )

    def options_for(self, text: str) -> list[object]:
        return [
            "-f",
            self.texts[text],
            *windows(WINDOWS[text]),
            "--kl-divergence-base",
            self.folder / f"{text}.logits",
        ]

    def convert(self, name: str, *options: object) -> Path:
        run(os.environ["FEWBITS"], "quantize", self.model, "-o", self.folder / name, "--force", *options)
        return self.folder / name

    def measure(self, file: Path, text: str) -> float:
        report = divergence_report("-m", file, *self.options_for(text), "--threads", 1)
        return float(re.findall(r"Mean +KLD: +([\d.]+)", report)[0])

    def rows(self, presets: list[str]) -> list[Row]:
        self.convert("calibrated-{scheme}.gguf", "--scheme", ",".join(presets), "--calibrate")
        return [self.compare(preset) for preset in presets]

    def compare(self, preset: str) -> Row:
        theirs = self.folder / f"theirs-{preset}.gguf"
        if not theirs.exists():
            tool(
                "quantize",
                "--imatrix",
                self.folder / "imatrix.gguf",
                self.folder / "f32.gguf",
                theirs,
                preset,
            )
        size = theirs.stat().st_size
        best = self.convert(f"best-{preset}.gguf", "--size", size, "--calibrate")
        plain = self.convert("plain.gguf", "--scheme", preset)
        sized = self.convert("sized.gguf", "--size", min(size, plain.stat().st_size))
        files = [theirs, plain, sized, self.folder / f"calibrated-{preset}.gguf", best]
        others = list(WINDOWS)[1:]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            on_prose = pool.map(self.measure, files, ["prose"] * len(files))
            pairs = [pool.map(self.measure, [best, theirs], [text] * 2) for text in others]
        ratios = [ours / peers for ours, peers in pairs]
        row = Row(self.model.name, preset, size / 1e6, dict(zip(METHODS, on_prose, strict=True)), ratios)
        print(row, flush=True)
        return row


def windows(count: int) -> list[object]:
    return ["-c", 512, "-b", 512, "--chunks", count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument(
        "--texts", nargs="*", type=Path, help="one to evaluate on, and one for the importance matrix"
    )
    parser.add_argument("--chart", type=Path, help="also draw the loss against the size, as SVG")
    parser.add_argument(
        "--keep", type=Path, help="a folder for all files, so that another run on these texts is quicker"
    )
    arguments = parser.parse_args()

    titles = [
        "model",
        "at the size of",
        "MB",
        "KL of llama.cpp",
        *METHODS[1:],
        *(f"on {text}" for text in list(WINDOWS)[1:]),
    ]
    print(f"| {' | '.join(titles)} |\n| --- | --- |{' ---: |' * (len(titles) - 2)}")
    rows = []
    with TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        prose, for_importance = arguments.texts or default_texts(folder)
        (folder / "German.txt").write_text(
            "\n".join(json.loads(GERMAN.read_bytes()).values()), encoding="utf-8"
        )
        texts = {"prose": prose, "code": Path(argparse.__file__), "German": folder / "German.txt"}
        for model in arguments.models:
            rows += Experiment(model, texts, for_importance, folder / model.name).rows(
                list(GOALS[model.name])
            )
    if arguments.chart:
        arguments.chart.write_text(
            loss_chart.draw([(row.model, row.megabytes, row.divergences) for row in rows])
        )
    if not all(row.holds() for row in rows):
        sys.exit("a file loses more than it may")


if __name__ == "__main__":
    main()
