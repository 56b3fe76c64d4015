"""Tiny random models and tokenizers, as transformers saves them."""

import json
import math
import struct
from collections import Counter
from functools import cache
from pydoc_data.topics import topics

import torch
import transformers
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

TEXTS = {
    "prose": "It's the Queen's turn -- \"they'll WON'T\", I'd say...  Then, after a pause,\n\nshe went on.",
    "code": "def f(x_1, *args):\n\tif x_1 >= 0x1F:  # so\r\n        return {'a': [1,2]}\n\n\n</p>//x/\n  ",
    "digits": "In 1865, 3.14159265 and 1,000,000 or  42 were 007 x2y ½ ٣٤٥ １２３.",
    "scripts": "Größe naïve, Привет мир, 你好，世界。こんにちは 한국어 مرحبا ไทย 🦀👩‍👩‍👧 iPhoneXR",
    "combining marks": "नमस्ते दुनिया",
    "spaces": "  two before,   three inside and one after ",
}
VOCABULARY = 1024

SUFFIX = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
WORDS = SUFFIX + r"|[^\r\n\p{L}\p{N}]?\p{L}+"
MARKS_AND_SPACES = r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
PATTERNS = {
    "llama-bpe": rf"{WORDS}|\p{{N}}{{1,3}}|{MARKS_AND_SPACES}",
    "smaug-bpe": rf"{WORDS}|\p{{N}}{{1,3}}|{MARKS_AND_SPACES}",
    "qwen2": rf"{WORDS}|\p{{N}}|{MARKS_AND_SPACES}",
    "qwen35": SUFFIX
    + r"|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}|"
    + MARKS_AND_SPACES.replace(r"\p{L}", r"\p{L}\p{M}"),
    "gpt-4o": rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+{SUFFIX}?|"
    + rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*{SUFFIX}?|\p{{N}}{{1,3}}|"
    + MARKS_AND_SPACES.replace(r"[\r\n]*", r"[\r\n/]*"),
    "tekken": rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*|\p{{N}}|"
    + MARKS_AND_SPACES.replace(r"[\r\n]*", r"[\r\n/]*"),
}
BYTE_LEVEL = ["gpt-2", "smollm", *PATTERNS]
SENTENCEPIECE = ["sentencepiece", "sentencepiece, no space in front"]
GEMMA_TURNS = {"gemma3": ["<start_of_turn>", "<end_of_turn>"], "gemma4": ["<|turn>", "<turn|>"]}
ENCODERS = ["wordpiece", "wordpiece, cased", "unigram"]
KINDS = [*BYTE_LEVEL, *SENTENCEPIECE, "phi3", *GEMMA_TURNS, *ENCODERS]
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def train(pre_tokenizer, size, **options):
    """The texts weigh enough that their words, digits and spaces get merged, and a wrong split shows."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizer
    texts = [topics["compound"], *list(TEXTS.values()) * 12]
    if "limit_alphabet" in options:
        # Among equally rare letters, the trainer would choose by chance.
        counts = Counter("".join(texts).replace(" ", "▁"))
        options["initial_alphabet"] = [letter for letter, _ in counts.most_common(options["limit_alphabet"])]
    trainer = trainers.BpeTrainer(vocab_size=size, show_progress=False, **options)
    tokenizer.train_from_iterator(texts, trainer)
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
    if kind in ("qwen2", "qwen35"):
        tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def sentencepiece(kind):
    front = ["<unk>", "<s>", "</s>", *BYTE_TOKENS]
    tokens, merges = train(pre_tokenizers.Metaspace(), VOCABULARY - len(front) - 4, limit_alphabet=90)
    tokenizer = bpe(front + tokens, merges, unk_token="<unk>", byte_fallback=True, fuse_unk=True)
    if kind == "sentencepiece":
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never", split=False)
    return tokenizer


def framed(tokenizer, single, pair=None):
    tokens = [(word, tokenizer.token_to_id(word)) for word in single.split() if word != "$A"]
    tokenizer.post_processor = processors.TemplateProcessing(single, pair, tokens)
    return tokenizer


def plain(kind):
    tokenizer = byte_level(kind) if kind in BYTE_LEVEL else sentencepiece(kind)
    tokenizer.add_special_tokens(["<s>", "</s>"])
    if kind in ("llama-bpe", "tekken", *SENTENCEPIECE):
        framed(tokenizer, "<s> $A")
    return tokenizer, {"bos_token": "<s>", "eos_token": "</s>"}


def add_phi3_tokens(tokenizer, chat):
    """White space is dropped after `</s>` and after the tokens of a chat."""
    kept = [AddedToken(text, normalized=False) for text in ("<unk>", "<s>", "<|endoftext|>")]
    tokenizer.add_tokens([AddedToken("</s>", rstrip=True, normalized=False)])
    tokenizer.add_special_tokens(kept + [AddedToken(text, rstrip=True, normalized=False) for text in chat])
    return {"tokenizer_class": "TokenizersBackend", "bos_token": "<s>", "eos_token": "<|endoftext|>"}


def phi3():
    tokenizer = sentencepiece("sentencepiece")
    return tokenizer, add_phi3_tokens(tokenizer, ["<|assistant|>", "<|end|>", "<|user|>"])


def gemma_steps(tokenizer):
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    return framed(tokenizer, "<bos> $A")


def gemma(kind):
    markers = ["<|channel>", "<channel|>"] if kind == "gemma4" else []
    special = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", *GEMMA_TURNS[kind], *markers]
    front = [*special, *BYTE_TOKENS, "▁▁"]
    lines = pre_tokenizers.Split(Regex(r"\n+"), "isolated")
    words = pre_tokenizers.Sequence([lines, pre_tokenizers.Metaspace(prepend_scheme="never")])
    tokens, merges = train(words, VOCABULARY - len(front), limit_alphabet=90)
    tokenizer = bpe(front + tokens, [("▁", "▁"), *merges], unk_token="<unk>", byte_fallback=True)
    tokenizer.add_special_tokens(special)
    if kind == "gemma3":
        tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ("▁▁", "\n", "\n\n")])
    return gemma_steps(tokenizer), {"tokenizer_class": "GemmaTokenizer"}


def frequent_parts(tokenizer, room):
    """The letters of the texts, then their most frequent longer parts. Each says if it starts a word."""
    counts = Counter()
    for text in [topics["compound"][:4000], *list(TEXTS.values()) * 12]:
        for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(tokenizer.normalizer.normalize_str(text)):
            spans = ((start, end) for end in range(len(word) + 1) for start in range(max(0, end - 6), end))
            counts.update((word[start:end], start == 0) for start, end in spans)
    # The crab stays unknown.
    parts = [part for part in counts if "🦀" not in part[0]]
    return {part: counts[part] for part in sorted(parts, key=lambda p: (len(p[0]) > 1, -counts[p]))[:room]}


def wordpiece(kind):
    special, lowercases = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"], kind == "wordpiece"
    tokenizer = Tokenizer(models.WordPiece())
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercases)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    parts = frequent_parts(tokenizer, VOCABULARY - len(special))
    tokens = special + [text if starts else f"##{text}" for text, starts in parts]
    tokenizer.model = models.WordPiece({token: id for id, token in enumerate(tokens)}, unk_token="[UNK]")
    tokenizer.add_special_tokens(special)
    framed(tokenizer, "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1")
    return tokenizer, {"tokenizer_class": "BertTokenizer", "do_lower_case": lowercases}


def character_map(replacements):
    """SentencePiece's form: a trie of units, in which a byte leads to the unit at `base ^ byte`, then texts.

    Here each node gets 256 units of its own. The first of them holds where its replacement starts.
    """
    units, texts, bases = [256 << 10] + [0] * 511, b"", {b"": 256}
    for old, new in replacements.items():
        key = old.encode()
        for length in range(1, len(key) + 1):
            if key[:length] not in bases:
                bases[key[:length]] = len(units)
                at, is_leaf = bases[key[: length - 1]] ^ key[length - 1], length == len(key)
                units[at] = (at ^ len(units)) << 10 | is_leaf << 8 | key[length - 1]
                units += [0] * 256
        units[bases[key]] = 1 << 31 | len(texts)
        texts += new.encode() + b"\0"
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + texts


def unigram():
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    tokenizer = Tokenizer(models.Unigram())
    replacements = {"\n": " ", "\t": " ", "\r": " ", "１": "1", "２": "2", "½": "1/2"}
    tokenizer.normalizer = normalizers.Precompiled(character_map(replacements))
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    parts = frequent_parts(tokenizer, VOCABULARY - len(special) - 1)
    # No two are alike, so that no text has two best ways to be cut.
    scores = [
        (text, math.log(n / 1e4) - math.sqrt(at) / 99) for at, ((text, _), n) in enumerate(parts.items())
    ]
    tokenizer.model = models.Unigram([(text, 0.0) for text in special] + scores + [("<mask>", 0.0)], 3)
    tokenizer.add_special_tokens([*special, AddedToken("<mask>", lstrip=True, normalized=False)])
    framed(tokenizer, "<s> $A </s>", "<s> $A </s> </s> $B </s>")
    return tokenizer, {"tokenizer_class": "XLMRobertaTokenizer"}


def save_tokenizer(kind, folder):
    """`kind` is one of KINDS. None has more tokens than VOCABULARY."""
    if kind in GEMMA_TURNS:
        tokenizer, settings = gemma(kind)
    elif kind.startswith("wordpiece"):
        tokenizer, settings = wordpiece(kind)
    else:
        tokenizer, settings = unigram() if kind == "unigram" else phi3() if kind == "phi3" else plain(kind)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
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
