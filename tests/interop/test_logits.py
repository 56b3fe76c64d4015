"""llama.cpp must compute what transformers does. A wrong file usually loads."""

import json
from pydoc_data.topics import topics

import gguf
import llama
import numpy as np
import pytest
import running
import tiny
import torch
import transformers

# Of the logits' norm. llama.cpp rounds what it multiplies to 16 bits, which alone costs about 0.001.
TOLERANCE = 0.005
PROMPT = " ".join(topics["types"].split()[:80])


def rope(kind, **settings):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, "factor": 4.0, **settings}}


BANDS = {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
# Its fourth layer has no rope.
SMOLLM3 = {"num_hidden_layers": 5}
MODELS = {
    "llama": ("LlamaForCausalLM", "smollm", {"tie_word_embeddings": True}),
    "llama-biases": ("LlamaForCausalLM", "gpt-2", {"attention_bias": True, "mlp_bias": True, "head_dim": 32}),
    "llama-linear": ("LlamaForCausalLM", "sentencepiece", rope("linear")),
    "llama-llama3": (
        "LlamaForCausalLM",
        "llama-bpe",
        rope("llama3", original_max_position_embeddings=256, **BANDS),
    ),
    "mistral": ("MistralForCausalLM", "tekken", {"rope_parameters": {"rope_theta": 1_000_000}}),
    "qwen2": ("Qwen2ForCausalLM", "qwen2", {}),
    "qwen2-yarn": ("Qwen2ForCausalLM", "qwen2", rope("yarn", original_max_position_embeddings=256)),
    "qwen3": ("Qwen3ForCausalLM", "qwen2", {"head_dim": 128}),
    "smollm3": ("SmolLM3ForCausalLM", "llama-bpe", SMOLLM3),
    "smollm3-yarn": (
        "SmolLM3ForCausalLM",
        "llama-bpe",
        SMOLLM3 | rope("yarn", original_max_position_embeddings=256),
    ),
    "gpt2": ("GPT2LMHeadModel", "gpt-2", {}),
}


def logits_of(file):
    """The prompt's tokens, and the logits after the last."""
    folder = file.with_suffix("")
    exact = ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32", "--ctx-size", 512]
    llama.tool("debug", "-m", file, "-p", PROMPT, *exact, "--save-logits", "--logits-output-dir", folder)
    stem = folder / f"llamacpp-{file.stem}"
    return np.fromfile(f"{stem}-tokens.bin", np.int32), np.fromfile(f"{stem}.bin", np.float32)


def distance(file, source):
    tokens, logits = logits_of(file)
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    expected = model(torch.tensor(tokens)[None].long()).logits[0, -1].detach().numpy()
    return np.linalg.norm(logits - expected) / np.linalg.norm(expected)


@pytest.fixture
def source(name, tmp_path):
    model_class, tokenizer, settings = MODELS[name]
    tiny.save_model(tmp_path / "source", model_class, **settings)
    tiny.save_tokenizer(tokenizer, tmp_path / "source")
    return tmp_path / "source"


@pytest.fixture
def convert(fewbits, tmp_path):
    def convert(source, scheme="f16"):
        fewbits("quantize", source, "-o", tmp_path / f"{scheme}.gguf", "--scheme", scheme)
        return tmp_path / f"{scheme}.gguf"

    return convert


@pytest.mark.parametrize("name", MODELS)
def test_logits_match(source, convert):
    assert distance(convert(source), source) < TOLERANCE


@pytest.mark.parametrize("name", MODELS)
def test_our_own_logits_match(source, convert):
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    assert running.error_of_logits(convert(source, "f32"), model, running.tokens_of(tiny.VOCABULARY)) < 1e-3


def test_logits_of_smollm2_match(smollm2, convert):
    assert distance(convert(smollm2), smollm2) < TOLERANCE


@pytest.mark.parametrize("name", ["llama", "mistral", "smollm3"])
@pytest.mark.parametrize("rows", ["attn_q", "attn_k"])
def test_rows_in_the_order_of_the_source_fail(source, convert, rows):
    file = convert(source)
    reader = gguf.GGUFReader(file, "r+")
    for tensor in reader.tensors:
        if f".{rows}." in tensor.name:
            tensor.data[:] = tensor.data.reshape(-1, 32, 2, 256).swapaxes(1, 2).reshape(-1, 256)
    reader.data.flush()
    assert distance(file, source) > 10 * TOLERANCE


@pytest.mark.parametrize("name", ["llama-linear", "llama-llama3", "qwen2-yarn", "smollm3-yarn"])
def test_no_rope_scaling_fails(source, convert):
    path = source / "config.json"
    original = path.read_text()
    path.write_text(json.dumps(json.loads(original) | {"rope_parameters": {"rope_theta": 500.0}}))
    file = convert(source)
    path.write_text(original)
    assert distance(file, source) > 10 * TOLERANCE


@pytest.mark.parametrize("name", ["smollm3"])
def test_rope_in_other_layers_fails(source, convert):
    file = convert(source)
    path = source / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"no_rope_layers": [1] * 5}))
    assert distance(file, source) > 10 * TOLERANCE


@pytest.mark.parametrize("name", ["llama-llama3", "qwen2", "qwen3", "gpt2"])
@pytest.mark.parametrize("scheme, bound", [("bf16", 0.05), ("q4_k_m", 0.5)])
def test_other_types_stay_near(source, convert, scheme, bound):
    assert distance(convert(source, scheme), source) < bound
