"""Our own forward pass, and what calibration must leave of a model."""

import json
import os
from pathlib import Path

import llama
import numpy as np
import torch


def error_of_logits(file, model, tokens):
    """The largest difference from transformers', over all tokens."""
    example = Path(os.environ["FEWBITS"]).parent / "examples/logits"
    ours = np.array(json.loads(llama.run(example, file, *tokens)))
    with torch.no_grad():
        expected = model(input_ids=torch.tensor(tokens)[None].long()).logits[0].numpy()
    return float(abs(ours - expected).max())


def tokens_of(vocabulary, count=150):
    """They outrun every window, original context and tile of queries in the tiny models."""
    return np.random.default_rng(0).integers(8, vocabulary, count).tolist()
