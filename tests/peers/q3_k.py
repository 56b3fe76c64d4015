"""Record what libggml makes of Q3_K, for the core's tests. Run it to write the file anew."""

from pathlib import Path

import llama
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

FILE = Path(__file__).parents[2] / "crates/core/tests/schemes/q3_k.safetensors"
ROWS = 16
COLUMNS = 768
BLOCK_VALUES = 256


def decode(blocks: llama.Bytes) -> llama.Floats:
    count = blocks.size // llama.packed_size("q3_k", BLOCK_VALUES)
    return llama.decode("q3_k", blocks, np.empty(count * BLOCK_VALUES, np.float32))


def record() -> dict[str, NDArray[np.generic]]:
    random = np.random.default_rng(5)
    # With heavier tails than normal ones, as real weights have.
    values = (0.02 * random.standard_t(5, (ROWS, COLUMNS))).astype(np.float16)
    importance = random.lognormal(0, 1, COLUMNS).astype(np.float32)
    # Arbitrary bytes, with steps that are ordinary, negative, zero, subnormal and the largest.
    steps = np.array([0.0123, -3.7, 0.0, -0.0, 3e-6, -6e-8, 65504], "<f2")
    blocks = random.integers(0, 256, (len(steps), llama.packed_size("q3_k", BLOCK_VALUES)), np.uint8)
    blocks[:, -2:] = steps.view(np.uint8).reshape(-1, 2)
    return {
        "values": values,
        "importance": importance,
        "plain": llama.encode("q3_k", values.astype(np.float32)),
        "weighted": llama.encode("q3_k", values.astype(np.float32), importance),
        "blocks": blocks,
        "decoded": decode(blocks),
    }


if __name__ == "__main__":
    save_file(record(), FILE)
