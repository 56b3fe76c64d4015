"""Runtimes with their own ways: Ollama at OLLAMA, and transformers 4 in the interpreter OLDER_PYTHON."""

import os

import llama
import pytest
import reports
import tiny
import torch


def test_ollama_stops_at_a_second_end_token(fewbits, ollama, tmp_path):
    add, call = ollama
    folder = reports.save(tmp_path / "source", "Qwen3ForCausalLM", head_dim=64)
    token = reports.add_token(folder, "<|turn_end|>")
    reports.write(folder, "generation_config.json", {"eos_token_id": [token]})
    reports.always_says(folder, token)
    fewbits("quantize", folder, "-o", tmp_path / "out.gguf", "--scheme", "f16")
    add("ends", tmp_path / "out.gguf")
    options = {"num_predict": 8, "temperature": 0}
    answer = call("/api/generate", model="ends", prompt="Hi", raw=True, stream=False, options=options)
    assert (answer["done_reason"], answer["response"]) == ("stop", "")


def test_ollama_embeds(fewbits, ollama, tmp_path):
    add, call = ollama
    folder = reports.embedder(tmp_path / "source", "lasttoken")
    fewbits("quantize", folder, "-o", tmp_path / "out.gguf", "--scheme", "f16")
    add("embeds", tmp_path / "out.gguf")
    [ours] = call("/api/embed", model="embeds", input=reports.TEXT)["embeddings"]
    assert reports.distance_of_embedding(ours, folder, "lasttoken") < 0.01


LOAD = """
import sys, torch, transformers
assert transformers.__version__.startswith("4.57")
model_class = getattr(transformers, sys.argv[1])
model, info = model_class.from_pretrained(sys.argv[2], device_map="cpu", output_loading_info=True)
assert not any(info.values()), info
assert model(torch.arange(10, 40)[None])[0].isfinite().all()
print(*(name for name, each in model.named_parameters() if each.ndim == 2 and each.is_floating_point()))
"""


@pytest.mark.parametrize(
    "name, kept", [("LlamaForCausalLM", ".1.mlp."), ("LlamaModel", ".1.mlp."), ("GPT2LMHeadModel", "c_fc")]
)
def test_transformers_4_loads_a_checkpoint_with_kept_layers(fewbits, tmp_path, name, kept):
    tiny.save_model(tmp_path / "source", name, torch.bfloat16)
    fewbits(
        "quantize",
        tmp_path / "source",
        "-o",
        tmp_path / "out",
        "--format",
        "transformers",
        "--keep",
        f"*{kept}*",
    )
    floats = llama.run(os.environ["OLDER_PYTHON"], "-c", LOAD, name, tmp_path / "out").split()
    in_layers = [name for name in floats if "mlp" in name or "attn" in name]
    assert in_layers and all(kept in name for name in in_layers)
