"""Llama 3, Llama 2 and Qwen2, as llama.cpp keeps them, with texts and their ids, in LLAMA_VOCABULARIES."""

import os
from pathlib import Path

import gguf
import pytest
import reports
import tiny
import transformers
from server import llama_server
from tokenizers import AddedToken, Regex, normalizers, pre_tokenizers, processors

CONTROL, USER_DEFINED = gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED
# Each with its file, its rule, its tokenizer_config.json, and the warning that it must give.
TOKENIZERS = {
    "Llama 3": ("llama-bpe", {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>"}, None),
    "Qwen2": ("qwen2", {"tokenizer_class": "Qwen2Tokenizer", "eos_token": "<|endoftext|>"}, None),
    "Llama 2, by its tokenizer.json": ("llama-spm", {"bos_token": "<s>", "eos_token": "</s>"}, None),
    "Llama 2, by its class": (
        "llama-spm",
        {"tokenizer_class": "LlamaTokenizer", "legacy": False, "bos_token": "<s>", "eos_token": "</s>"},
        "after each special token",
    ),
}


def byte_level(kind, fields, tokens):
    merges = [tuple(merge.split(" ")) for merge in fields("merges")]
    tokenizer = tiny.bpe(tokens, merges, ignore_merges=kind == "llama-bpe")
    split = pre_tokenizers.Split(Regex(tiny.PATTERNS[kind]), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [split, pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    if kind == "qwen2":
        tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def sentencepiece(fields, tokens):
    """As transformers does: every way to cut a piece into two, the best pieces first."""
    scores = dict(zip(tokens, fields("scores"), strict=True))
    cuts = (
        (piece[:at], piece[at:])
        for piece in sorted(tokens, key=lambda t: -scores[t])
        for at in range(1, len(piece))
    )
    merges = [pair for pair in cuts if all(half in scores for half in pair)]
    tokenizer = tiny.bpe(tokens, merges, unk_token="<unk>", byte_fallback=True, fuse_unk=True)
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    return tokenizer


def rebuild(kind, stem, first):
    reader = gguf.GGUFReader(stem)

    def fields(name):
        return reader.fields[f"tokenizer.ggml.{name}"].contents()

    typed = list(zip(fields("tokens"), fields("token_type"), strict=True))
    if kind == "llama-spm":
        tokenizer = sentencepiece(fields, [token for token, _ in typed])
    else:
        tokenizer = byte_level(
            kind, fields, [token for token, type in typed if type not in (CONTROL, USER_DEFINED)]
        )
    tokenizer.add_special_tokens(
        [AddedToken(token, normalized=False) for token, type in typed if type == CONTROL]
    )
    if first:
        start = [(first, tokenizer.token_to_id(first))]
        tokenizer.post_processor = processors.TemplateProcessing(f"{first} $A", special_tokens=start)
    return tokenizer


@pytest.mark.parametrize("name", TOKENIZERS)
def test_ids_match_unless_warned_of(fewbits, tmp_path, name):
    kind, settings, warned_of = TOKENIZERS[name]
    stem = Path(os.environ["LLAMA_VOCABULARIES"], f"ggml-vocab-{kind}.gguf")
    texts = Path(f"{stem}.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    recorded = [list(map(int, line.split())) for line in Path(f"{stem}.out").read_text().splitlines()]
    original = rebuild(kind, stem, settings.get("bos_token"))
    # The rebuilt tokenizer is the real one: it gives the ids that were recorded from that.
    assert [original.encode(text, add_special_tokens=False).ids for text in texts] == recorded != []

    folder, file = tmp_path / "source", tmp_path / "out.gguf"
    sizes = {"hidden_size": 64, "num_hidden_layers": 1, "vocab_size": original.get_vocab_size()}
    tiny.save_model(folder, "LlamaForCausalLM", tie_word_embeddings=True, **sizes)
    original.save(str(folder / "tokenizer.json"))
    reports.write(folder, "tokenizer_config.json", settings | {"chat_template": reports.CHATML})
    warnings = fewbits("quantize", folder, "-o", file, "--scheme", "q8_0")["warnings"]

    end = settings["eos_token"]
    texts += [*tiny.TEXTS.values(), f"Hello{end}again {end} and\n{end}\n"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with llama_server(file) as call:
        different = [
            t
            for t in texts
            if call("/tokenize", content=t, add_special=True)["tokens"] != tokenizer.encode(t)
        ]
    if warned_of:
        assert len(warnings) == 1 and warned_of in warnings[0]
        assert different == [text for text in texts if text.startswith(" ") or end in text]
    else:
        assert (different, warnings) == ([], [])
