"""Time the CPU kernels of bitsandbytes and libggml on one thread, and print the rates as JSON.

The argument is a file of 4096 x 4096 little-endian f32 values. Each call of bitsandbytes
allocates its result, as it does for the library's users; freeing it is not timed.
"""

import json
import logging
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import llama
import numpy as np

SIZE = 4096
REPEATS = 5

Kernels = Iterator[tuple[str, Callable[[], object]]]


def libggml(path: str) -> Kernels:
    matrix = np.fromfile(path, np.float32).reshape(SIZE, SIZE)
    decoded = np.ones_like(matrix)
    for kind in llama.TYPE_IDS:
        packed = np.ones(llama.packed_size(kind, matrix.size), np.uint8)
        yield f"{kind} encode", partial(llama.encode, kind, matrix, into=packed)
        yield f"{kind} decode", partial(llama.decode, kind, packed, decoded)


def bitsandbytes(path: str) -> Kernels:
    # Both are read on import. Left online, bitsandbytes downloads a kernel that is not timed here.
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["HF_HUB_OFFLINE"] = "1"
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    import torch
    from bitsandbytes import functional

    torch.set_num_threads(1)
    matrix = torch.from_file(path, size=SIZE * SIZE, dtype=torch.float32).clone().view(SIZE, SIZE)
    for table in ("nf4", "fp4"):
        encode = partial(functional.quantize_4bit, matrix, blocksize=64, quant_type=table)
        yield f"{table} encode", encode
        yield f"{table} decode", partial(functional.dequantize_4bit, *encode())
    encode = partial(functional.quantize_blockwise, matrix, blocksize=4096)
    yield "blockwise8 encode", encode
    yield "blockwise8 decode", partial(functional.dequantize_blockwise, *encode())


def gigabytes_per_second(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    del result
    return 4 * SIZE * SIZE / seconds / 1e9


def timing(peer: str, kernel: str, call: Callable[[], object]) -> dict[str, object]:
    rates = [gigabytes_per_second(call) for _ in range(REPEATS)]
    return {
        "kernel": kernel,
        "backend": peer,
        "threads": 1,
        "best": max(rates),
        "median": statistics.median(rates),
    }


if __name__ == "__main__":
    peers = (bitsandbytes, libggml)
    json.dump([timing(peer.__name__, *kernel) for peer in peers for kernel in peer(sys.argv[1])], sys.stdout)
