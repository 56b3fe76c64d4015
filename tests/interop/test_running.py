"""`evaluate` must see the text that llama-perplexity sees, and come to its figures."""

import re
from pydoc_data.topics import topics

import llama
import pytest
import running
import tiny
import torch
import transformers
from pace import slow_unless

KINDS = [*tiny.BYTE_LEVEL, *tiny.SENTENCEPIECE, *tiny.GEMMA_TURNS]


@pytest.fixture
def text(tmp_path):
    scripts = "\n".join(tiny.TEXTS[name] for name in ("prose", "digits", "scripts"))
    # The second half of the first window is scored.
    (tmp_path / "text.txt").write_text(topics["types"][:700] + scripts + topics["types"][700:])
    return tmp_path / "text.txt"


def figure(report, name):
    return float(re.findall(rf"{re.escape(name)} *: +([\d.]+)", report)[0])


def compare(fewbits, source, text, windows):
    """Our figures for a 4-bit file, and llama-perplexity's report."""
    exact, small, logits = (text.with_name(name) for name in ("f32.gguf", "small.gguf", "logits"))
    fewbits("quantize", source, "-o", exact, "--scheme=f32")
    fewbits("quantize", source, "-o", small, "--scheme=q4_k_m")
    options = ["-f", text, "-c", 512, "-b", 512, "--chunks", windows, "--kl-divergence-base", logits]
    llama.tool("perplexity", "-m", exact, *options)
    report = llama.divergence_report("-m", small, *options)
    return fewbits("evaluate", source, small, "--text", text, "--tokens", 512 * windows), report


@pytest.mark.parametrize("kind", slow_unless(lambda kind: kind != "smaug-bpe", KINDS))
def test_each_tokenizer_gives_the_perplexity_of_llama_cpp(fewbits, kind, text, tmp_path):
    tiny.save_model(tmp_path / "source", "LlamaForCausalLM", num_hidden_layers=1)
    tiny.save_tokenizer(kind, tmp_path / "source")
    ours, report = compare(fewbits, tmp_path / "source", text, 2)
    # To a random model, other tokens would make a difference of several percent.
    assert ours["sourcePerplexity"] == pytest.approx(figure(report, "Mean PPL(base)"), rel=2e-3)
    assert ours["klDivergence"] == pytest.approx(figure(report, "Mean    KLD"), rel=0.1)


@pytest.mark.slow
def test_smollm2_has_the_figures_of_llama_cpp(fewbits, smollm2, text):
    ours, report = compare(fewbits, smollm2, text, 4)
    assert ours["klDivergence"] == pytest.approx(figure(report, "Mean    KLD"), rel=0.1)
    assert ours["perplexity"] == pytest.approx(figure(report, "Mean PPL(Q)"), rel=0.01)
    assert 100 * ours["topAgreement"] == pytest.approx(figure(report, "Same top p"), abs=2)


@pytest.mark.slow
def test_smollm2_has_the_logits_of_transformers(fewbits, smollm2, text):
    fewbits("quantize", smollm2, "-o", text.with_name("f32.gguf"), "--scheme=f32")
    tokens = transformers.AutoTokenizer.from_pretrained(smollm2)(text.read_text()).input_ids[:80]
    model = transformers.AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32)
    assert running.error_of_logits(text.with_name("f32.gguf"), model, tokens) < 1e-3
