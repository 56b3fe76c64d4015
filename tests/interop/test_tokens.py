"""llama.cpp must split text into the tokens that the model was trained on."""

import json
import re
import shutil

import gguf
import llama
import pytest
import reports
import tiny
import transformers
from server import llama_server
from tokenizers import Tokenizer

# llama.cpp has these steps compiled in, and no key can change them. Each is given with a word of its warning.
KNOWN_MISMATCHES = {
    "gpt-4o": ("combining marks", ["combining marks"]),
    "qwen35": ("NFC", []),
    "tekken": ("combining marks", ["combining marks"]),
    "wordpiece": ("Korean", ["scripts", "combining marks"]),
    "wordpiece, cased": ("upper case", ["prose", "code", "digits", "scripts"]),
}
PRE_TOKENIZERS = {kind: kind for kind in [*tiny.BYTE_LEVEL, "gemma4"]}
CHATS = {
    "phi3": "<|user|>\nHi <|end|>\n<|assistant|>\n  so</s> then<|endoftext|> on<s> too",
    "gemma3": "<start_of_turn>user\nHi     you<end_of_turn>\n\n\n<start_of_turn>model\n",
    "gemma4": "<|turn>user\nHi     you<turn|>\n\n\n<|turn>model\n<|channel>so <channel|>",
    "wordpiece": "The Größe [MASK] naïve[SEP]of 你好 🦀 a🦀",
    "unigram": "The  <mask> of</s>it 🦀🦀 a🦀",
}


def mismatches(file, tokenizer, texts=tiny.TEXTS):
    def ids(text):
        prompt = file.with_name("prompt.txt")
        prompt.write_bytes(text.encode())
        return json.loads(llama.tool("tokenize", "-m", file, "-f", prompt, "--ids", "--no-escape"))

    return [name for name, text in texts.items() if ids(text) != tokenizer.encode(text).ids]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    tiny.save_model(folder, "LlamaForCausalLM", num_hidden_layers=1)
    return folder


@pytest.fixture
def source(weights, tmp_path):
    return shutil.copytree(weights, tmp_path / "source")


@pytest.fixture(scope="module")
def smollm2_file(fewbits, smollm2, tmp_path_factory):
    file = tmp_path_factory.mktemp("smollm2") / "model.gguf"
    fewbits("quantize", smollm2, "-o", file)
    return file


def known_mismatches(kind):
    return KNOWN_MISMATCHES.get(kind, ("", []))[1]


@pytest.mark.parametrize("kind", tiny.KINDS)
def test_ids_match(fewbits, source, kind):
    tokenizer, file = tiny.save_tokenizer(kind, source), source / "model.gguf"
    warnings = fewbits("quantize", source, "-o", file)["warnings"]
    name = gguf.GGUFReader(file).fields["tokenizer.ggml.pre"].contents()
    assert name == PRE_TOKENIZERS.get(kind, "default")
    texts = tiny.TEXTS | ({"chat": CHATS[kind]} if kind in CHATS else {})
    assert mismatches(file, tokenizer, texts) == known_mismatches(kind)
    # These are about the Llama that the tokenizer is given to.
    warnings = [text for text in warnings if not re.search("no chat template|unused one|will abort;", text)]
    expected = KNOWN_MISMATCHES.get(kind, ())[:1]
    assert len(warnings) == len(expected) and all(map(str.__contains__, warnings, expected)), warnings
    if kind not in tiny.BYTE_LEVEL + tiny.SENTENCEPIECE:
        by_class = transformers.AutoTokenizer.from_pretrained(source)
        assert all(by_class.encode(text) == tokenizer.encode(text).ids for text in texts.values())


def test_phi3_needs_its_name(fewbits, source):
    tokenizer, file = tiny.save_tokenizer("phi3", source), source / "model.gguf"
    warnings = fewbits("quantize", source, "-o", file, "--name", "mine")["warnings"]
    assert mismatches(file, tokenizer, {"chat": CHATS["phi3"]}) == ["chat"]
    assert "keep that in the new name" in warnings[-1]


@pytest.mark.parametrize("kind", ["wordpiece", "wordpiece, cased"])
def test_vocab_txt_gives_the_file_that_tokenizer_json_gives(fewbits, source, kind):
    tokenizer, files = tiny.save_tokenizer(kind, source), [source / "json.gguf", source / "txt.gguf"]
    fewbits("quantize", source, "-o", files[0])
    (source / "tokenizer.json").unlink()
    tokenizer.model.save(str(source))
    fewbits("quantize", source, "-o", files[1])
    assert files[0].read_bytes() == files[1].read_bytes()
    by_class = transformers.AutoTokenizer.from_pretrained(source)
    assert all(by_class.encode(text) == tokenizer.encode(text).ids for text in tiny.TEXTS.values())


@pytest.mark.parametrize("kind", tiny.GEMMA_TURNS)
def test_the_end_of_a_turn_stops_gemma_and_its_markers_are_shown(fewbits, tmp_path, kind):
    folder, file = reports.save(tmp_path / "source", "LlamaForCausalLM", kind), tmp_path / "model.gguf"
    ids = reports.read(folder, "tokenizer.json")["model"]["vocab"]

    def answer(token):
        reports.always_says(folder, ids[token])
        fewbits("quantize", folder, "-o", file, "--scheme", "f16", "--force")
        with llama_server(file) as call:
            reply = call("/completion", prompt="Hi", n_predict=2, temperature=0)
        return reply["content"], reply["stop_type"]

    start, end = tiny.GEMMA_TURNS[kind]
    assert [answer(start), answer(end)] == [("", "limit"), ("", "eos")]
    assert ids[end] in gguf.GGUFReader(file).fields["tokenizer.ggml.eos_token_ids"].contents()
    if kind == "gemma4":
        assert answer("<|channel>") == ("<|channel>" * 2, "limit")


@pytest.mark.parametrize("kind, other", list(zip(tiny.BYTE_LEVEL, tiny.BYTE_LEVEL[1:], strict=False)))
def test_another_pre_tokenizer_fails(fewbits, source, kind, other):
    tokenizer, file = tiny.save_tokenizer(kind, source), source / "model.gguf"
    fewbits("quantize", source, "-o", file, "--pre-tokenizer", other)
    assert len(mismatches(file, tokenizer)) > len(known_mismatches(kind))


def test_ids_of_smollm2_match(smollm2, smollm2_file):
    texts = tiny.TEXTS | {"special": "<|im_start|>user\nHi<|im_end|>\n"}
    assert mismatches(smollm2_file, Tokenizer.from_file(str(smollm2 / "tokenizer.json")), texts) == []


def test_a_chat_with_smollm2_stops_at_its_end_token(smollm2_file):
    chat = ["--jinja", "--conversation", "--single-turn", "--special", "--temp", 0, "--ctx-size", 512]
    output = llama.tool(
        "completion", "-m", smollm2_file, *chat, "-n", 200, "-p", "What is the capital of France?"
    )
    answer = output.split("<|im_start|>assistant\n")[1]
    assert "Paris" in answer
    assert answer.split("<|im_end|>")[1].strip() == "[end of text]"
