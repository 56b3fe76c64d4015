"""Tiny random models and tokenizers, as transformers saves them."""

import json
from functools import cache
from pydoc_data.topics import topics

import torch
import transformers
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

TEXTS = {
    "prose": "It's the Queen's turn -- \"they'll WON'T\", I'd say...  Then, after a pause,\n\nshe went on.",
    "code": "def f(x_1, *args):\n\tif x_1 >= 0x1F:  # so\r\n        return {'a': [1,2]}\n\n\n</p>//x/\n  ",
    "digits": "In 1865, 3.14159265 and 1,000,000 or  42 were 007 x2y ½ ٣٤٥ １２３.",
    "scripts": "Größe naïve, Привет мир, 你好，世界。こんにちは 한국어 مرحبا ไทย 🦀👩‍👩‍👧 iPhoneXR",
    "combining marks": "नमस्ते दुनिया",
    "spaces": "  two before,   three inside and one after ",
}
VOCABULARY = 1024

WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+"
MARKS_AND_SPACES = r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
PATTERNS = {
    "llama-bpe": rf"{WORDS}|\p{{N}}{{1,3}}|{MARKS_AND_SPACES}",
    "smaug-bpe": rf"{WORDS}|\p{{N}}{{1,3}}|{MARKS_AND_SPACES}",
    "qwen2": rf"{WORDS}|\p{{N}}|{MARKS_AND_SPACES}",
    "tekken": rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*|\p{{N}}|"
    + MARKS_AND_SPACES.replace(r"[\r\n]*", r"[\r\n/]*"),
}
BYTE_LEVEL = ["gpt-2", "smollm", *PATTERNS]
SENTENCEPIECE = ["sentencepiece", "sentencepiece, no space in front"]


def train(pre_tokenizer, size, **options):
    """The texts weigh enough that their words, digits and spaces get merged, and a wrong split shows."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizer
    trainer = trainers.BpeTrainer(vocab_size=size, show_progress=False, **options)
    tokenizer.train_from_iterator([topics["compound"], *list(TEXTS.values()) * 12], trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return list(model["vocab"]), [tuple(merge) for merge in model["merges"]]


def bpe(tokens, merges, **options):
    return Tokenizer(models.BPE({token: id for id, token in enumerate(tokens)}, merges, **options))


@cache
def byte_level_merges():
    # These cross the borders of words, so that each way to split gives other tokens.
    pieces = pre_tokenizers.Split(Regex(r"[\s\S]{1,12}"), "isolated")
    steps = pre_tokenizers.Sequence([pieces, pre_tokenizers.ByteLevel(False, use_regex=False)])
    return train(steps, VOCABULARY - 8, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())


def byte_level(kind):
    tokens, merges = byte_level_merges()
    # No merge leads to this word, so it is only found where whole words are looked up.
    tokenizer = bpe([*tokens, "Ġpause"], merges, ignore_merges=kind in ("llama-bpe", "tekken"))
    steps = [pre_tokenizers.ByteLevel(False, use_regex=kind not in PATTERNS)]
    if kind in PATTERNS:
        steps.insert(0, pre_tokenizers.Split(Regex(PATTERNS[kind]), "isolated"))
    if kind == "smollm":
        steps.insert(0, pre_tokenizers.Digits(individual_digits=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    if kind == "qwen2":
        tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def sentencepiece(kind):
    front = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokens, merges = train(pre_tokenizers.Metaspace(), VOCABULARY - len(front) - 4, limit_alphabet=90)
    tokenizer = bpe(front + tokens, merges, unk_token="<unk>", byte_fallback=True, fuse_unk=True)
    if kind == "sentencepiece":
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never", split=False)
    return tokenizer


def save_tokenizer(kind, folder):
    tokenizer = byte_level(kind) if kind in BYTE_LEVEL else sentencepiece(kind)
    tokenizer.add_special_tokens(["<s>", "</s>"])
    if kind in ("llama-bpe", "tekken", *SENTENCEPIECE):
        start = [("<s>", tokenizer.token_to_id("<s>"))]
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=start)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"bos_token": "<s>", "eos_token": "</s>"}))
    return tokenizer


def save_model(folder, model_class, dtype=torch.float16, **settings):
    """Its weights are large, and its norms and biases random, so that every tensor and position matters."""
    model_class = getattr(transformers, model_class)
    sizes = {"hidden_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 512}
    if "GPT2" not in model_class.__name__ and "Bert" not in model_class.__name__:
        sizes["num_key_value_heads"] = 2
    ends = {"bos_token_id": None, "eos_token_id": None, "pad_token_id": None}
    config = model_class.config_class(
        **{"vocab_size": VOCABULARY, "max_position_embeddings": 1024, **ends, **sizes, **settings}
    )
    torch.manual_seed(0)
    model = model_class(config).eval()
    for name, parameter in model.named_parameters():
        is_gain = parameter.ndim == 1 and name.endswith("weight")
        parameter.data.normal_(1.0 if is_gain else 0.0, 0.08)
    model.to(dtype).save_pretrained(folder)
    return model_class
