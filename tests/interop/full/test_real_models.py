"""Real weights of families other than SmolLM2's, each under its id in FEWBITS_MODELS."""

import os
from pathlib import Path

import divergence
import pytest
import tiny
import torch
import transformers
from server import llama_server

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
GRANITE = "ibm-granite/granite-4.0-350m"

SENTENCES = [
    "A man is playing a guitar.",
    "The committee postponed its decision until the figures for March had been checked.",
    "How do I reset my password?",
    "def add(a, b): return a + b",
    "Où est la gare, s'il vous plaît ?",
    "Die Straßenbahn fährt alle zehn Minuten.",
    "Сегодня в городе идёт снег.",
    "今天天气很好。",
]


def folder_of(model):
    return Path(os.environ["FEWBITS_MODELS"], model)


def test_granite_chats_and_stops(fewbits, tmp_path):
    report = fewbits("quantize", folder_of(GRANITE), "-o", tmp_path / "out.gguf")
    assert report["warnings"] == []
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    with llama_server(tmp_path / "out.gguf") as call:
        [choice] = call("/v1/chat/completions", messages=messages, temperature=0, max_tokens=100)["choices"]
    assert "Paris" in choice["message"]["content"]
    assert choice["finish_reason"] == "stop"


def test_granite_is_as_small_and_as_good_as_by_llama_quantize(tmp_path):
    experiment = divergence.Experiment(folder_of(GRANITE), *divergence.default_texts(tmp_path), tmp_path)
    for preset in ("q4_k_m", "q5_k_m"):
        row = experiment.compare(preset, with_importance=False)
        print(row)
        assert abs(row.size_difference) <= divergence.MAX_SIZE_DIFFERENCE
        assert row.ratio <= divergence.MAX_RATIO


def cosines(model, file):
    """For each sentence, between llama.cpp's embedding and transformers' mean of the tokens."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder_of(model))
    encoder = transformers.AutoModel.from_pretrained(folder_of(model))
    with llama_server(file, "--embeddings") as call, torch.no_grad():
        ours = torch.tensor([row["embedding"] for row in call("/v1/embeddings", input=SENTENCES)["data"]])
        states = [encoder(**tokenizer(text, return_tensors="pt")).last_hidden_state[0] for text in SENTENCES]
    return torch.cosine_similarity(ours, torch.stack([state.mean(0) for state in states]))


@pytest.mark.parametrize("model", [MINILM, MULTILINGUAL])
def test_embeddings_are_those_of_transformers(fewbits, tmp_path, model):
    sizes, least = {}, {}
    for preset in ("f16", "q4_k_m", None):
        file = tmp_path / f"{preset}.gguf"
        report = fewbits("quantize", folder_of(model), "-o", file, *(["--scheme", preset] if preset else []))
        sizes[preset], found = report["outputBytes"], cosines(model, file)
        least[preset] = found.min()
        print(f"{model} {preset}: {sizes[preset]} bytes, mean {found.mean():.4f}, least {found.min():.4f}")
    assert least["f16"] >= 0.999
    assert least[None] >= 0.98
    assert sizes[None] < 0.8 * sizes["q4_k_m"]


def test_the_publishers_unigram_tokenizer_gives_its_ids(fewbits, tmp_path):
    fewbits("quantize", folder_of(MULTILINGUAL), "-o", tmp_path / "out.gguf")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder_of(MULTILINGUAL))
    with llama_server(tmp_path / "out.gguf", "--embeddings") as call:
        for text in [*SENTENCES, *tiny.TEXTS.values()]:
            assert call("/tokenize", content=text, add_special=True)["tokens"] == tokenizer.encode(text), text


def test_a_reranker_puts_the_answer_first(fewbits, tmp_path):
    report = fewbits("quantize", folder_of(RERANKER), "-o", tmp_path / "out.gguf")
    assert any("the scores of pairs" in warning for warning in report["warnings"])
    documents = [*SENTENCES[:4], "Berlin has about 3.7 million inhabitants."]
    with llama_server(tmp_path / "out.gguf", "--reranking") as call:
        results = call("/v1/rerank", query="How many people live in Berlin?", documents=documents)["results"]
    assert max(results, key=lambda result: result["relevance_score"])["index"] == 4
