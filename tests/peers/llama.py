"""llama.cpp's programs and its library of block types, from the installation at LLAMA_PREFIX."""

import ctypes
import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]

TYPE_IDS = {
    "q8_0": 8,
    "q4_0": 2,
    "q4_1": 3,
    "q5_0": 6,
    "q5_1": 7,
    "iq4_nl": 20,
    "q4_k": 12,
    "q5_k": 13,
    "q6_k": 14,
    "q3_k": 11,
    "q2_k": 10,
    "iq4_xs": 23,
}


def completed(program: str | Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in (program, *arguments)]
    result = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} failed:\n{result.stdout[-2000:]}{result.stderr[-4000:]}")
    return result


def run(program: str | Path, *arguments: object) -> str:
    """Return what a program prints, on both streams if it fails."""
    return completed(program, *arguments).stdout


def path_of(name: str) -> Path:
    return Path(os.environ["LLAMA_PREFIX"], "bin", f"llama-{name}")


def tool(name: str, *arguments: object) -> str:
    return run(path_of(name), *arguments)


def divergence_report(*arguments: object) -> str:
    """llama-perplexity sometimes ends before its thread for the log has printed the summary."""
    for _ in range(10):
        report = tool("perplexity", *arguments, "--kl-divergence")
        if "Same top p:" in report:
            return report
    raise RuntimeError(f"llama-perplexity printed no summary:\n{report[-2000:]}")


def log_of(name: str, *arguments: object) -> str:
    return completed(path_of(name), *arguments).stderr


@cache
def library() -> ctypes.CDLL:
    ggml = ctypes.CDLL(str(min(Path(os.environ["LLAMA_PREFIX"], "lib").glob("libggml-base.*"))))
    ggml.ggml_row_size.restype = ctypes.c_size_t
    return ggml


def packed_size(kind: str, values: int) -> int:
    return int(library().ggml_row_size(TYPE_IDS[kind], ctypes.c_int64(values)))


def encode(kind: str, matrix: Floats, importance: Floats | None = None, into: Bytes | None = None) -> Bytes:
    packed = np.zeros(packed_size(kind, matrix.size), np.uint8) if into is None else into
    first = ctypes.c_int64(0)
    rows, columns = map(ctypes.c_int64, matrix.shape)
    weights = None if importance is None else importance.ctypes
    library().ggml_quantize_chunk(TYPE_IDS[kind], matrix.ctypes, packed.ctypes, first, rows, columns, weights)
    return packed


def decode(kind: str, packed: Bytes, into: Floats) -> Floats:
    decoder = library()[f"dequantize_row_{kind.replace('_k', '_K')}"]
    decoder(packed.ctypes, into.ctypes, ctypes.c_int64(into.size))
    return into
