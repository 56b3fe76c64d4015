"""`encoders.py FOLDER` prints what an encoder in ONNX loses in each scheme, and what its vectors lose.

FEWBITS names the command.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from safetensors.numpy import load_file
from tokenizers import Tokenizer

Matrix = npt.NDArray[np.float32]

QUERIES = 200


def sentences() -> list[str]:
    return (Path(__file__).parent.parent / "support/sentences.txt").read_text().splitlines()


def embed(folder: Path, graph: Path, texts: list[str]) -> Matrix:
    """The mean over each text's tokens, of length 1. One at a time, since `int8` scales a whole batch."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    session = onnxruntime.InferenceSession(graph)
    means = []
    for text in texts:
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        means.append(session.run(None, inputs)[0][0].mean(axis=0))
    return unit(np.array(means))


def unit(vectors: Matrix) -> Matrix:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def cosines(expected: Matrix, actual: Matrix) -> Matrix:
    return np.asarray(np.sum(expected * actual, axis=1))


def fewbits(*arguments: str | Path) -> None:
    subprocess.run([os.environ["FEWBITS"], *arguments, "--force"], check=True, capture_output=True)


def encoder_rows(folder: Path, scratch: Path) -> list[list[str]]:
    source = folder / "onnx/model.onnx"
    files = {"the source": source, "model_quantized.onnx": folder / "onnx/model_quantized.onnx"}
    peer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    peer.process()
    files["ONNX Runtime, 4 bits"] = scratch / "peer.onnx"
    peer.model.save_model_to_file(str(scratch / "peer.onnx"))
    for scheme in ("nbits8", "int8", "nbits4", "nf4"):
        files[scheme] = scratch / f"{scheme}.onnx"
        fewbits("quantize", folder, "--scheme", scheme, "-o", files[scheme])

    expected = embed(folder, source, sentences())
    rows = [["encoder", "MB", "gzipped", "mean cosine", "least"]]
    for name, path in files.items():
        sizes = [path.stat().st_size, len(gzip.compress(path.read_bytes(), compresslevel=6))]
        found = cosines(expected, embed(folder, path, sentences()))
        rows.append(
            [name, *(f"{size / 1e6:.2f}" for size in sizes), f"{found.mean():.4f}", f"{found.min():.4f}"]
        )
    return rows


def vector_rows(folder: Path, scratch: Path) -> list[list[str]]:
    """Sentences of Python's manual, of which some are the queries."""
    found = re.split(r"(?<=[.:])\s", " ".join(" ".join(topics.values()).split()))
    texts = sorted({text for text in found if 20 < len(text) < 300})
    vectors = np.random.default_rng(1).permutation(embed(folder, folder / "onnx/model.onnx", texts))
    queries, vectors = vectors[:QUERIES], vectors[QUERIES:]
    np.save(scratch / "vectors.npy", vectors)
    wanted = np.argsort(-queries @ vectors.T)[:, :10]

    rows = [[f"{len(vectors)} vectors", "bytes each", "top ten", "top ten among the first 50"]]
    for scheme in ("embedding8", "embedding4", "embedding2", "feedback1"):
        fewbits("quantize", scratch / "vectors.npy", "--scheme", scheme, "-o", scratch / "packed.safetensors")
        fewbits("dequantize", scratch / "packed.safetensors", "-o", scratch / "decoded.safetensors")
        order = np.argsort(-queries @ unit(load_file(scratch / "decoded.safetensors")["values"]).T)
        shares = [
            np.mean([np.isin(best, ours[:count]) for best, ours in zip(wanted, order, strict=True)])
            for count in (10, 50)
        ]
        size = load_file(scratch / "packed.safetensors")["values"].shape[1]
        rows.append([scheme, str(size), *(f"{share:.3f}" for share in shares)])
    return rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(json.dumps([rows(Path(sys.argv[1]), Path(temporary)) for rows in (encoder_rows, vector_rows)]))
