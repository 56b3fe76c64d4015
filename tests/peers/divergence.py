"""Compare our GGUF files with llama-quantize's: their size, and their KL divergence from the F16 model.

Prints a Markdown table, and fails if ours are out of bounds. FEWBITS names the command.
"""

import argparse
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from llama import divergence_report, run, tool

PRESETS = "q8_0 q6_k q5_k_m q5_k_s q5_1 q5_0 q4_k_m q4_k_s q4_1 q4_0 iq4_nl".split()
PRESETS += "iq4_xs q3_k_l q3_k_m q3_k_s q2_k".split()
PRESETS_WITH_IMPORTANCE = ["q4_k_m", "q4_0", "iq4_nl", "iq4_xs", "q3_k_m", "q2_k"]
WINDOWS = ["-c", "512", "-b", "512", "--chunks", "8"]

MAX_SIZE_DIFFERENCE = 0.005
MAX_RATIO = 1.10
MAX_MEAN_RATIO = 1.02


@dataclass
class Measurement:
    size: int
    divergence: float


@dataclass
class Row:
    model: str
    preset: str
    with_importance: bool
    ours: Measurement
    theirs: Measurement

    @property
    def ratio(self) -> float:
        return self.ours.divergence / self.theirs.divergence

    @property
    def size_difference(self) -> float:
        return self.ours.size / self.theirs.size - 1

    def __str__(self) -> str:
        return (
            f"| {self.model} | `{self.preset}{' --imatrix' * self.with_importance}` "
            f"| {self.ours.size / 1e6:.1f} | {self.size_difference:+.3%} "
            f"| {self.ours.divergence:.5f} | {self.theirs.divergence:.5f} | {self.ratio:.3f} |"
        )


class Experiment:
    """One model, with its logits in F16 and its importance matrix."""

    def __init__(self, model: Path, evaluation: Path, calibration: Path, folder: Path) -> None:
        self.model = model
        self.folder = folder
        self.source = folder / "f32.gguf"
        self.imatrix = folder / "imatrix.gguf"
        self.evaluate = ["-f", evaluation, *WINDOWS, "--kl-divergence-base", folder / "logits"]
        # From F32, llama-quantize starts with the very values that we start with.
        self.convert(self.source, "--scheme=f32")
        self.convert(folder / "f16.gguf", "--scheme=f16")
        tool("perplexity", "-m", folder / "f16.gguf", *self.evaluate)
        tool("imatrix", "-m", folder / "f16.gguf", "-f", calibration, *WINDOWS, "-o", self.imatrix)

    def convert(self, output: Path, *options: object) -> None:
        run(os.environ["FEWBITS"], "quantize", self.model, "-o", output, *options)

    def compare(self, preset: str, with_importance: bool) -> Row:
        options = ["--imatrix", self.imatrix] if with_importance else []
        with TemporaryDirectory(dir=self.folder) as folder:
            ours = Path(folder, "ours.gguf")
            theirs = Path(folder, "theirs.gguf")
            self.convert(ours, "--scheme", preset, *options)
            tool("quantize", *options, self.source, theirs, preset, 1)
            return Row(self.model.name, preset, with_importance, self.measure(ours), self.measure(theirs))

    def measure(self, file: Path) -> Measurement:
        report = divergence_report("-m", file, *self.evaluate, "--threads", 1)
        [mean] = re.findall(r"Mean +KLD: +([\d.]+)", report)
        return Measurement(file.stat().st_size, float(mean))


def default_texts(folder: Path) -> list[Path]:
    """Two chapters of the manual that comes with every Python."""
    chapters = {folder / f"{name}.txt": topics[name] for name in ("types", "compound")}
    for path, text in chapters.items():
        path.write_text(text, encoding="utf-8")
    return list(chapters)


def measure_all(models: list[Path], texts: list[Path]) -> list[Row]:
    presets = PRESETS + PRESETS_WITH_IMPORTANCE
    with_importance = [False] * len(PRESETS) + [True] * len(PRESETS_WITH_IMPORTANCE)
    rows = []
    for model in models:
        with TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
            evaluation, calibration = texts or default_texts(Path(folder))
            experiment = Experiment(model, evaluation, calibration, Path(folder))
            for row in pool.map(experiment.compare, presets, with_importance):
                print(row, flush=True)
                rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--texts", nargs="*", type=Path, help="one to evaluate on, and one to calibrate on")
    arguments = parser.parse_args()

    print("| model | preset | MB | against theirs | our KL | their KL | ratio |")
    print("| --- | --- |" + " ---: |" * 5)
    rows = measure_all(arguments.models, arguments.texts)
    passes = all(row.ratio <= MAX_RATIO and abs(row.size_difference) <= MAX_SIZE_DIFFERENCE for row in rows)
    for with_importance, label in ((False, "without"), (True, "with")):
        mean = geometric_mean(row.ratio for row in rows if row.with_importance == with_importance)
        print(f"\nGeometric mean of the ratios {label} importance: {mean:.3f}")
        passes &= mean <= MAX_MEAN_RATIO
    if not passes:
        sys.exit(
            f"a ratio is above {MAX_RATIO}, a mean above {MAX_MEAN_RATIO}, "
            f"or a size off by more than {MAX_SIZE_DIFFERENCE:.1%}"
        )


if __name__ == "__main__":
    main()
