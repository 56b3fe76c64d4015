"""Time the CPU kernels of bitsandbytes, libggml, FBGEMM and OpenBLAS on one thread, as JSON.

The arguments are texts joined by `|`, one of which a kernel's name must contain, and a file of
4096 x 4096 little-endian f32 values. Each call of bitsandbytes and of FBGEMM, which is reached through
PyTorch, allocates its result, as it does for their users; freeing it is not timed.
"""

import json
import logging
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import TYPE_CHECKING

import llama
import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

SIZE = 4096
ROUNDS = 24
# A call of over half a second evens out a busy moment by itself, so it takes part in one round of six.
SLOW_RATE = 4 * SIZE * SIZE / 0.5 / 1e9
SLOW_PERIOD = 6
PRODUCT = (4096, 1024, 512)

Kernels = Iterator[tuple[str, Callable[[], object]]]


def libggml(path: str) -> Kernels:
    matrix = np.fromfile(path, np.float32).reshape(SIZE, SIZE)
    decoded = np.ones_like(matrix)
    for kind in llama.TYPE_IDS:
        packed = np.ones(llama.packed_size(kind, matrix.size), np.uint8)
        yield f"{kind} encode", partial(llama.encode, kind, matrix, into=packed)
        yield f"{kind} decode", partial(llama.decode, kind, packed, decoded)


def openblas(path: str) -> Kernels:
    """NumPy's wheels multiply through its sgemm."""
    rows, terms, columns = PRODUCT
    values = np.fromfile(path, np.float32, (rows + columns) * terms)
    left, right = values[: rows * terms].reshape(rows, terms), values[rows * terms :].reshape(terms, columns)
    yield "f32 product", partial(np.matmul, left, right, out=np.ones((rows, columns), np.float32))


def tensor(path: str) -> "Tensor":
    import torch

    torch.set_num_threads(1)
    return torch.from_file(path, size=SIZE * SIZE, dtype=torch.float32).clone().view(SIZE, SIZE)


def bitsandbytes(path: str) -> Kernels:
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    from bitsandbytes import functional

    matrix = tensor(path)
    for table in ("nf4", "fp4"):
        encode = partial(functional.quantize_4bit, matrix, blocksize=64, quant_type=table)
        yield f"{table} encode", encode
        yield f"{table} decode", partial(functional.dequantize_4bit, *encode())
    encode = partial(functional.quantize_blockwise, matrix, blocksize=4096)
    yield "blockwise8 encode", encode
    yield "blockwise8 decode", partial(functional.dequantize_blockwise, *encode())


def fbgemm(path: str) -> Kernels:
    import torch

    if "fbgemm" not in torch.backends.quantized.supported_engines:
        return
    torch.backends.quantized.engine = "fbgemm"
    matrix = tensor(path)
    ops = torch.ops.quantized
    scales = matrix.abs().amax(dim=1).double() / 127
    yield "affine encode", partial(torch.quantize_per_tensor, matrix, float(scales.max()), 128, torch.quint8)
    for bits, name in {2: "2bit", 4: "4bit", 8: "byte"}.items():
        yield f"embedding{bits} encode", partial(getattr(ops, f"embedding_bag_{name}_prepack"), matrix)
    weights = torch.quantize_per_channel(matrix, scales, torch.zeros(SIZE, dtype=torch.int64), 0, torch.qint8)
    packed = ops.linear_prepack(weights, None)
    for rows in (1, 64, 512):
        yield f"Linear, M = {rows}", partial(ops.linear_dynamic, matrix[:rows], packed, False)


def rates(kernel: str, call: Callable[[], object]) -> list[float]:
    """Return billions a second of f32 bytes, or of a product's operations, in one call or more."""
    work = SIZE * SIZE * (2 * int(kernel.split()[-1]) if kernel.startswith("Linear") else 4)
    if kernel == "f32 product":
        work = 2 * prod(PRODUCT)
    times: list[float] = []
    while not times or (len(times) < 5 and sum(times) < 0.015):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        del result
    return [work / seconds / 1e9 for seconds in times]


def main(only: str, path: str) -> None:
    # These are read on import. Left online, bitsandbytes downloads a kernel that is not timed here.
    os.environ.update(OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")
    warnings.filterwarnings("ignore", message=".*deprecated.*")
    # FBGEMM settles its instruction set once in a process, so this script calls itself for the other one.
    limited = "FBGEMM_ENABLE_INSTRUCTIONS" in os.environ
    peers = {"bitsandbytes": bitsandbytes, "libggml": libggml, "FBGEMM": fbgemm, "OpenBLAS": openblas}
    calls = [
        (name, kernel, call)
        for name, peer in ({"FBGEMM without VNNI": fbgemm} if limited else peers).items()
        for kernel, call in peer(path)
        if any(text in kernel for text in only.split("|"))
    ]
    # In rounds, as our kernels are, so that a busy moment of the machine spoils no row.
    taken: list[list[float]] = [[] for _ in calls]
    for index in range(ROUNDS):
        for (_, kernel, call), own in zip(calls, taken, strict=True):
            if index % SLOW_PERIOD == 0 or max(own) > SLOW_RATE:
                own.extend(rates(kernel, call))
    timings = [
        {"kernel": kernel, "backend": name, "threads": 1, "rates": own}
        for (name, kernel, _), own in zip(calls, taken, strict=True)
    ]
    if not limited:
        environment = {**os.environ, "FBGEMM_ENABLE_INSTRUCTIONS": "AVX512"}
        timings += json.loads(subprocess.check_output([sys.executable, *sys.argv], env=environment))
    json.dump(timings, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
