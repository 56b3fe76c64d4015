"""The file that the core's tests hold Q3_K against is what the installed libggml gives."""

import llama
import numpy as np
import pytest
import q3_k
from safetensors.numpy import load_file


@pytest.fixture(scope="module")
def recorded():
    return load_file(q3_k.FILE)


def test_the_recorded_values_are_those_of_libggml(recorded):
    decoded = q3_k.decode(recorded["blocks"])
    assert np.array_equal(decoded.view(np.uint32), recorded["decoded"].view(np.uint32))


@pytest.mark.parametrize("name", ["plain", "weighted"])
def test_the_recorded_blocks_have_the_error_of_libggml(recorded, name):
    """Their bytes may differ, because libggml's search depends on how it was compiled."""
    values = recorded["values"].astype(np.float32)
    importance = recorded["importance"] if name == "weighted" else None

    def error(blocks):
        squares = (q3_k.decode(blocks).reshape(values.shape) - values) ** 2
        return np.sum(squares if importance is None else squares * importance)

    assert error(recorded[name]) == pytest.approx(error(llama.encode("q3_k", values, importance)), rel=1e-3)
