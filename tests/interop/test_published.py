"""Parts, keys and SentencePiece's own files, as llama.cpp takes them."""

import json
from pydoc_data.topics import topics

import families
import gguf
import llama
import numpy as np
import pytest
import reports
import sentencepiece
import tiny
import transformers
from pace import slow_unless


def test_llama_cpp_runs_a_model_in_parts_as_the_whole(fewbits, tmp_path):
    folder = reports.save(tmp_path / "source")
    (folder / "README.md").write_text("---\nlicense: mit\nlanguage: [en, de]\n---\n")
    keys = ["--metadata", "general.sampling.temp=1", "--metadata", "qwen2.context_length=512"]
    options = ["--scheme", "q8_0", *keys]
    fewbits("quantize", folder, "-o", tmp_path / "whole.gguf", *options)
    report = fewbits("quantize", folder, "-o", tmp_path / "part.gguf", *options, "--split-size", "300kB")
    assert len(report["files"]) > 3
    whole, parts = (families.run(file)[1] for file in (tmp_path / "whole.gguf", tmp_path / report["output"]))
    np.testing.assert_array_equal(whole, parts)
    assert gguf.GGUFReader(report["output"]).fields["general.languages"].contents() == ["en", "de"]
    llama.tool("gguf-split", "--merge", report["output"], tmp_path / "merged.gguf")


BPE = {"model_type": "bpe", "byte_fallback": True, "split_digits": True}
AS_WRITTEN = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
# The model's type, the tokenizer's settings, and the trainer's.
CASES = {
    "Llama": (
        "LlamaForCausalLM",
        {"tokenizer_class": "LlamaTokenizer", "legacy": True, "add_bos_token": True},
        {},
    ),
    "without a class": ("MistralForCausalLM", {"add_bos_token": True}, {"control_symbols": ["[INST]"]}),
    "without settings": ("MistralForCausalLM", {}, {}),
    "Gemma": (
        "LlamaForCausalLM",
        {"tokenizer_class": "GemmaTokenizer", "add_bos_token": True},
        {
            "add_dummy_prefix": False,
            "bos_piece": "<bos>",
            "eos_piece": "<eos>",
            "user_defined_symbols": ["[INST]"],
        },
    ),
}


def train(path, **options):
    with path.open("wb") as file:
        lines = iter(topics["types"].splitlines())
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=lines, model_writer=file, minloglevel=2, **options
        )


def assert_same_ids(file, folder, texts):
    tokenizer, prompt = transformers.AutoTokenizer.from_pretrained(folder), folder / "prompt.txt"
    for text in texts:
        prompt.write_bytes(text.encode())
        ids = json.loads(llama.tool("tokenize", "-m", file, "-f", prompt, "--ids", "--no-escape"))
        assert ids == tokenizer.encode(text), text


@pytest.mark.parametrize("case", slow_unless(lambda case: case != "without settings", CASES))
def test_tokenizer_model_gives_the_ids_of_transformers(fewbits, tmp_path, case):
    model_class, settings, options = CASES[case]
    tiny.save_model(tmp_path, model_class, num_hidden_layers=1, bos_token_id=1, eos_token_id=2)
    train(tmp_path / "tokenizer.model", vocab_size=tiny.VOCABULARY, **BPE, **AS_WRITTEN, **options)
    reports.change(tmp_path, "tokenizer_config.json", chat_template=reports.CHATML, **settings)
    assert fewbits("quantize", tmp_path, "-o", tmp_path / "model.gguf")["warnings"] == []
    texts = [text for name, text in tiny.TEXTS.items() if name != "spaces"]
    assert_same_ids(tmp_path / "model.gguf", tmp_path, [" ".join(texts), "So[INST]it is"])


def test_the_file_of_xlm_r_gives_the_ids_of_transformers(fewbits, tmp_path):
    tiny.save_model(tmp_path, "XLMRobertaModel", num_hidden_layers=1, vocab_size=502, pad_token_id=1)
    train(tmp_path / "sentencepiece.bpe.model", vocab_size=500)
    fewbits("quantize", tmp_path, "-o", tmp_path / "model.gguf")
    assert_same_ids(tmp_path / "model.gguf", tmp_path, [tiny.TEXTS["prose"], tiny.TEXTS["digits"]])


def test_a_cut_file_is_refused(fewbits, tmp_path):
    tiny.save_model(tmp_path, "MistralForCausalLM", num_hidden_layers=1)
    train(path := tmp_path / "tokenizer.model", vocab_size=tiny.VOCABULARY, **BPE, **AS_WRITTEN)
    whole = path.read_bytes()
    for length in range(4000, 4020):
        path.write_bytes(whole[:length])
        with pytest.raises(RuntimeError, match="no whole SentencePiece model"):
            fewbits("quantize", tmp_path, "--format=gguf", "--dry-run")
