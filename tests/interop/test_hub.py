"""The command and huggingface_hub share one cache. Only headers and small files are fetched here."""

import os
import sys

import llama

ID = "HuggingFaceTB/SmolLM2-135M-Instruct"


def download(name):
    script = f"import huggingface_hub; print(huggingface_hub.hf_hub_download({ID!r}, {name!r}))"
    return llama.run(sys.executable, "-c", script).strip()


def test_each_finds_what_the_other_has_fetched(fewbits, smollm2, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.delenv("HF_HUB_OFFLINE")
    config = download("config.json")
    before = os.stat(config).st_mtime_ns
    plan = ["--format", "gguf", "--dry-run", "--name", "smol"]
    assert fewbits("quantize", ID, *plan) == fewbits("quantize", smollm2, *plan)
    assert os.stat(config).st_mtime_ns == before

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with open(download("tokenizer.json"), "rb") as cached:
        assert cached.read() == (smollm2 / "tokenizer.json").read_bytes()
