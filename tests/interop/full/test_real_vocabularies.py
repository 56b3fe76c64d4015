"""Real vocabularies as llama.cpp keeps them, most with texts and their ids, in LLAMA_VOCABULARIES."""

import os
import unicodedata
from pathlib import Path

import gguf
import pytest
import reports
import tiny
import transformers
from server import llama_server
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

CONTROL, USER_DEFINED = gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED
SEPARATOR = "\n__ggml_vocab_test__\n"
# Each with its file, its tokenizer_config.json, and the warning that it must give.
TOKENIZERS = {
    "Llama 3": ("llama-bpe", {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>"}, None),
    "Qwen2": ("qwen2", {"tokenizer_class": "Qwen2Tokenizer", "eos_token": "<|endoftext|>"}, None),
    "Llama 2, by its tokenizer.json": ("llama-spm", {"bos_token": "<s>", "eos_token": "</s>"}, None),
    "Llama 2, by its class": (
        "llama-spm",
        {"tokenizer_class": "LlamaTokenizer", "legacy": False, "bos_token": "<s>", "eos_token": "</s>"},
        "after each special token",
    ),
    "Qwen3.5": ("qwen35", {"tokenizer_class": "Qwen3_5Tokenizer", "eos_token": "<|im_end|>"}, "NFC"),
    "Gemma 4": ("gemma-4", {"tokenizer_class": "GemmaTokenizer", "eos_token": "<turn|>"}, None),
    "Phi-3": ("phi-3", {"bos_token": "<s>", "eos_token": "<|end|>"}, None),
    "BERT": ("bert-bge", {"tokenizer_class": "BertTokenizer", "sep_token": "[SEP]"}, "Korean"),
    "XLM-R": ("nomic-bert-moe", {"tokenizer_class": "XLMRobertaTokenizer", "sep_token": "</s>"}, None),
}
# What each warning says of a text that gets other tokens.
EXCUSES = {
    "after each special token": lambda text: text.startswith(" ") or "</s>" in text,
    "NFC": lambda text: not unicodedata.is_normalized("NFC", text),
    "Korean": lambda text: "한국어" in text or "नमस्ते" in text,
}


def byte_level(kind, fields, tokens):
    merges = [tuple(merge.split(" ")) for merge in fields("merges")]
    tokenizer = tiny.bpe(tokens, merges, ignore_merges=kind == "llama-bpe")
    split = pre_tokenizers.Split(Regex(tiny.PATTERNS[kind]), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [split, pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    if kind in ("qwen2", "qwen35"):
        tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def sentencepiece(fields, tokens):
    """As transformers does: every way to cut a piece into two, the best pieces first."""
    scores = dict(zip(tokens, fields("scores")[: len(tokens)], strict=True))
    cuts = (
        (piece[:at], piece[at:])
        for piece in sorted(tokens, key=lambda t: -scores[t])
        for at in range(1, len(piece))
    )
    merges = [pair for pair in cuts if all(half in scores for half in pair)]
    tokenizer = tiny.bpe(tokens, merges, unk_token="<unk>", byte_fallback=True, fuse_unk=True)
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    return tokenizer


def wordpiece(typed):
    def unmarked(token, type):
        return token if type == CONTROL else token[1:] if token.startswith("▁") else f"##{token}"

    tokenizer = Tokenizer(models.WordPiece({unmarked(*pair): id for id, pair in enumerate(typed)}))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tiny.framed(tokenizer, "[CLS] $A [SEP]")


def unigram(fields, tokens):
    tokenizer = Tokenizer(models.Unigram(list(zip(tokens, fields("scores"), strict=True))[:250_002], 3))
    tokenizer.normalizer = normalizers.Precompiled(bytes(fields("precompiled_charsmap")))
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    return tiny.framed(tokenizer, "<s> $A </s>")


def rebuild(kind, stem, first):
    reader = gguf.GGUFReader(stem)

    def fields(name):
        return reader.fields[f"tokenizer.ggml.{name}"].contents()

    tokens = fields("tokens")
    typed = list(zip(tokens, fields("token_type"), strict=True))
    special = [token for token, type in typed if type == CONTROL]
    if kind == "llama-spm":
        tokenizer = sentencepiece(fields, tokens)
    elif kind == "phi-3":
        tokenizer = sentencepiece(fields, tokens[:32_000])
        tiny.add_phi3_tokens(tokenizer, tokens[32_001:32_011])
        special = []
    elif kind == "gemma-4":
        merges = [tuple(merge.split(" ")) for merge in fields("merges")]
        tokenizer = tiny.gemma_steps(tiny.bpe(tokens, merges, unk_token="<unk>", byte_fallback=True))
        special += [token for token, type in typed if type == USER_DEFINED]
    elif kind == "bert-bge":
        tokenizer = wordpiece(typed)
    elif kind == "nomic-bert-moe":
        tokenizer = unigram(fields, tokens)
    else:
        tokenizer = byte_level(
            kind, fields, [token for token, type in typed if type not in (CONTROL, USER_DEFINED)]
        )
    tokenizer.add_special_tokens([AddedToken(token, normalized=False) for token in special])
    return tiny.framed(tokenizer, f"{first} $A") if first else tokenizer


@pytest.mark.parametrize("name", TOKENIZERS)
def test_ids_match_unless_warned_of(fewbits, tmp_path, name):
    kind, settings, warned_of = TOKENIZERS[name]
    stem = Path(os.environ["LLAMA_VOCABULARIES"], f"ggml-vocab-{kind}.gguf")
    original = rebuild(kind, stem, settings.get("bos_token"))
    # No ids were recorded for XLM-R. Its publisher's own files are tested with the real embedding models.
    sample = stem.with_name("ggml-vocab-bert-bge.gguf") if name == "XLM-R" else stem
    texts = Path(f"{sample}.inp").read_bytes().decode().removesuffix(SEPARATOR).split(SEPARATOR)
    recorded = [list(map(int, line.split())) for line in Path(f"{sample}.out").read_text().splitlines()]
    # The rebuilt tokenizer is the real one: it gives the ids that were recorded from that.
    if sample == stem:
        pairs = zip(texts, recorded, strict=True)
        # Those of Qwen3.5 were recorded as llama.cpp has them, without NFC.
        pairs = [(text, ids) for text, ids in pairs if not (name == "Qwen3.5" and EXCUSES["NFC"](text))]
        assert pairs and all(
            original.encode(text, add_special_tokens=False).ids == ids for text, ids in pairs
        )

    folder, file = tmp_path / "source", tmp_path / "out.gguf"
    sizes = {"hidden_size": 64, "num_hidden_layers": 1, "vocab_size": original.get_vocab_size()}
    tiny.save_model(folder, "LlamaForCausalLM", tie_word_embeddings=True, **sizes)
    original.save(str(folder / "tokenizer.json"))
    reports.write(folder, "tokenizer_config.json", settings | {"chat_template": reports.CHATML})
    if "sep_token" in settings:
        reports.pool(folder, "mean_tokens")
    warnings = fewbits("quantize", folder, "-o", file, "--scheme", "q8_0")["warnings"]

    end = settings.get("eos_token") or settings["sep_token"]
    texts += [*tiny.TEXTS.values(), f"Hello{end}again {end} and\n{end}\n"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if "LlamaTokenizer" not in settings.values():
        assert all(tokenizer.encode(text) == original.encode(text).ids for text in texts)
    with llama_server(file) as call:
        different = [
            t
            for t in texts
            if call("/tokenize", content=t, add_special=True)["tokens"] != tokenizer.encode(t)
        ]
    if warned_of:
        assert len(warnings) == 1 and warned_of in warnings[0]
        assert different == [text for text in texts if EXCUSES[warned_of](text)]
    else:
        assert (different, warnings) == ([], [])
